// Who holds each point of a zone or an air handler.

import { get } from "../api.js";
import { h } from "../dom.js";
import { UNKNOWN, capital, difference, figure, temperature } from "../format.js";
import { holder, section, table } from "../parts.js";

function valueOf({ role, value }) {
  if (value == null) return UNKNOWN;
  if (/offset|dead_band/.test(role)) return difference(value);
  if (/setpoint|heating_limit/.test(role)) return temperature(value);
  if (role === "minimum_flow") return figure(100 * value, 0, "%");
  return { 0: "Off", 1: "On" }[value] ?? figure(value, 2);
}

export const pointTable = (points) =>
  section("Points", null, table({
    Point: (each) => capital(each.role.replaceAll("_", " ")),
    Address: (each) => h("code", null, each.address),
    Value: valueOf,
    "Held by": (each) => holder(each.holder),
  }, points, "It has no points that can be written.", { class: "list live" }));

export function airHandler(query) {
  const name = query.get("name") ?? "";
  let points;
  return { title: name, load: async () => (points = await get("/zone/points", { name })),
    render: () => pointTable(points) };
}
