// The review queue, the neurons and their events.

import { call, watching } from "./api.js";
import { button, capital, chip, counted, empty, fill, h, meter, time, toast } from "./dom.js";

const LINES = { "+": "added", "-": "removed" };

const element = h("div", { class: "view sheet" });
const queue = h("section", { "aria-label": "Review queue", tabindex: -1 });
const neurons = h("section", { "aria-label": "Neurons" });
const log = h("section", { "aria-label": "Events" });
const refresh = watching("learning", draw);

let queued;

function change(each) {
  const decide = (verb) => async () => {
    await call(verb, each.id);
    toast(`${capital(verb)}ed ${each.path || each.old_path}`);
    await refresh();
    queue.focus({ preventScroll: true });
  };
  const lines = each.diff.trimEnd().split("\n");
  const body = lines.slice(lines.findIndex((line) => line.startsWith("@@")) + 1);
  return h("li", { class: "card", "aria-label": each.title },
    h("div", { class: "heading" },
      h("div", {},
        h("strong", {}, each.title), chip(each.kind, each.kind === "new" ? "good" : "warning"),
        h("p", { class: "dim small" }, each.path || each.old_path, each.kept && " · your edited file stays")),
      h("span", { class: "actions" },
        button("Reject", decide("reject"), { "data-key": `reject ${each.id}` }),
        button("Accept", decide("accept"), { "data-key": `accept ${each.id}`, class: "primary" }))),
    each.why && h("p", { class: "small" }, each.why),
    h("pre", { class: "diff" }, each.kind === "new"
      ? h("span", {}, each.text)
      : body.map((line) => h("span", { class: LINES[line[0]] }, line))));
}

const neuron = (each) =>
  h("li", { class: "card" },
    h("strong", {}, each.name), each.paused && chip("paused", "warning"),
    h("p", { class: "small" }, each.instructions),
    h("p", { class: "dim small line" },
      `${counted(each.lessons, "lesson")} · ${each.pending} pending`,
      h("span", { class: "score", title: "Activation" }, meter(each.activation), each.activation.toFixed(2))));

const event = (each) =>
  h("li", {}, time(each.at),
    h("div", {},
      h("code", { class: /fail|error/.test(each.type) && "failed" }, each.type),
      h("span", { class: "dim" }, ` ${each.neuron.replace("__internal_", "")}`),
      h("p", {}, each.text)));

function draw({ brain, events, waiting }) {
  if (!brain.neurons.length && !events.length && !waiting.length) {
    return fill(element, empty("Nothing has been learned yet",
      "Learning reads past conversations and proposes fragments. Its neurons, events and proposals appear here.",
      "brain-inject learn"));
  }
  if (!queue.isConnected) fill(element, h("div", { class: "learning" }, h("div", {}, queue, neurons), log));
  const section = (title, items, make, none) => [
    h("h2", {}, title, chip(items.length)),
    items.length ? h("ul", {}, items.map(make)) : h("p", { class: "dim" }, none),
  ];
  if (JSON.stringify(waiting) !== queued) { // a new event must not scroll a diff back to its top
    queued = JSON.stringify(waiting);
    fill(queue, section("To review", waiting, change, "Nothing is waiting for you."));
  }
  fill(neurons, section("Neurons", brain.neurons, neuron, "They appear after the first batch."));
  fill(log, section("Events", events, event, "They appear here while brain-inject learn runs."));
}

export default { element, refresh };
