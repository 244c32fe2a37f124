// The review queue, the neurons and their events.

import { call, watching } from "./api.js";
import { button, chip, counted, empty, fill, h, meter, time } from "./dom.js";
import { diff, directed, inline, lines, literal, sentence } from "./text.js";

const element = h("div", { class: "view sheet" });
const queue = h("section", { "aria-label": "Review queue" });
const neurons = h("section", { "aria-label": "Neurons" });
const log = h("section", { "aria-label": "Events" });
const refresh = watching("learning", draw);
const seen = []; // the changes' ids. A card keeps its place, so no other slides under the pointer.

let queued;

const oldNote = (change) => [change.old_title && ["“", inline(change.old_title), "”, "], literal(change.old_path)];

function proposal(change) {
  if (change.kind === "withdrawn") return ["Accept to forget ", oldNote(change), ", which the lessons no longer support."];
  if (change.kind !== "superseded") return null;
  return change.kept
    ? ["It is written beside ", literal(change.kept), ", which you have edited and which stays."]
    : ["It takes the place of ", oldNote(change), ", which is then forgotten."];
}

function result(change) {
  const { kind, accepted } = change;
  const written = literal(change.path);
  if (kind === "contradiction") return accepted ? [change.mutes ? "Muted " : "Forgot ", oldNote(change)] : ["Forgot ", written];
  if (!accepted) return "No file was changed";
  if (kind === "withdrawn") return ["Forgot ", oldNote(change)];
  return ["Wrote ", written, kind === "superseded" && change.old_path && [" in place of ", oldNote(change)]];
}

function card(change) {
  const send = (name, argument) => async () => {
    await call(name, argument);
    await refresh();
    queue.querySelector(`[data-key="${change.id}"]`)?.focus({ preventScroll: true });
  };
  const isDecided = "accepted" in change;
  const said = isDecided ? [result(change), ". ", button("Undo", send("undecide", change.id), { "data-key": `undo ${change.id}` })] : proposal(change);
  return h("li", { class: isDecided ? "card decided" : "card", "aria-label": change.title, "data-key": change.id, tabindex: -1 },
    h("div", { class: "heading" },
      h("div", {},
        h("strong", {}, inline(change.title)), chip(change.kind, change.kind === "new" ? "good" : "warning"),
        h("p", { class: "dim small" }, literal(change.path || change.old_path))),
      h("span", { class: "actions" }, isDecided
        ? h("strong", {}, !change.accepted ? "Rejected" : change.kind === "withdrawn" ? "Forgotten" : "Accepted")
        : [button("Reject", send("decide", [change.id, false]), { "data-key": `reject ${change.id}` }),
          button("Accept", send("decide", [change.id, true]), { "data-key": `accept ${change.id}`, class: "primary" })])),
    said && h("p", { class: "small", role: isDecided && "status" }, said),
    !isDecided && [
      change.why && h("p", { class: "small" }, sentence(change.why)),
      change.kind === "new" ? h("pre", { class: "source" }, lines(change.text.trimEnd())) : diff(change.diff),
    ]);
}

const neuron = (each) =>
  h("li", { class: "card" },
    h("strong", {}, inline(each.name)), each.paused && chip("paused", "warning"),
    directed("p", { class: "small" }, each.instructions),
    h("p", { class: "dim small line" },
      `${counted(each.lessons, "lesson")} · ${each.pending} pending`,
      h("span", { class: "score", title: "Activation" }, meter(each.activation), each.activation.toFixed(2))));

const event = (each) =>
  h("li", {}, time(each.at),
    h("div", {},
      h("code", { class: /fail|error/.test(each.type) && "failed" }, each.type),
      h("span", { class: "dim" }, ` ${each.neuron.replace("__internal_", "")}`),
      directed("p", {}, each.text)));

function draw({ brain, events, changes }) {
  if (!brain.neurons.length && !events.length && !changes.length) {
    return fill(element, empty("Nothing has been learned yet",
      "Learning reads past conversations and writes new notes from them. With --review, each waits here until you accept it.",
      "brain-inject learn"));
  }
  if (!queue.isConnected) fill(element, h("div", { class: "learning" }, h("div", {}, queue, neurons), log));
  const section = (title, items, make, none, count = items.length) => [
    h("h2", {}, title, chip(count)),
    items.length ? h("ul", {}, items.map(make)) : h("p", { class: "dim" }, none),
  ];
  seen.push(...changes.map((each) => each.id).filter((id) => !seen.includes(id)));
  changes.sort((one, other) => seen.indexOf(one.id) - seen.indexOf(other.id));
  if (JSON.stringify(changes) !== queued) { // a new event must not scroll a diff back to its top
    queued = JSON.stringify(changes);
    const waiting = changes.filter((each) => !("accepted" in each)).length;
    fill(queue, section("To review", changes, card, "Nothing is waiting for you.", waiting));
  }
  fill(neurons, section("Neurons", brain.neurons, neuron, "They appear after the first batch."));
  fill(log, section("Events", events, event, "They appear here while brain-inject learn runs."));
}

export default { element, refresh };
