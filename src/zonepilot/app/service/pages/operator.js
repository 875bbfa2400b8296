// The operator's page: which view is shown, and what surrounds it.

import { draw, h, mount } from "./dom.js";
import { button, quiet } from "./parts.js";
import { signIn, signInForm, signOut } from "./session.js";
import { dismiss, failed, refresh, say, state } from "./state.js";
import { banners, header, isLive } from "./status.js";
import { access } from "./views/access.js";
import { alarms } from "./views/alarms.js";
import { ask } from "./views/ask.js";
import { building } from "./views/building.js";
import { log } from "./views/log.js";
import { notes } from "./views/notes.js";
import { airHandler } from "./views/points.js";
import { saving } from "./views/saving.js";
import { schedule } from "./views/schedule.js";
import { zone } from "./views/zone.js";

// `open(query)` gives a view: `render()`, and perhaps `load()`, which each poll awaits, a `title`, `pollMs()`
// and `close()`. One with a `tab` is in the navigation, and is kept with its drafts while another is shown.
const ROUTES = {
  "": { tab: "Building", open: building },
  notes: { tab: "Notes", open: notes, badge: (now) => now.waiting_facts, badgeMeans: "to approve" },
  ask: { tab: "Ask", open: ask },
  schedule: { tab: "Schedule", open: schedule },
  alarms: {
    tab: "Alarms", open: alarms, badge: (now) => now.unacknowledged_alarms, badgeMeans: "to acknowledge",
    tone: "urgent",
  },
  saving: { tab: "Saving", open: saving },
  log: { tab: "Log", open: log },
  access: { tab: "Access", open: access, role: "operator" },
  zone: { open: zone },
  "air-handler": { open: airHandler },
};
const kept = new Map();
let route, hasMoved;

async function navigate() {
  const key = location.hash.match(/^#key=(.*)/)?.[1];
  if (key !== undefined) history.replaceState(null, "", location.pathname);
  const [path, query] = location.hash.slice(2).split("?");
  hasMoved = Boolean(route);
  state.view?.close?.();
  route = ROUTES[Object.hasOwn(ROUTES, path) ? path : ""];
  state.view = kept.get(route) ?? route.open(new URLSearchParams(query));
  if (route.tab) kept.set(route, state.view);
  scrollTo(0, 0);
  draw();
  try {
    await (key ? signIn(key) : refresh());
  } catch (error) {
    await refresh(); // the printed link works once, and may be opened again by someone who is signed in
    say(state.me ? `${error.message} You are still signed in as ${state.me.name}.` : error.message, true);
  }
}

function navigation() {
  const tabs =
    Object.entries(ROUTES).filter(([, each]) => each.tab && (!each.role || each.role === state.me.role));
  const leave = () => signOut().then(() => location.reload());
  return h("div", { class: "tabs" },
    h("nav", { "aria-label": "Views" }, tabs.map(([path, each]) => {
      const number = each.badge?.(state.building);
      return h("a", { href: `#/${path}`, "aria-current": each === route && "page" }, each.tab,
        number > 0 && h("span", { class: `badge ${each.tone ?? ""}` }, number,
          h("span", { class: "unseen" }, ` ${each.badgeMeans}`)));
    })),
    h("div", { class: "who" }, h("span", null, `${state.me.name} · ${state.me.role}`),
      button("Sign out", leave)));
}

function content() {
  const { view, me, building: now, lost } = state;
  if (me === null) return signInForm();
  if (!now) return h("main", null, h("p", { role: "status" }, lost ? `${lost} Trying again.` : "Loading…"));
  const title = view.title ?? route.tab;
  return [
    header(),
    navigation(),
    banners(),
    h("main", { key: title, class: !isLive() && "stale" },
      h("h1", { tabindex: -1, focus: hasMoved, class: route.tab && "unseen" }, title),
      view.problem && h("p", { class: "banner warning", role: "alert" }, view.problem),
      view.problem ? null : view.isLoaded || !view.load ? view.render() : quiet("Loading…")),
  ];
}

function render() {
  const { building: now, message, view } = state;
  const warning =
    now && (isLive() ? now.unacknowledged_alarms && `(${now.unacknowledged_alarms})` : "Not live");
  document.title =
    [warning, now && (view.title ?? route.tab), now?.site?.name, "zonepilot"].filter(Boolean).join(" · ");
  const toast = (isError) =>
    message?.isError === isError &&
    h("div", { class: `toast ${isError ? "error" : ""}` }, h("p", null, message.text),
      button("Dismiss", dismiss));
  return [content(), h("div", { id: "message" }, h("div", { role: "status" }, toast(false)),
    h("div", { role: "alert" }, toast(true)))];
}

addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
mount(document.getElementById("page"), render, failed);
navigate();
