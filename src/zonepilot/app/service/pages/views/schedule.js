// Weekly hours and holidays. One entry is edited at a time, so a second try never undoes another's change.

import { get } from "../api.js";
import { h } from "../dom.js";
import { day, range, toC, typed } from "../format.js";
import { button, confirmed, field, quiet, row, section, submit, table, temperatureField } from "../parts.js";
import { change, isOperator, state } from "../state.js";
import { zonePicker } from "./zone_picker.js";

const band = ({ low_c, high_c }) => range(low_c, high_c);
const where = ({ zones }) =>
  zones.length
    ? zones.slice(0, 6).join(", ") + (zones.length > 6 ? ` and ${zones.length - 6} more` : "")
    : "All zones";
const mapBand = ({ low_c, high_c }, convert) => ({ low_c: convert(low_c), high_c: convert(high_c) });
const mapBands = (entry, convert) =>
  entry.occupied
    ? { ...entry, occupied: mapBand(entry.occupied, convert), unoccupied: mapBand(entry.unoccupied, convert) }
    : entry;

const KINDS = {
  weekly: {
    title: "Weekly hours",
    add: "Add weekly hours",
    about: "On its days, each line replaces the comfort file's hours and the lines above it.",
    blank: () => ({
      days: "Mon-Fri", hours: "08:00-18:00", zones: [],
      occupied: { low_c: 21, high_c: 24 }, unoccupied: { low_c: 16, high_c: 28 },
    }),
    name: (each) => `the hours of ${each.days}`,
    columns: {
      Days: (each) => each.days,
      "Occupied hours": (each) => each.hours || "None",
      Occupied: (each) => band(each.occupied),
      Unoccupied: (each) => band(each.unoccupied),
      Zones: where,
    },
    fields: (entry) => [
      row(
        field("Days", entry, "days", { focus: true, placeholder: "Mon-Fri" }),
        field("Occupied hours, or empty for none", entry, "hours",
          { required: false, placeholder: "07:00-12:00, 13:00-18:00" })),
      row([["Occupied", entry.occupied], ["Unoccupied", entry.unoccupied]].map(([label, each]) =>
        [temperatureField(`${label} low`, each, "low_c"),
          temperatureField(`${label} high`, each, "high_c")])),
    ],
  },
  holidays: {
    title: "Holidays",
    add: "Add a holiday",
    about: "Their zones are set back all day. A note or a hold stands over a holiday.",
    blank: () => ({ name: "", first: state.building.time.slice(0, 10), last: "", zones: [] }),
    name: (each) => `the holiday ${each.name}`,
    columns: { Holiday: (each) => each.name, "First day": (each) => day(each.first),
      "Last day": (each) => day(each.last), Zones: where },
    fields: (entry) => row(
      field("Name", entry, "name", { focus: true, maxlength: 100 }),
      field("First day", entry, "first", { type: "date" }),
      field("Last day", entry, "last", { type: "date", min: entry.first })),
  },
};

export function schedule() {
  const drafts = {}; // by kind: the schedule that was on the screen, the entry as it was, and as it is typed
  let saved, comfortFile;

  async function load() {
    ({ schedule: saved, comfort_file: comfortFile } = await get("/schedule"));
  }

  function begin(kind, original) {
    const entry = mapBands(structuredClone(original ?? KINDS[kind].blank()), typed);
    drafts[kind] = { base: saved, original, entry, picker: zonePicker(entry) };
  }

  /** With `entry` in the place of `original`. Either may be missing. */
  async function put(base, kind, original, entry) {
    const place = base[kind].findIndex((each) => JSON.stringify(each) === JSON.stringify(original));
    const entries = base[kind].toSpliced(place < 0 ? Infinity : place, 1, ...(entry ? [entry] : []));
    await change("PUT", "/schedule", { ...base, [kind]: entries });
    for (const draft of Object.values(drafts)) {
      if (draft.base.version === base.version && saved.version === base.version + 1) draft.base = saved;
    }
  }

  async function save(kind) {
    const draft = drafts[kind];
    try {
      await put(draft.base, kind, draft.original, mapBands(draft.entry, toC));
      delete drafts[kind];
    } catch (error) {
      if (error.status === 409) draft.base = saved;
      throw error;
    }
  }

  async function remove(kind, entry) {
    const base = saved;
    if (await confirmed(`Remove ${KINDS[kind].name(entry)}?`, "Remove")) await put(base, kind, entry);
  }

  function part([kind, { title, add, about, name, columns, fields }]) {
    const draft = drafts[kind];
    const edits = (each) => row(
      button("Edit", () => begin(kind, each), { "aria-label": `Edit ${name(each)}` }),
      button("Remove", () => remove(kind, each), { "aria-label": `Remove ${name(each)}` }));
    return section(title, isOperator() && !draft && button(add, () => begin(kind)),
      table({ ...columns, ...(isOperator() && { Change: edits }) }, saved[kind], "None yet."),
      quiet(about),
      draft && h("form", { class: "stack panel", onsubmit: () => save(kind) },
        fields(draft.entry), draft.picker(),
        row(submit("Save"), button("Cancel", () => delete drafts[kind]))));
  }

  const render = () => [
    Object.entries(KINDS).map(part),
    section("The comfort file", null,
      comfortFile.length
        ? [h("ul", { class: "lines" }, comfortFile.map((each) => h("li", null, each))),
          quiet("To change these, edit the site's comfort file.")]
        : quiet("This plant gives its own bands.")),
  ];
  return { load, render };
}
