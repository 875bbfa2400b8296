// A zone's plan for the next day, with its reasons.

import { get } from "../api.js";
import { chart } from "../chart.js";
import { h } from "../dom.js";
import { capital, difference, figure, range, soon, temperature } from "../format.js";
import { quiet, section } from "../parts.js";

export function zonePlan(name) {
  const plot = chart("Planned temperature", { readsFirst: true });
  let plan;

  function drawn() {
    const { periods, start } = plan;
    const of = (key) => periods.map((each) => each[key]);
    const edge = (sign) => periods.map((each) => each.expected_c + sign * each.uncertainty_k);
    return plot({
      times: of("end"),
      start,
      layers: [
        { name: "Comfort band", style: "band", low: of("low_c"), high: of("high_c"), isStepped: true },
        { name: "Heating", style: "heating", values: of("heating_setpoint_c"), isStepped: true },
        { name: "Cooling", style: "cooling", values: of("cooling_setpoint_c"), isStepped: true },
        { name: "Expected", style: "line", values: of("expected_c") },
        { name: "± 1 std. dev.", style: "spread", low: edge(-1), high: edge(1) },
        { name: "Off schedule", style: "strip", flags: of("why") },
      ],
      describe(at) {
        const each = periods[at];
        return `${temperature(each.expected_c)} ± ${difference(each.uncertainty_k)} · setpoints ` +
          `${range(each.heating_setpoint_c, each.cooling_setpoint_c)} · ` +
          (each.why || "follows its schedule");
      },
    });
  }

  function reasons() {
    const spells = [];
    for (const { end, why } of plan.periods) {
      if (spells.at(-1)?.why === why) spells.at(-1).end = end;
      else spells.push({ start: spells.at(-1)?.end ?? plan.start, end, why });
    }
    return h("ul", { class: "reasons", "aria-label": "Reasons" }, spells.map(({ start, end, why }) =>
      h("li", { class: !why && "quiet" }, h("span", null, `${soon(start)} to ${soon(end)}`), " ",
        capital(why || "follows its schedule"))));
  }

  function render(zone) {
    if (!plan.periods.length) {
      return section("Plan", null, quiet("The controller has made no plan for this step."));
    }
    const against =
      plan.schedule_cost == null ? "" : `, against ${figure(plan.schedule_cost, 2)} on its schedule`;
    return section("Plan", null,
      quiet(
        `From ${soon(plan.start)}.`,
        plan.cost != null && ` The whole building would cost ${figure(plan.cost, 2)}${against}.`,
        zone.holder !== "zonepilot" && " It is not carried out while zonepilot does not hold the zone."),
      h("div", { class: "live" }, drawn(), reasons()));
  }
  return { load: async () => (plan = await get("/zone/plan", { name })), render };
}
