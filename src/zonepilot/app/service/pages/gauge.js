// A zone's temperature, drawn against its band.

import { h } from "./dom.js";
import { difference, range, temperature } from "./format.js";

/** A thermostat at its setpoint wanders by about this much. */
export const TOLERANCE_K = 0.5;

export const sideOf = (zone) =>
  (Math.abs(zone.outside_k) > TOLERANCE_K ? (zone.outside_k > 0 ? "warm" : "cold") : "");

export const outside = ({ outside_k }) =>
  Math.abs(outside_k) >= 0.05
    ? `${difference(Math.abs(outside_k))} ${outside_k > 0 ? "above" : "below"}`
    : "";

/** Gives what draws any of these zones, all on one scale. */
export function gauges(zones) {
  const known =
    zones.flatMap((each) => [each.temp_c, each.low_c, each.high_c]).filter((each) => each != null);
  const [low, high] = [Math.floor(Math.min(...known) - 1.5), Math.ceil(Math.max(...known) + 1.5)];
  const share = (kelvins) => `${((100 * kelvins) / (high - low)).toFixed(1)}%`;
  const mark = (kind, tempC, style) =>
    tempC != null && tempC >= low && tempC <= high &&
      h("i", { class: kind, style: { left: share(tempC - low), ...style } });
  return (zone) =>
    h("div", { class: "gauge", role: "img",
      "aria-label": `${temperature(zone.temp_c)}, band ${range(zone.low_c, zone.high_c)}` },
      zone.high_c != null && mark("band", zone.low_c, { width: share(zone.high_c - zone.low_c) }),
      mark("heating", zone.heating_setpoint_c),
      mark("cooling", zone.cooling_setpoint_c),
      mark(`dot ${sideOf(zone)}`, zone.temp_c));
}
