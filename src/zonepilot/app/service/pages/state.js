// What the operator's page knows, and how it keeps that fresh.

import { Refusal, get, request } from "./api.js";
import { draw } from "./dom.js";
import { useUnits } from "./format.js";

const [POLL_MS, LARGE_POLL_MS, HIDDEN_POLL_MS, LARGE_SITE, MESSAGE_MS] = [2000, 5000, 30_000, 100, 10_000];

/** `me` is the key in use: null when signed out, undefined until known. `lost` is why a poll failed. */
export const state = { me: undefined, building: null, lost: "", view: null, message: null };
export const isOperator = () => state.me?.role === "operator";
let timer;
let latest = Promise.resolve();

/** One at a time, so that an old answer never replaces a newer one. */
export function refresh() {
  latest = latest.then(poll).catch(reportError);
  return latest;
}

async function poll() {
  clearTimeout(timer);
  if (state.me === null) return;
  try {
    state.me ??= await get("/session");
    state.building = await get("/building");
    state.lost = "";
    if (state.building.site) useUnits(state.building.site.units);
    await load(state.view);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.status === 401) signedOut(state.me && "Your key no longer works. Sign in again.");
    else state.lost = error.message;
  } finally {
    const usualMs = state.building?.zones.length > LARGE_SITE ? LARGE_POLL_MS : POLL_MS;
    timer = setTimeout(refresh, document.hidden ? HIDDEN_POLL_MS : state.view.pollMs?.() || usualMs);
    draw();
  }
}

async function load(view) {
  try {
    await view.load?.();
    Object.assign(view, { isLoaded: true, problem: "" });
  } catch (error) {
    if (!error.status || error.status === 401) throw error;
    view.problem = error.message;
  }
}

export function signedOut(why) {
  Object.assign(state, { me: null, building: null, lost: "", message: null });
  state.view.close?.();
  if (why) say(why, true);
}

/** An error stays until it is dismissed or replaced. */
export function say(text, isError = false) {
  const message = (state.message = { text, isError });
  if (!isError) setTimeout(() => state.message === message && dismiss(), MESSAGE_MS);
  draw();
}

export function dismiss() {
  state.message = null;
  draw();
}

export function failed(error) {
  if (!(error instanceof Refusal)) reportError(error);
  if (error.status === 401) signedOut();
  say(error.message, true);
}

/** Done or refused, the page then shows how things stand. */
export async function change(method, path, body, query) {
  dismiss();
  try {
    const answer = await request(method, path, { body, query });
    await refresh();
    if (answer.message) say(answer.message);
    return answer;
  } catch (error) {
    if (error.status) await refresh();
    throw error;
  }
}
