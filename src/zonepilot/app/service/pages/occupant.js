// The occupant's page. Its key stays after the #, so that the page can be bookmarked.

import { request } from "./api.js";
import { draw, h, mount } from "./dom.js";
import { moved, range, soon, temperature, useUnits } from "./format.js";

const POLL_MS = 60_000;
const DEAD = "This link no longer works. Ask the building's operators for a new one.";
const key = location.hash.slice(1);
let [zone, problem, answer, text] = [null, "", null, ""];

async function load() {
  try {
    if (!/^[\w-]+$/.test(key)) throw new Error("This link is not complete. Scan its code again.");
    zone = await request("GET", "/occupant", { key });
    useUnits(zone.units);
    document.title = `${zone.name} · zonepilot`;
    problem = "";
  } catch (error) {
    const isDead = [401, 403, 404].includes(error.status);
    if (isDead) zone = null;
    problem = isDead ? DEAD : error.message;
  }
  draw();
}

async function send(vote) {
  answer = null;
  try {
    answer = { text: (await request("POST", "/occupant", { key, body: { vote, text } })).message };
    text = "";
  } finally {
    await load();
  }
}

const ballot = () => [
  !problem && h("div", null,
    h("p", { class: "big" }, temperature(zone.temp_c)),
    zone.low_c != null && h("p", { class: "quiet" }, `Its range now is ${range(zone.low_c, zone.high_c)}.`),
    zone.vote &&
      h("p", null, `Set ${moved(zone.vote.offset_k)} until ${soon(zone.vote.until)}, after a vote.`)),
  h("div", { class: "votes" },
    h("button", { class: "cold", onclick: () => send("too_cold") }, "Too cold"),
    h("button", { class: "warm", onclick: () => send("too_warm") }, "Too warm")),
  h("div", { role: "status" },
    answer && h("p", { class: `banner ${answer.isError ? "error" : "done"}` }, answer.text)),
  h("p", { class: "quiet" }, zone.rule),
  h("form", { class: "stack", onsubmit: () => send(null) },
    h("label", null, h("span", null, "Anything to tell the building's operators?"),
      h("input",
        { required: true, maxlength: 300, value: text, oninput: (event) => (text = event.target.value) })),
    h("button", null, "Send the message")),
];

const render = () => [
  h("h1", null, zone?.name ?? "zonepilot"),
  h("div", { role: "alert" }, problem && h("p", { class: "banner error" }, problem)),
  zone && ballot(),
];

mount(document.querySelector("main"), render, (error) => (answer = { text: error.message, isError: true }));
addEventListener("hashchange", () => location.reload());
document.addEventListener("visibilitychange", () => document.hidden || load());
setInterval(() => document.hidden || problem === DEAD || load(), POLL_MS);
load();
