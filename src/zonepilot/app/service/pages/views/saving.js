// The saving so far, and the record as a run's folder.

import { get, request } from "../api.js";
import { h } from "../dom.js";
import { addDays, day } from "../format.js";
import { field, quiet, section, submit, table } from "../parts.js";
import { say, state } from "../state.js";

export function saving() {
  let found, period;

  async function load() {
    found = await get("/saving");
    period ??= { first: addDays(state.building.time, -7), last: state.building.time.slice(0, 10) };
  }

  /** Fetched, since a plain link would save a refusal as the file. */
  async function download() {
    const name = `zonepilot-${period.first}-to-${period.last}.zip`;
    const href = URL.createObjectURL(await request("GET", "/export", { query: period, as: "blob" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    say(`Exported ${name}.`);
  }

  function render() {
    const columns = Object.entries(found.table).map(([title, cells]) => [title, (place) => cells[place]]);
    const places = [...(Object.values(found.table)[0] ?? []).keys()];
    return [
      section("The saving so far", null,
        h("p", { class: "headline" }, found.headline),
        found.as_of && quiet(`From the days before ${day(found.as_of)}. It is worked out once a day.`),
        places.length > 0 && table(Object.fromEntries(columns), places, "", { class: "list figures" }),
        h("ul", { class: "lines" }, found.remarks.map((each) => h("li", null, each)))),
      section("Export", null,
        quiet("Any period as a zipped run folder, for ", h("code", null, "zonepilot report"), " and ",
          h("code", null, "zonepilot savings"), "."),
        h("form", { class: "row", onsubmit: download },
          field("First day", period, "first", { type: "date" }),
          field("Last day", period, "last", { type: "date", min: period.first }),
          submit("Export"))),
    ];
  }
  return { load, render };
}
