// "A note should have come here": choose the note, and one of the triggers that fit the moment.

import { latestOnly } from "./api.js";
import { afterPause, button, fill, h } from "./dom.js";
import { field, inline, literal } from "./text.js";
import { proposeTrigger, triggerLine } from "./triggers.js";

const NOTES_IN_VIEW = 6;

export function missed({ offers, candidates }, close) {
  const ask = latestOnly();
  const notes = h("ul", { class: "choices" });
  const input = field("input", { type: "search", placeholder: "Search for the note", "aria-label": "Which note", oninput: afterPause(search) });
  const radios = offers.map((_, at) => h("input", { type: "radio", name: "offer", checked: at === 0 }));

  async function search() {
    const query = input.value.trim();
    const found = (await ask(query && "search", query)) ?? candidates.filter((each) => !each.shown);
    const propose = (address) => () => proposeTrigger(address, ...offers[radios.findIndex((each) => each.checked)]);
    fill(notes, found.slice(0, NOTES_IN_VIEW).map(({ address, title }) =>
      h("li", { class: "line", "aria-label": address },
        h("span", {}, inline(title), " ", h("span", { class: "dim small" }, literal(address))),
        button("This note", propose(address)))));
  }

  search();
  return h("section", { class: "card missed", "aria-label": "A note should have come here" },
    h("div", { class: "line" }, h("strong", {}, "Which trigger should bring it?"), button("Close", close, { class: "quiet" })),
    offers.map(([key, text], at) =>
      h("label", { class: "flag" }, radios[at], triggerLine(key, text))),
    h("strong", {}, "Which note?"), input, notes,
    h("p", { class: "dim small" }, "Next you see where else the trigger would have fired, and can reword it before you save."));
}
