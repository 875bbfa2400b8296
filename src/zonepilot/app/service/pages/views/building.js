// The building now.

import { h } from "../dom.js";
import {
  capital, clock, count, degrees, difference, figure, moved, scale, soon, temperature,
} from "../format.js";
import { TOLERANCE_K, gauges, outside, sideOf } from "../gauge.js";
import {
  aliasesOf, button, confirmed, holder, quiet, row, section, table, tag, tiles, zoneLink,
} from "../parts.js";
import { change, isOperator, state } from "../state.js";

const byName = new Intl.Collator("en", { numeric: true }).compare;
// What each column sorts by, and whether the highest come first.
const COLUMNS = [
  { id: "name", title: "Zone", by: (zone) => zone.name },
  { id: "temp", title: "Temperature", by: (zone) => zone.temp_c, isFalling: true },
  { id: "against", title: "Against its band", by: (zone) => zone.outside_k && Math.abs(zone.outside_k),
    isFalling: true },
  { id: "limits", title: "Band", by: (zone) => zone.low_c, isFalling: true },
  { id: "setpoints", title: "Setpoints", by: (zone) => zone.heating_setpoint_c, isFalling: true },
  { id: "holder", title: "Held by", by: (zone) => zone.holder },
  { id: "mode", title: "Mode", by: (zone) => zone.mode },
  { id: "why", title: "Why", by: (zone) => remarks(zone).join() || null },
];

const remarks = ({ hold, vote, why }) =>
  [hold && `Hold until ${soon(hold.until)}`,
    vote && `Vote: ${moved(vote.offset_k)} until ${clock(vote.until)}`, capital(why)];

const pair = (lowC, highC) => (lowC == null && highC == null ? "–" : `${degrees(lowC)} – ${degrees(highC)}`);

export function building() {
  let [search, column, isFalling, order] = ["", COLUMNS[0], false, null];

  function matches(zone) {
    const text = [zone.name, aliasesOf(zone.name), zone.mode, sideOf(zone), ...remarks(zone), zone.holder];
    const words = text.filter(Boolean).join(" ").toLowerCase();
    return search.toLowerCase().split(/\s+/).every((each) => words.includes(each));
  }

  /** Rows keep their places while someone is reaching for one. Unknown values go last. */
  function sorted(zones) {
    if (!(order && document.querySelector(".zones tbody:is(:hover, :focus-within)"))) {
      const keyed = zones.map((zone) => [column.by(zone), zone.name]);
      keyed.sort(([a, nameA], [b, nameB]) => {
        const rising = a == null || b == null ? 0 : typeof a === "string" ? byName(a, b) : a - b;
        return (a == null) - (b == null) || (isFalling ? -rising : rising) || byName(nameA, nameB);
      });
      order = new Map(keyed.map(([, name], place) => [name, place]));
    }
    return zones.toSorted((a, b) => order.get(a.name) - order.get(b.name));
  }

  function heading(each) {
    function sort() {
      isFalling = each === column ? !isFalling : Boolean(each.isFalling);
      [column, order] = [each, null];
    }
    const unit = ["limits", "setpoints"].includes(each.id) ? `, ${scale.symbol}` : "";
    return h("th", { scope: "col", class: each.id,
      "aria-sort": each === column && (isFalling ? "descending" : "ascending") },
      button(each.title + unit, sort));
  }

  function zoneTable(all) {
    const [zones, gauge] = [sorted(all).filter(matches), gauges(all)];
    const tools = row(
      h("input", {
        type: "search", "aria-label": "Search the zones", placeholder: "Search: a name, warm, cold, shadow…",
        value: search, oninput: (event) => (search = event.target.value),
      }),
      h("span", { class: "quiet grow", role: "status" }, `${zones.length} of ${count(all.length, "zone")}`),
      isOperator() && all.some((each) => each.can_control) && ["shadow", "control"].map((mode) => {
        const changed = zones.filter((each) => each.can_control && each.mode !== mode);
        return button(`${capital(mode)} all shown`, () => setMode(changed, mode),
          { disabled: !changed.length });
      }));
    return section("Zones", tools,
      h("table", { class: "zones live" },
        h("thead", null, h("tr", null, COLUMNS.map(heading))),
        h("tbody", null, zones.map((zone) => zoneRow(zone, gauge)))),
      !zones.length && quiet("No zone matches."),
      h("ul", { class: "legend" },
        [["dot", "Temperature"], ["band", "Comfort band"], ["heating", "Heating setpoint"],
          ["cooling", "Cooling setpoint"]]
          .map(([style, name]) => h("li", null, h("i", { class: style }), name))));
  }

  function render() {
    const now = state.building;
    return [summary(now), now.zones.length > 0 && zoneTable(now.zones),
      now.air_handlers.length > 0 && airHandlers(now)];
  }
  return { render };
}

function zoneRow(zone, gauge) {
  const [hold, vote, why] = remarks(zone);
  return h("tr", { key: zone.name },
    h("th", { scope: "row", class: "name" }, zoneLink(zone.name), " ",
      h("span", { class: "quiet" }, aliasesOf(zone.name))),
    h("td", { class: `temp ${sideOf(zone)}` }, temperature(zone.temp_c)),
    h("td", { class: "against" },
      h("div", null, gauge(zone), h("span", { class: sideOf(zone) }, outside(zone)))),
    h("td", { class: "limits" }, pair(zone.low_c, zone.high_c)),
    h("td", { class: "setpoints" }, pair(zone.heating_setpoint_c, zone.cooling_setpoint_c)),
    h("td", { class: "holder" }, holder(zone.holder)),
    h("td", { class: "mode" }, capital(zone.mode)),
    h("td", { class: "why" }, hold && tag(hold, "waiting"), vote && tag(vote), why));
}

/** The versions are those on the screen when the button was pressed. */
async function setMode(zones, mode) {
  const versions = Object.fromEntries(zones.map((each) => [each.name, each.version]));
  const names = zones.slice(0, 4).map((each) => each.name).join(", ") +
    (zones.length > 4 ? ` and ${zones.length - 4} more` : "");
  const effect =
    mode === "shadow" ? "The building takes over at once." : "zonepilot takes over at the next step.";
  if (await confirmed(`Put ${names} in ${mode}? ${effect}`,
    `Put ${count(zones.length, "zone")} in ${mode}`)) {
    await change("PUT", "/modes", { zones: versions, mode });
  }
}

function summary({ zones, today, month, outdoor_temp_c, open_alarms, unacknowledged_alarms }) {
  const number = (test) => zones.filter(test).length;
  const unread = number((each) => each.temp_c == null);
  return tiles([
    ["Zones outside their band", zones.length ? number(sideOf) : "–",
      `by over ${difference(TOLERANCE_K)}${unread ? `; ${unread} with no reading` : ""}`],
    ["Alarms", h("a", { href: "#/alarms", class: unacknowledged_alarms > 0 && "bad" }, `${open_alarms} open`),
      `${unacknowledged_alarms} to acknowledge`],
    ["Cost today", figure(today.cost, 2), month.cost != null && `${figure(month.cost, 2)} this month`],
    ["Energy today", figure(today.energy_kwh, 1, "kWh"),
      month.energy_kwh != null && `${figure(month.energy_kwh, 0, "kWh")} this month`],
    ["Peak today", figure(today.peak_kw, 1, "kW"), "electric"],
    ["Peak this month", figure(month.peak_kw, 1, "kW"),
      month.demand_cost > 0 && `demand charge ${figure(month.demand_cost, 2)}`],
    ["Outdoors", temperature(outdoor_temp_c)],
  ]);
}

const airHandlers = (now) =>
  section("Air handlers", null, table({
    "Air handler": ({ name }) => h("a", { href: `#/air-handler?${new URLSearchParams({ name })}` }, name),
    "Held by": (each) => holder(each.holder),
    Why: (each) => capital(each.why),
  }, now.air_handlers, "", { class: "list live" }));
