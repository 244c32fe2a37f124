// The form for a note's triggers and audience, with the past moments at which they would have fired.

import { call, latestOnly } from "./api.js";
import { afterPause, capital, chip, counted, fill, h, link } from "./dom.js";
import { triggerDrafts } from "./drafts.js";
import { audienceChoice, choice, finish, labelled, showForm } from "./pane.js";
import { cause, field, inline, literal, sentence } from "./text.js";
import { toast } from "./toast.js";

const LISTS = {
  when: "what someone might say",
  commands: "their first words",
  paths: "patterns, as in .gitignore",
  errors: "pieces of their messages",
};
const FLAGS = { always: "Always: show it at the start of every context", hold: "Hold: stop its commands once, with it as the reason" };
const KINDS = { "": "None", rule: "Rule", pitfall: "Pitfall", decision: "Decision", reference: "Reference", status: "Status" };
const FIRINGS_IN_VIEW = 5;

export const triggerValue = (key, text) => h("code", {}, (key === "when" ? inline : literal)(text));
export const triggerLine = (key, text) => h("span", {}, h("span", { class: "dim" }, `${key}: `), triggerValue(key, text));

/** `chosen` is set only if the person has picked another audience, since the note's own may change. */
const draftOf = ({ title, address, audience, file, triggers }) =>
  triggerDrafts.get(address) ?? { title, address, audience, name: audience ? file : address, before: triggers, after: triggers, chosen: null };

/** Open a note's form with one more trigger in it, for the person to try out and save. */
export async function proposeTrigger(address, key, text) {
  const draft = draftOf(await call("fragment", address));
  const list = [...new Set([...(draft.after[key] ?? []), text])];
  triggerDrafts.set(address, { ...draft, after: { ...draft.after, [key]: list } });
  location.assign(link("fragments", address));
}

/** Edit a note's triggers, or else go on with the draft of one whose file is gone. */
export function editTriggers(note) {
  const draft = draftOf(note);
  const { name, before, after } = draft;
  const audience = note.audience && audienceChoice(draft.chosen ?? note.audience);
  const chosen = () => (audience && audience.value !== note.audience ? audience.value : null);
  const kind = choice(KINDS, after.kind ?? "");
  const lists = Object.keys(LISTS).map((key) => [key, field("textarea", { rows: 3 }, (after[key] ?? []).join("\n"))]);
  const flags = Object.keys(audience ? FLAGS : {}).map((key) => [key, h("input", { type: "checkbox", checked: after[key] })]);
  const past = h("section", { "aria-label": "Past moments" }, h("p", { class: "dim" }, "Reading past conversations…"));
  const ask = latestOnly();
  const typed = () => ({
    ...after,
    kind: kind.value,
    ...Object.fromEntries(lists.map(([key, area]) => [key, area.value.split("\n").filter((line) => line.trim())])),
    ...Object.fromEntries(flags.map(([key, box]) => [key, box.checked])),
  });

  async function tryOut() {
    past.ariaBusy = true;
    fill(past, await ask("try_triggers", typed()).then(history,
      (error) => h("p", { class: "note failed" }, cause(error))));
    past.ariaBusy = false;
  }

  function leave(address) {
    triggerDrafts.delete(note.address);
    if (past.isConnected) finish(address);
  }

  async function save() {
    if (!triggerDrafts.get(note.address)) return leave(note.address);
    const address = await call("save_triggers", { name, before, after: typed(), audience: chosen() });
    toast(address === note.address ? `Saved ${address}.` : `Saved ${note.address} as ${address}.`);
    leave(address);
  }

  const cancel = () => (!triggerDrafts.get(note.address) || confirm("Discard your changes?")) && leave(note.address);
  showForm(note, { cancel, save },
    h("div", { class: "pair" }, labelled("Kind", kind), audience && labelled("Audience", audience),
      lists.map(([key, area]) => labelled(capital(key), area, `${LISTS[key]}, one to a line`))),
    flags.map(([key, box]) => h("label", { class: "flag" }, box, FLAGS[key])),
    !audience && h("p", { class: "dim small" }, "A collection's file is never changed, so its triggers are kept beside it, for you alone."),
    note.generated && h("p", { class: "dim small" }, sentence("Saving counts as an edit, so `import` and `learn` will leave this file as it is.")),
    past);
  const tryOutSoon = afterPause(tryOut);
  past.parentElement.oninput = () => {
    triggerDrafts.set(note.address, { ...draft, after: typed(), chosen: chosen() });
    tryOutSoon();
  };
  tryOut();
  return kind;
}

function history({ turns, conversations, triggers }) {
  const firing = (each) => h("li", {}, h("time", {}, each.date), inline(each.at));
  const trigger = (each) => h("div", { class: "card" },
    h("p", { class: "line" },
      triggerLine(each.key, each.value),
      chip(`${counted(each.count, "turn")}${each.too_often ? ", too many to tell much" : ""}`, each.too_often ? "warning" : each.count ? "good" : "")),
    h("ul", { class: "firings" }, each.firings.slice(0, FIRINGS_IN_VIEW).map(firing)),
    each.count > FIRINGS_IN_VIEW && h("details", {},
      h("summary", {}, `${each.firings.length - FIRINGS_IN_VIEW} earlier ones`),
      h("ul", { class: "firings" }, each.firings.slice(FIRINGS_IN_VIEW).map(firing))));
  return [
    h("h2", {}, "Where they would have fired"),
    h("p", { class: "dim small" }, triggers.length
      ? `In ${counted(turns, "turn")} of ${counted(conversations, "conversation")}, before the gate has its say.`
      : "Type a trigger to see."),
    triggers.map(trigger),
  ];
}
