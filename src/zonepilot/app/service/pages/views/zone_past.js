// A zone's past.

import { get } from "../api.js";
import { chart } from "../chart.js";
import { addDays, count, day, range, temperature } from "../format.js";
import { button, choice, quiet, row, section } from "../parts.js";
import { refresh, state } from "../state.js";

const SPANS = [1, 2, 7, 31].map((days) => [days, count(days, "day")]);

export function zonePast(name) {
  const plot = chart("Past temperature");
  let [days, last] = [2, null]; // with no last day, it follows today
  let past, loadedFor;
  const today = () => state.building.time.slice(0, 10);

  /** Twice after each step, as a step is counted a moment before it is on disk. */
  async function load() {
    const query = { name, days, last: last ?? today() };
    const wanted = [days, query.last, last ?? state.building.steps].join();
    if (loadedFor === `${wanted} twice`) return;
    past = {
      ...(await get("/zone/history", query)), first: addDays(query.last, 1 - query.days), last: query.last,
    };
    loadedFor = loadedFor === wanted ? `${wanted} twice` : wanted;
  }

  function show(length, lastDay) {
    [days, last] = [length, lastDay < today() ? lastDay : null];
    refresh();
  }

  const shift = (windows) => show(days, addDays(last ?? today(), windows * days));

  const drawn = () => plot({
    times: past.time,
    gapMs: 2500 * state.building.site.step_s,
    layers: [
      { name: "Comfort band", style: "band", low: past.low_c, high: past.high_c, isStepped: true },
      { name: "Heating", style: "heating", values: past.heating_setpoint_c, isStepped: true },
      { name: "Cooling", style: "cooling", values: past.cooling_setpoint_c, isStepped: true },
      { name: "Temperature", style: "line", values: past.temp_c },
      { name: "Under control", style: "strip", flags: past.is_controlled },
    ],
    describe: (at) =>
      `${temperature(past.temp_c[at])} · band ${range(past.low_c[at], past.high_c[at])} · setpoints ` +
      `${range(past.heating_setpoint_c[at], past.cooling_setpoint_c[at])} · ` +
      (past.is_controlled[at] ? "under control" : "left to the building"),
  });

  const render = () =>
    section("Past",
      row(
        choice("Days shown", SPANS, days, (chosen) => show(chosen, last ?? today())),
        button("Earlier", () => shift(-1)),
        button("Later", () => shift(1), { disabled: !last })),
      quiet(past.first === past.last ? day(past.last) : `${day(past.first)} to ${day(past.last)}`),
      past.time.length ? drawn() : quiet("No step was recorded in these days."));
  return { load, render };
}
