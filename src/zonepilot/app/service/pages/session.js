// Signing in and out. The key is kept in a cookie that scripts cannot read.

import { request } from "./api.js";
import { h } from "./dom.js";
import { field, quiet, submit } from "./parts.js";
import { dismiss, refresh, state } from "./state.js";

const draft = { key: "" };

/** With a key, or a whole link that has one. */
export async function signIn(text) {
  state.me = await request("POST", "/session", { body: { key: text.replace(/^.*#key=/, "").trim() } });
  draft.key = "";
  dismiss();
  await refresh();
}

export const signOut = () => request("DELETE", "/session");

export const signInForm = () =>
  h("main", { class: "narrow", key: "sign-in" },
    h("h1", null, "Sign in to zonepilot"),
    h("form", { class: "stack", onsubmit: () => signIn(draft.key) },
      field("Key", draft, "key", { type: "password", autocomplete: "current-password", focus: true }),
      submit("Sign in")),
    quiet("Paste your key, or open the link that the service printed when it first started."),
    quiet("For a new key, ask an operator, or run ", h("code", null, "zonepilot state key NAME"),
      " where the service runs."));
