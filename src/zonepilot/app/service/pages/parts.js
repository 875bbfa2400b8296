// Small parts that several views share.

import { h } from "./dom.js";
import { scale } from "./format.js";
import { refresh, state } from "./state.js";

const HOLDERS = { zonepilot: "zonepilot", building: "Building", override: "Override" };

export const button = (text, onclick, props) => h("button", { type: "button", onclick, ...props }, text);
export const submit = (text) => h("button", { class: "primary" }, text);
export const row = (...children) => h("div", { class: "row" }, children);
export const quiet = (...children) => h("p", { class: "quiet" }, children);
export const tag = (text, tone = "") => h("span", { class: `tag ${tone}` }, text);
export const holder = (name) => tag(HOLDERS[name], name);
export const zoneLink = (name) => h("a", { href: `#/zone?${new URLSearchParams({ name })}` }, name);

export const aliasesOf = (zone) =>
  Object.entries(state.building.site?.aliases ?? {})
    .filter(([, zones]) => zones.includes(zone))
    .map(([alias]) => alias)
    .join(", ");

export const section = (title, tools, ...children) =>
  h("section", { "aria-label": title }, h("div", { class: "heading" }, h("h2", null, title), tools),
    children);

/** Each item is a title, a value, and perhaps a line to go under it. */
export const tiles = (items) =>
  h("dl", { class: "tiles live" }, items.map(([title, value, more]) =>
    h("div", null, h("dt", null, title), h("dd", null, value), more && h("dd", { class: "quiet" }, more))));

/** `columns` has the cell of a row, by title. On a phone each row becomes a block. */
export function table(columns, rows, empty, props) {
  if (!rows.length) return quiet(empty);
  const entries = Object.entries(columns);
  return h("table", { class: "list", ...props },
    h("thead", null, h("tr", null, entries.map(([title]) => h("th", { scope: "col" }, title)))),
    h("tbody", null, rows.map((each) =>
      h("tr", { key: each.id },
        entries.map(([title, cell]) => h("td", { "data-title": title }, cell(each)))))));
}

/** A labelled input that keeps its text in `draft[name]`. */
export function field(label, draft, name, { as = "input", options = [], ...props } = {}) {
  const oninput = (event) => (draft[name] = event.target.value);
  return h("label", { class: as }, h("span", null, label),
    h(as, { required: true, oninput, ...props, value: draft[name] },
      options.map(([value, text]) => h("option", { value, key: value }, text))));
}

export const temperatureField = (label, draft, name, props) =>
  field(`${label}, ${scale.symbol}`, draft, name, { type: "number", step: "any", ...props });

/** One of a few, as pressed buttons. */
export const choice = (label, options, chosen, choose) =>
  h("div", { class: "choice", role: "group", "aria-label": label }, options.map(([value, text]) =>
    button(text, () => choose(value), { "aria-pressed": String(value === chosen) })));

/** The place in a list that the service gives a page at a time, the latest first. */
export function pager(most) {
  const befores = [];
  const turn = (move) => () => {
    move();
    return refresh();
  };
  return {
    query: () => ({ most, before: befores.at(-1) }),
    render: (rows) => (befores.length > 0 || rows.length === most) && row(
      button("Newer", turn(() => befores.pop()), { disabled: !befores.length }),
      button("Older", turn(() => befores.push(rows.at(-1).id)), { disabled: rows.length < most })),
  };
}

/** Whether the person goes ahead. Cancel has the focus, so a stray Enter changes nothing. */
export function confirmed(question, verb) {
  const dialog = document.querySelector("dialog");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector(".primary").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
