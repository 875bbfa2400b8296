// What is always in sight: whether the figures are live, and the button that hands everything back.

import { h } from "./dom.js";
import { count, figure, moment } from "./format.js";
import { button, confirmed, tag } from "./parts.js";
import { change, isOperator, state } from "./state.js";

const NOT_RUNNING = {
  starting: ["Starting", "No step has been taken since the service started."],
  stalled: ["Stalled", "A step is overdue, so these figures are not live."],
  stopped: ["Stopped", "Steps have stopped, so these figures are not live."],
};

export const isLive = () => !state.lost && state.building.status === "running";
export const daysLeft = (key) => count(Math.ceil((key.expires - Date.now() / 1000) / 86_400), "day");

function condition() {
  const { status, site, hand_back, zones } = state.building;
  if (state.lost) return tag("No connection", "bad");
  if (status !== "running") return tag(NOT_RUNNING[status][0], status === "starting" ? "waiting" : "bad");
  if (hand_back.is_on) return tag("Handed back", "waiting");
  if (!site.writes) return tag("Shadow only");
  return zones.some((each) => each.holder === "zonepilot") ? tag("Controlling", "good") : tag("Watching");
}

export function header() {
  const { site, time } = state.building;
  const pace = site?.is_skipping
    ? "Simulation, skipping ahead"
    : site?.speed && `Simulation at ${+site.speed.toFixed(1)}×`;
  return h("header", null,
    h("div", { class: "site" }, h("strong", null, site?.name ?? "zonepilot"),
      h("span", { role: "status" }, condition())),
    h("div", { class: "clock" },
      h("time", { datetime: time }, moment(time)),
      h("span", { class: "quiet" }, [site?.time_zone, pace].filter(Boolean).join(" · "))),
    isOperator() && button("Hand everything back", () => change("POST", "/hand-back"), { class: "danger" }));
}

async function resume() {
  const { hand_back, zones } = state.building;
  const taken = count(zones.filter((each) => each.mode === "control").length, "zone");
  if (await confirmed(`Resume control? zonepilot will command ${taken} from the next step.`, "Resume")) {
    await change("POST", "/resume", { version: hand_back.version });
  }
}

export function banners() {
  const { status, site, hand_back, time, steps, zones } = state.building;
  const held = zones.filter((each) => each.holder === "zonepilot").length;
  const release =
    held ? `Not yet released: ${count(held, "zone")}.` : "The building runs on its own controls.";
  const banner = (tone, text, action) => h("div", { class: `banner ${tone}` }, h("p", null, text), action);
  const link = (path, text) => h("a", { href: `#/${path}` }, text);
  return h("div", { class: "banners" },
    h("div", { role: "alert" },
      state.lost
        ? banner("error",
          `${state.lost} These figures are from ${moment(time)}, and are not live. Trying again.`)
        : status !== "running" &&
          banner(status === "starting" ? "warning" : "error",
            site ? NOT_RUNNING[status][1] : "Waiting for the building to answer.",
            link("alarms", "See the alarms"))),
    hand_back.is_on &&
      banner("warning", `${hand_back.author} handed everything back. ${release}`,
        isOperator() && button("Resume control", resume)),
    site?.writes === false &&
      banner("",
        "Shadow only: zonepilot reads and plans, and writes nothing. To control, start it with --write."),
    site?.is_skipping &&
      banner("",
        `The simulation is skipping ahead, to have a past to show: ${figure(steps, 0)} steps so far.`),
    isOperator() && state.me.expires &&
      banner("", `This sign-in ends in ${daysLeft(state.me)}.`,
        link("access", "Make a lasting key in your own name")));
}
