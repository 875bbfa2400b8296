// One zone: how it is now, and its mode and hold.

import { get } from "../api.js";
import { h } from "../dom.js";
import { capital, moment, moved, range, soon, temperature, toC, typed } from "../format.js";
import { outside, sideOf } from "../gauge.js";
import {
  aliasesOf, button, choice, field, holder, quiet, row, section, submit, temperatureField, tiles,
} from "../parts.js";
import { change, isOperator, state } from "../state.js";
import { pointTable } from "./points.js";
import { zonePast } from "./zone_past.js";
import { zonePlan } from "./zone_plan.js";

const MODES = [["shadow", "Shadow"], ["control", "Control"]];
const MEANINGS = {
  shadow: "In shadow, zonepilot plans and writes nothing.",
  control: "In control, zonepilot writes the setpoints.",
};

export function zone(query) {
  const name = query.get("name") ?? "";
  const [past, plan] = [zonePast(name), zonePlan(name)];
  let now, points;
  let draft = null; // its version is the one that was on the screen when it was begun

  async function load() {
    now = await get("/zone", { name });
    [points] = await Promise.all([get("/zone/points", { name }), past.load(), plan.load()]);
  }

  /** A change of one's own is no conflict with one's own draft. */
  async function changeZone(send) {
    const { version } = now;
    await send(version);
    if (draft?.version === version) draft.version += 1;
  }

  async function saveHold() {
    const hold = {
      low_c: toC(draft.low), high_c: toC(draft.high), hours: Number(draft.hours), version: draft.version,
    };
    try {
      await change("PUT", "/zone/hold", hold, { name });
      draft = null;
    } catch (error) {
      if (error.status === 409 && draft) draft.version = now.version;
      throw error;
    }
  }

  function beginHold() {
    const { low_c, high_c } = now.hold ?? now;
    draft = { low: typed(low_c), high: typed(high_c), hours: "2", version: now.version };
  }

  function holdSection() {
    const { hold } = now;
    const end = () => changeZone((version) => change("DELETE", "/zone/hold", null, { name, version }));
    return section("Hold", null,
      hold
        ? h("p", null,
          `${hold.author} holds it at ${range(hold.low_c, hold.high_c)} until ${moment(hold.until)}.`)
        : quiet("No hold. One would stand over the schedule, notes and votes."),
      isOperator() && (draft
        ? h("form", { class: "row", onsubmit: saveHold },
            temperatureField("Low", draft, "low", { focus: true }),
            temperatureField("High", draft, "high"),
            field("Hours", draft, "hours", { type: "number", step: "any", min: 0.01, max: 336 }),
            submit("Hold"),
            button("Cancel", () => (draft = null)))
        : row(button(hold ? "Change the hold" : "Set a hold", beginHold),
          hold && button("End the hold", end))));
  }

  function modeSection() {
    const setMode = (mode) =>
      changeZone((version) => change("PUT", "/modes", { zones: { [name]: version }, mode }));
    const isReadOnly = state.building.site.writes && !now.can_control;
    return section("Mode", null,
      quiet(MEANINGS[now.mode], isReadOnly && " The site file has write = false for this zone."),
      isOperator() && now.can_control && choice("Mode", MODES, now.mode, setMode));
  }

  const render = () => [
    aliasesOf(name) && quiet(`Also called ${aliasesOf(name)}`),
    tiles([
      ["Temperature", h("span", { class: sideOf(now) }, temperature(now.temp_c)),
        outside(now) && `${outside(now)} its band`],
      ["Comfort band", range(now.low_c, now.high_c),
        now.occupied != null && (now.occupied ? "occupied" : "unoccupied")],
      ["Setpoints", range(now.heating_setpoint_c, now.cooling_setpoint_c), "heating to cooling"],
      ["Held by", holder(now.holder), capital(now.why)],
      ["Occupants' vote", now.vote ? moved(now.vote.offset_k) : "None",
        now.vote && `until ${soon(now.vote.until)}`],
    ]),
    h("div", { class: "columns" }, modeSection(), holdSection(), past.render(), plan.render(now)),
    points.length > 0 && pointTable(points),
  ];
  return { title: name, load, render };
}
