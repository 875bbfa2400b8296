// Choosing some of the zones, which may be hundreds.

import { h } from "../dom.js";
import { count } from "../format.js";
import { aliasesOf, button, row } from "../parts.js";
import { state } from "../state.js";

/** Gives what draws it. It keeps the choice in `draft.zones`, where none means all. */
export function zonePicker(draft) {
  let search = "";
  const label = (name) => (aliasesOf(name) ? `${name} (${aliasesOf(name)})` : name);
  const toggle = (name, isOn) =>
    (draft.zones = isOn ? [...draft.zones, name] : draft.zones.filter((each) => each !== name));
  return () => {
    const names = [...new Set([...state.building.zones.map((each) => each.name), ...draft.zones])];
    const found = names.filter((name) => label(name).toLowerCase().includes(search.trim().toLowerCase()));
    return h("details", { class: "picker" },
      h("summary", null, `For ${draft.zones.length ? count(draft.zones.length, "zone") : "all zones"}`),
      row(
        h("input", {
          type: "search", "aria-label": "Find zones", placeholder: "Find zones", value: search,
          oninput: (event) => (search = event.target.value),
          onkeydown: (event) => event.key === "Enter" && event.preventDefault(),
        }),
        button("Tick those found", () => (draft.zones = [...new Set([...draft.zones, ...found])])),
        button("Clear, for all zones", () => (draft.zones = []))),
      h("div", { class: "boxes" }, found.map((name) =>
        h("label", { key: name },
          h("input", { type: "checkbox", checked: draft.zones.includes(name),
            onchange: (event) => toggle(name, event.target.checked) }),
          label(name)))));
  };
}
