// Keys for people and programs, and links for occupants. A secret is shown once, until this view is left.

import { get } from "../api.js";
import { h } from "../dom.js";
import { capital, count } from "../format.js";
import {
  aliasesOf, button, confirmed, field, quiet, row, section, submit, table, zoneLink,
} from "../parts.js";
import { signIn } from "../session.js";
import { change, say, state } from "../state.js";
import { daysLeft } from "../status.js";
import { zonePicker } from "./zone_picker.js";

const ROLES = [["operator", "Operator"], ["viewer", "Viewer"]];

async function revoke(key) {
  const warning = key.id === state.me.id
    ? "It is the key that you are using, so you will be signed out."
    : "That cannot be undone.";
  if (await confirmed(`Revoke the key of ${key.name}? ${warning}`, "Revoke")) {
    await change("DELETE", `/keys/${key.id}`);
  }
}

const revoking = (key) =>
  button("Revoke", () => revoke(key), { "aria-label": `Revoke the key of ${key.name}` });

function newKey({ name, key, link }) {
  const secret = (label, value) =>
    field(label, { value }, "value", { readonly: true, onfocus: (event) => event.target.select() });
  const copy = () => navigator.clipboard.writeText(key).then(() => say("Copied."),
    () => say("Select the key, and copy it.", true));
  return h("div", { class: "panel stack", key, tabindex: -1, focus: true },
    h("p", null, h("strong", null, `The key of ${name} is shown only now.`),
      " Keep it in a password manager."),
    secret("New key", key),
    secret("Link that signs in with it", link),
    row(
      navigator.clipboard && button("Copy the key", copy),
      state.me.expires && button("Use it in this browser", () => signIn(key))));
}

const poster = ({ name, link, qr }) =>
  h("li", { key: link },
    h("h3", null, name),
    quiet(aliasesOf(name)),
    h("img", { src: qr, alt: `QR code for ${name}` }),
    h("p", null, "Too warm or too cold? Scan to say so."),
    h("a", { href: link, target: "_blank" }, link));

export function access() {
  const [person, wanted] = [{ name: "", role: "operator" }, { zones: [] }];
  const picker = zonePicker(wanted);
  let keys, made;
  let links = [];

  async function makeKey() {
    made = await change("POST", "/keys", person);
    person.name = "";
  }

  async function makeLinks() {
    const zones = wanted.zones.length ? wanted.zones : state.building.zones.map((each) => each.name);
    links = [...(await change("POST", "/links", { zones })), ...links];
    say(`Made ${count(zones.length, "link")}.`);
  }

  const isLocal = () => /^(localhost|127\.|\[::1\])/.test(new URL(links[0].link).hostname);
  const render = () => [
    section("Keys", null,
      table({
        Name: (key) => key.name + (key.id === state.me.id ? " (you)" : ""),
        Role: (key) => capital(key.role),
        Ends: (key) => (key.expires ? `In ${daysLeft(key)}` : "When revoked"),
        Change: revoking,
      }, keys.filter((key) => !key.zone)),
      quiet("One for each person or program, as the log goes by names. A viewer can only look and export."),
      h("form", { class: "row", onsubmit: makeKey },
        field("Name", person, "name", { maxlength: 60, autocomplete: "off" }),
        field("Role", person, "role", { as: "select", options: ROLES }),
        submit("Make a key")),
      made && newKey(made)),
    section("Occupants' links", null,
      quiet("A link lets one zone's occupants vote and comment by phone. Earlier links work until revoked."),
      h("form", { class: "stack", onsubmit: makeLinks }, picker(), row(submit("Make links"))),
      links.length > 0 && h("div", { class: "panel stack printed" },
        row(h("strong", null, "These are shown only now."), button("Print", () => print())),
        isLocal() && h("p", { class: "banner warning" },
          "A phone cannot reach this address. Set service.url in the site file, and make the links again."),
        h("ul", { class: "posters" }, links.map(poster))),
      table({ Zone: (key) => zoneLink(key.zone), Link: (key) => `No. ${key.id}`, Change: revoking },
        keys.filter((key) => key.zone), "No link is in use.")),
  ];
  return { load: async () => (keys = await get("/keys")), render, close: () => ([made, links] = [null, []]) };
}
