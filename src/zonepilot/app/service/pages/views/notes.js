// Notes, and what occupants have said.

import { Refusal, get } from "../api.js";
import { h } from "../dom.js";
import { moment, moved, soon } from "../format.js";
import { button, confirmed, field, pager, quiet, row, section, submit, tag, zoneLink } from "../parts.js";
import { change, dismiss, isOperator, refresh, say } from "../state.js";

const [MAX_CHARACTERS, MAX_FILE_MB, READING_POLL_MS] = [1000, 25, 500];
const [TO_DO, IN_FORCE, EARLIER] = ["To decide", "In force", "Earlier"];
const STATES = {
  reading: ["Being read", "", TO_DO],
  waiting: ["Waits for approval", "waiting", TO_DO],
  unclear: ["Not understood", "waiting", TO_DO],
  active: ["In force", "good", IN_FORCE],
  ended: ["Ended", "", EARLIER],
  no_effect: ["Asks for no change", "", EARLIER],
  replaced: ["Replaced", "", EARLIER],
  rejected: ["Rejected", "", EARLIER],
  withdrawn: ["Withdrawn", "", EARLIER],
};
const VOTES = { too_warm: ["Too warm", "warm"], too_cold: ["Too cold", "cold"] };

export function notes() {
  const [notePages, commentPages] = [pager(20), pager(20)];
  const [draft, corrections, answers] = [{ text: "" }, {}, {}];
  let [all, page, comments] = [[], [], []];

  async function load() {
    const [open, latest, said] = await Promise.all([
      get("/notes", { open: true }), get("/notes", notePages.query()), get("/feedback", commentPages.query()),
    ]);
    const fresh = new Map([...open, ...latest].map((each) => [each.id, each]));
    for (const { id } of all.filter((each) => each.state === "reading")) {
      if (fresh.has(id) && fresh.get(id).state !== "reading") {
        say(`Note ${id}: ${STATES[fresh.get(id).state][0].toLowerCase()}.`);
      }
    }
    [all, page, comments] = [[...fresh.values()].sort((a, b) => b.id - a.id), latest, said];
  }

  async function write() {
    const { text } = draft;
    await change("POST", "/notes", { text });
    if (draft.text === text) draft.text = "";
  }

  async function upload({ target }) {
    const [file] = target.files;
    target.value = ""; // so that the same file can be chosen again
    if (!file) return;
    dismiss();
    if (file.size > MAX_FILE_MB * 1e6) throw new Refusal(413, `${file.name} is over ${MAX_FILE_MB} MB.`);
    const address = `/api/notes/files?${new URLSearchParams({ name: file.name })}`;
    const response = await fetch(address, { method: "POST", body: file }).catch(() => null);
    const answer = await response?.json().catch(() => null);
    if (!response?.ok) throw new Refusal(response?.status ?? 0, answer?.detail ?? "The upload failed.");
    await refresh();
    say(answer.message);
  }

  async function decide(note, action, done) {
    await change("POST", `/notes/${note.id}/${action}`);
    say(`Note ${note.id} is ${done}.`);
  }

  async function follow(note, action, drafts) {
    await change("POST", `/notes/${note.id}/${action}`, { text: drafts[note.id] });
    delete drafts[note.id];
  }

  /** A form stays while it has text, even if someone else has dealt with the note. */
  function controls(note) {
    const { id } = note;
    const may = (action) => note.actions.includes(action);
    const withdraw = async () =>
      (await confirmed(`Withdraw note ${id}? Its effect ends at the next step.`, "Withdraw")) &&
        decide(note, "withdraw", "withdrawn");
    answers[id] ??= "";
    return [
      (may("answer") || answers[id]) &&
        h("form", { class: "row wide", onsubmit: () => follow(note, "answer", answers) },
          field("Your answer", answers, id, { maxlength: MAX_CHARACTERS }), submit("Answer")),
      id in corrections
        ? h("form", { class: "stack", onsubmit: () => follow(note, "correct", corrections) },
            field("Corrected note", corrections, id, { as: "textarea", rows: 2, focus: true }),
            row(submit("Read it again"), button("Cancel", () => delete corrections[id])))
        : note.actions.length > 0 && row(
            may("approve") &&
              button("Approve", () => decide(note, "approve", "approved"), { class: "primary" }),
            may("correct") && button("Correct", () => (corrections[id] = note.text)),
            may("reject") && button("Reject", () => decide(note, "reject", "rejected")),
            may("withdraw") && button("Withdraw", withdraw)),
    ];
  }

  function card(note) {
    const [words, tone, group] = STATES[note.state];
    const about = [
      note.author, moment(note.written),
      note.read_by && `read by ${note.read_by === "model" ? "the model" : note.read_by}`,
      note.follows && `follows note ${note.follows}`,
      note.followed_by && `followed by note ${note.followed_by}`,
    ];
    const isMixed = new Set(note.understood.map((each) => each.state)).size > 1;
    return h("article", { key: note.id, class: `note ${tone}`, "aria-label": `Note ${note.id}` },
      row(h("h3", null, `Note ${note.id}`), tag(words, tone),
        h("span", { class: "quiet" }, about.filter(Boolean).join(" · "))),
      h("blockquote", { dir: "auto" }, note.text),
      h("dl", { class: "facts" },
        note.understood.length > 0 && [
          h("dt", null, "Understood"),
          note.understood.map((each) => h("dd", null, each.text, isMixed && [" ", tag(each.state)])),
        ],
        note.questions.length > 0 &&
          [h("dt", null, "Question"), note.questions.map((each) => h("dd", null, each))],
        group !== EARLIER && (note.estimate || note.state === "waiting") &&
          [h("dt", null, "Cost"), h("dd", null, note.estimate?.text ?? "Being worked out…")],
        note.caveat && [h("dt", null, "Caveat"), h("dd", null, note.caveat)]),
      isOperator() && controls(note));
  }

  function comment(each) {
    function quote() {
      draft.text = [draft.text, `${each.zone}: ${each.text}`].filter(Boolean).join("\n");
      document.getElementById("new-note").focus();
    }
    return h("li", { key: each.id },
      row(zoneLink(each.zone), each.vote && tag(...VOTES[each.vote]),
        h("span", { class: "quiet" }, moment(each.time))),
      each.text && h("blockquote", { dir: "auto" }, each.text),
      each.offset_k != null && quiet(`Set ${moved(each.offset_k)} until ${soon(each.until)}.`),
      each.text && isOperator() && button("Start a note from this", quote));
  }

  // The groups are one list, so that a note that changes its group keeps the focus.
  const grouped = () => [TO_DO, IN_FORCE, EARLIER].flatMap((group) => {
    const members = all.filter((each) => STATES[each.state][2] === group);
    return members.length ? [h("h2", { key: group }, group), ...members.map(card)] : [];
  });

  const render = () =>
    h("div", { class: "columns uneven" },
      h("div", { class: "notes" },
        isOperator() && section("New note", null,
          h("form", { class: "stack", onsubmit: write },
            field("Write or paste what the building should know", draft, "text", {
              as: "textarea", id: "new-note", rows: 3, placeholder: "The library is closed tomorrow.",
            }),
            row(submit("Read the note"),
              h("span", { class: "quiet" }, "You will see what was understood, and what it would cost."))),
          h("label", { class: "input" },
            h("span", null, "Or upload an e-mail (.eml), work orders (.csv) or a calendar (.ics)"),
            h("input", { type: "file", accept: ".eml,.csv,.tsv,.ics", onchange: upload }))),
        grouped(),
        !all.length && quiet("There are no notes yet."),
        notePages.render(page)),
      section("From occupants", null,
        comments.length
          ? h("ul", { class: "comments" }, comments.map(comment))
          : quiet("No votes or comments."),
        commentPages.render(comments)));

  const isBeingRead = (note) => note.state === "reading" || (note.state === "waiting" && !note.estimate);
  return { load, render, pollMs: () => all.some(isBeingRead) && READING_POLL_MS };
}
