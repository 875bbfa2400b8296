// Questions about the building. Each answer shows the tool results that it rests on.

import { request } from "../api.js";
import { chart } from "../chart.js";
import { h } from "../dom.js";
import { figure } from "../format.js";
import { button, field, quiet, row, section, submit, table } from "../parts.js";

const EXAMPLES = [
  "Which zones need a technician?",
  "How much energy did we use yesterday?",
  "What would closing on Fridays save?",
];
const STYLES = ["line", "heating", "cooling", "fourth"];
const HEADINGS = { kwh: "kWh", peak_kw: "peak kW", discomfort_kh: "discomfort, K·h" };
const [MAX_CHARACTERS, MOST_EARLIER] = [1000, 4];

export function ask() {
  const [draft, turns] = [{ question: "" }, []];
  let waiting = null;

  async function send(question) {
    if (waiting) return;
    const earlier = turns.slice(-MOST_EARLIER)
      .map((each) => ({ question: each.question, answer: each.answer.slice(0, 8000) }));
    waiting = question;
    try {
      const found = await request("POST", "/ask", { body: { question, earlier }, isSlow: true });
      const evidence = found.evidence.map((each) =>
        ({ ...each, plot: each.chart && chart(`Chart of ${each.tool}`, { unit: each.chart.unit || "cost" }) }));
      turns.push({ ...found, question, evidence });
      if (draft.question === question) draft.question = "";
    } finally {
      waiting = null;
    }
  }

  function drawn({ plot, chart: { times, lines, unit } }) {
    const named = Object.entries(lines);
    return plot({
      times,
      layers: named.map(([name, values], place) => ({ name, values, style: STYLES[place] })),
      describe: (at) => named.map(([name, values]) => `${name} ${figure(values[at], 1, unit)}`).join(" · "),
    });
  }

  function result(each, answer) {
    const cell = (value) => (typeof value === "number" ? figure(value, 2) : value ?? "");
    const columns = Object.keys(each.table?.[0] ?? {})
      .map((key) => [HEADINGS[key] ?? key, (cells) => cell(cells[key])]);
    return [
      each.plot && drawn(each),
      h("details", null,
        h("summary", null, `${each.failed ? "No result" : "Result"} from ${each.tool}`),
        h("p", null, h("code", null, JSON.stringify(each.arguments))),
        !answer.includes(each.text) && h("p", null, each.text),
        each.table && table(Object.fromEntries(columns), each.table, "", { class: "list figures" })),
    ];
  }

  const card = (turn, place) =>
    h("article", { key: place, class: "note", "aria-label": `Answer ${place + 1}` },
      h("blockquote", { dir: "auto" }, turn.question),
      h("p", { class: "answer", dir: "auto" }, turn.answer),
      turn.evidence.map((each) => result(each, turn.answer)),
      quiet(turn.model === "none" ? "Sorted by keywords, with no model." : `By ${turn.model}.`,
        turn.worded_by === "replaced" && " Its own wording was unusable, so these are the tools' words."));

  const render = () =>
    h("div", { class: "notes" },
      section("Ask the building", null,
        h("form", { class: "row wide", onsubmit: () => send(draft.question) },
          field("Your question", draft, "question", { maxlength: MAX_CHARACTERS }), submit("Ask")),
        !turns.length && row(EXAMPLES.map((each) => button(each, () => send(each))))),
      h("div", { role: "log", class: "notes" },
        waiting && quiet("Looking in the record…"), turns.map(card).reverse()));
  return { render };
}
