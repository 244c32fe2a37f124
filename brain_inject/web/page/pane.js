// The pane beside the list of fragments, and the parts that its reader and its forms share.

import { button, chip, fill, h } from "./dom.js";
import { directed, inline, literal } from "./text.js";

const AUDIENCES = { team: "The team, in git", private: "Only you, in this project", everywhere: "Only you, in every project" };

export const NEW_NOTE = "new"; // a real address ends in a suffix
export const KEPT = "The other version is under Forgotten.";
export const pane = h("article", { class: "detail", "aria-label": "Fragment" });

/** Leave the pane's form or its note, and show the note at an address. */
export const finish = (address) => pane.dispatchEvent(new CustomEvent("finished", { detail: address }));

export const heading = ({ title, address, audience, date, tags = [] }, ...actions) =>
  h("div", { class: "heading" },
    h("div", {},
      directed("h1", {}, title),
      h("p", { class: "dim" }, address && literal(address), [audience, date].map((fact) => fact && ` · ${fact}`),
        tags.map((tag) => chip(["#", inline(tag)])))),
    h("span", { class: "actions" }, actions));

/** Keep the form's fields from changing while they are saved, or what is typed would be lost. */
export const locking = (save) => async () => {
  const fields = pane.querySelectorAll("input, textarea");
  for (const each of fields) each.readOnly = true;
  await save().finally(() => fields.forEach((each) => (each.readOnly = false)));
};

export function showForm(note, { cancel, save, verb = "Save" }, ...content) {
  fill(pane, h("div", { class: "form" },
    heading(note, button("Cancel", cancel), button(verb, locking(save), { id: "save", class: "primary" })),
    content));
}

export const labelled = (label, control, hint) =>
  h("label", {}, h("span", {}, h("strong", {}, label), hint && h("span", { class: "dim small" }, ` ${hint}`)), control);

export const choice = (options, chosen) =>
  h("select", {}, Object.entries(options).map(([value, name]) => h("option", { value, selected: value === chosen }, name)));

export const audienceChoice = (chosen) => choice(AUDIENCES, chosen);
