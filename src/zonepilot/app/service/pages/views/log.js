// Who changed what.

import { get } from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { pager, section, table } from "../parts.js";

const COLUMNS = {
  When: (each) => h("time", null, moment(each.time)), Who: (each) => each.author, What: (each) => each.text,
};

export function log() {
  const pages = pager(50);
  let entries;
  return {
    load: async () => (entries = await get("/log", pages.query())),
    render: () => section("Who changed what", null,
      table(COLUMNS, entries, "Nothing earlier.", { class: "list log" }), pages.render(entries)),
  };
}
