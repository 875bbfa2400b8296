// A chart over time. It is placed by instants and labelled by the site's wall clock, so an hour that comes
// twice is drawn twice.

import { h } from "./dom.js";
import { HOUR_MS, clock, dayAndMonth, instantMs, moment, offsetOf, scale, shown, wallMs } from "./format.js";

const TICK_HOURS = [1, 2, 3, 6, 12, 24, 48, 96, 168, 336];
const TICK_VALUES = [0.1, 1, 10, 100, 1000, 10_000].flatMap((each) => [5 * each, 10 * each, 20 * each]);
const KEYS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -12, PageDown: 12, Home: -Infinity, End: Infinity };

/**
 * Gives what draws it. `times` end the steps, and a step longer than `gapMs` is a gap in the record.
 * A layer has a `name`, a `style`, and `values` for a line, `low` and `high` for an area, or `flags` for a
 * strip along the foot. One that `isStepped` holds each value through its step. `describe` reads out
 * the place that is pointed at, or else the last, or with `readsFirst` the first. Values are in °C, unless
 * they come with their `unit`.
 */
export function chart(label, { readsFirst = false, unit } = {}) {
  let cursor = null;
  return ({ times, start = times[0], gapMs = Infinity, layers, describe }) => {
    const [instants, first] = [times.map(instantMs), instantMs(start)];
    const span = instants.at(-1) - first || HOUR_MS;
    const x = (instant) => +((100 * (instant - first)) / span).toFixed(3);
    const { y, ticks } = valueAxis(layers, unit ? (value) => value : shown);
    const steps = instants.map((end, at) => {
      const before = instants[at - 1] ?? first;
      const follows = end - before <= gapMs;
      return { at, follows, from: x(follows ? before : end), to: x(end) };
    });
    const hours = timeTicks([start, ...times]);
    const found = times.indexOf(cursor);
    const place = found >= 0 ? found : readsFirst ? 0 : times.length - 1;

    function point(event) {
      const box = event.currentTarget.getBoundingClientRect();
      const away = (step) => Math.abs(step.to - (100 * (event.clientX - box.left)) / box.width);
      cursor = times[steps.reduce((best, each) => (away(each) < away(best) ? each : best)).at];
    }
    function onkeydown(event) {
      if (!(event.key in KEYS)) return;
      event.preventDefault();
      cursor = times[Math.min(Math.max(place + KEYS[event.key], 0), times.length - 1)];
    }

    const reading = `${moment(times[place])}${offsetNote(times, place)} · ${describe(place)}`;
    return h("figure", { class: "chart" },
      h("div", {
        class: "plot", tabindex: 0, role: "slider", "aria-label": label, "aria-valuetext": reading,
        "aria-valuemax": times.length - 1, "aria-valuenow": place,
        onpointermove: point, onpointerdown: point, onkeydown,
      },
        h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
          ticks.map((each) => h("path", { class: "grid", d: `M0,${each.y}H100` })),
          hours.map((each) => h("path", { class: "grid", d: `M${x(each.instant)},0V100` })),
          layers.map((layer) => h("path", { class: layer.style, d: outline(layer, steps, y) })),
          found >= 0 && h("path", { class: "cursor", d: `M${steps[found].to},0V100` })),
        h("span", { class: "unit" }, unit ?? scale.symbol),
        ticks.map((each) => h("span", { class: "y", style: { top: `${each.y}%` } }, each.text)),
        hours.map((each) => h("span", { class: "x", style: { left: `${x(each.instant)}%` } }, each.text))),
      h("figcaption", null,
        h("p", { class: "reading" }, reading),
        h("ul", { class: "legend" },
          layers.map((each) => h("li", null, h("i", { class: each.style }), each.name)))));
  };
}

function offsetNote(times, place) {
  return offsetOf(times[0]) === offsetOf(times.at(-1)) ? "" : ` (UTC${offsetOf(times[place])})`;
}

function valueAxis(layers, shown) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of layers.flatMap((each) => each.values ?? each.low?.concat(each.high) ?? [])) {
    if (value != null) [low, high] = [Math.min(low, shown(value)), Math.max(high, shown(value))];
  }
  if (low > high) [low, high] = [shown(20), shown(24)];
  const margin = Math.max((high - low) * 0.07, 0.5);
  [low, high] = [low - margin, high + margin];
  const at = (value) => +((100 * (high - value)) / (high - low)).toFixed(2);
  const every = TICK_VALUES.find((each) => (high - low) / each <= 8) ?? high - low;
  const ticks = [];
  for (let value = Math.ceil(low / every) * every; value <= high; value += every) {
    ticks.push({ y: at(value), text: String(value) });
  }
  return { y: (value) => at(shown(value)), ticks };
}

/** At round times of the wall clock, with the UTC offset of the latest sample before each. */
function timeTicks(times) {
  const [instants, quarter] = [times.map(instantMs), HOUR_MS / 4];
  const hours = (instants.at(-1) - instants[0]) / HOUR_MS;
  const every = HOUR_MS * (TICK_HOURS.find((each) => hours / each <= (innerWidth < 700 ? 5 : 9)) ?? 744);
  const ticks = [];
  let place = 0;
  const first = Math.ceil(instants[0] / quarter) * quarter;
  for (let instant = first; instant <= instants.at(-1); instant += quarter) {
    while (instants[place + 1] <= instant) place += 1;
    const wall = instant + wallMs(times[place]) - instants[place];
    if (wall % every) continue;
    const iso = new Date(wall).toISOString();
    ticks.push({ instant, text: clock(iso) === "00:00" ? dayAndMonth(iso) : clock(iso) });
  }
  return ticks;
}

function outline({ values, low, high, flags, isStepped }, steps, y) {
  const isKnown = (at) =>
    (flags ? flags[at] : (values ? [values] : [low, high]).every((each) => each[at] != null));
  const runs = [];
  for (const step of steps.filter(({ at }) => isKnown(at))) {
    if (step.follows && runs.at(-1)?.at(-1).at === step.at - 1) runs.at(-1).push(step);
    else runs.push([step]);
  }
  const along = (run, series) =>
    run.flatMap(({ at, from, to }) => (isStepped ? [from, to] : [to]).map((x) => `${x},${y(series[at])}`));
  return runs
    .map((run) => {
      if (flags) return `M${run[0].from},97H${run.at(-1).to}V100H${run[0].from}Z`;
      return values
        ? `M${along(run, values).join("L")}h0`
        : `M${[...along(run, high), ...along(run, low).reverse()].join("L")}Z`;
    })
    .join("");
}
