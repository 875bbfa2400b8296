// Alarms, and acknowledging them.

import { get } from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { button, pager, section, table, tag } from "../parts.js";
import { change, isOperator } from "../state.js";

function acknowledgement({ id, acknowledged_by, cleared }) {
  if (acknowledged_by) return `By ${acknowledged_by}`;
  if (!isOperator()) return tag("Not yet", cleared ? "" : "bad");
  return button("Acknowledge", () => change("POST", `/alarms/${id}/acknowledge`),
    { class: !cleared && "primary" });
}

export function alarms() {
  const pages = pager(50);
  const time = (key) => (each) => h("time", null, moment(each[key]));
  const what = { Source: (each) => each.source, Alarm: (each) => each.text, Acknowledged: acknowledgement };
  let list;
  return {
    load: async () => (list = await get("/alarms", pages.query())),
    render: () => [
      section("Open", null, table({ Raised: time("raised"), ...what }, list.open, "No alarm is open.")),
      section("Cleared", null,
        table({ Raised: time("raised"), Cleared: time("cleared"), ...what }, list.cleared,
          "None has cleared."),
        pages.render(list.cleared)),
    ],
  };
}
