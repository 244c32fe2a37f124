// One moment: what had just happened, what surfaced, what was held back, and why.

import { call, latestOnly } from "./api.js";
import { button, capital, counted, fill, h, link, meter, time } from "./dom.js";
import { missed } from "./missed.js";
import { directed, inline, lines, literal, sentence } from "./text.js";
import { toast } from "./toast.js";

const HELD_IN_VIEW = 4;
const VERBS = { command: "run", read: "read", edit: "edit", task: "delegate", other: "call" };
const VERDICTS = {
  useful: "Likelier in conversations like this one",
  noise: "Hold it back in conversations like this one",
  mute: "Never surface it by itself",
};

export const detail = h("article", { class: "detail", "aria-label": "Moment" });
const ask = latestOnly();

let drawn = null;
let unfolded = false;

/** What recall answered, in a line. */
export function occasion(tag, attributes, { moment, prompt, calls }) {
  if (moment === "prompt") return directed(tag, attributes, prompt || "(no prompt)");
  return h(tag, attributes, {
    start: "The start of a context",
    task: ["Subagent: ", inline(prompt)],
    hold: ["Before: ", literal(calls.join("; "))],
    tools: literal(calls.join("; ")),
  }[moment]);
}

/** Show a moment, or nothing without an id. */
export async function showMoment(id) {
  const moment = await ask(id && "moment", id);
  if (id !== drawn) [unfolded, detail.scrollTop] = [false, 0];
  drawn = id;
  if (!moment) return fill(detail);
  const shown = moment.candidates.filter((each) => each.shown);
  const held = moment.candidates.filter((each) => !each.shown);
  const unfold = () => {
    unfolded = !unfolded;
    return showMoment(id);
  };
  const offer = button("A note should have come here…", () => {
    const form = missed(moment, () => form.replaceWith(offer));
    offer.replaceWith(form);
    form.querySelector("[type=search]").focus();
  }, { class: "offer" });
  const facts = [moment.harness, `turn ${id}`, `${Math.round(moment.milliseconds)} ms`, `${counted(moment.tokens, "token")} added`];
  fill(detail,
    moment.calls.length ? h("h1", {}, `${moment.moment === "hold" ? "Before" : "After"} ${moment.calls.length > 1 ? "tool calls" : "a tool call"}`) : occasion("h1", {}, moment),
    h("p", { class: "dim" }, time(moment.time), ` · ${facts.join(" · ")}`),
    moment.calls.map(toolCall),
    moment.outcome === "spoke" ? h("h2", {}, "Surfaced") : h("p", { class: "note" }, sentence(capital(moment.summary)), "."),
    moment.entries.map((entry) => h("div", { class: "candidate shown" }, h("strong", {}, literal(entry)), h("span", { class: "dim" }, "Store entry"))),
    shown.map((each) => candidate(each, moment)),
    moment.offers.length > 0 && offer,
    held.length > 0 && h("h2", {}, "Held back"),
    held.slice(0, unfolded ? undefined : HELD_IN_VIEW).map((each) => candidate(each, moment)),
    held.length > HELD_IN_VIEW &&
      button(unfolded ? "Show fewer" : `Show ${held.length - HELD_IN_VIEW} more`, unfold, { class: "quiet more", "data-key": "unfold" }),
    moment.cues.length > 0 && [h("h2", {}, "Cues"), h("dl", { class: "cues" }, moment.cues.map(cue))]);
}

const cue = ({ label, text }) => [h("dt", {}, capital(label)), directed("dd", {}, text)];

const toolCall = ({ kind, subject, output, failed }) =>
  h("pre", { class: "call" },
    h("span", { class: "dim" }, `${VERBS[kind]} `), literal(subject), failed && h("span", { class: "failed" }, " failed"),
    output && h("span", { class: `output ${failed ? "failed" : "dim"}` }, lines(output.trim())));

function candidate(each, moment) {
  const toggle = (verdict) => async () => {
    if (each.verdicts.includes(verdict)) await call("unmark", [each.address, verdict === "mute" ? null : moment.id]);
    else toast(await call("mark", { fragment: each.address, verdict, turn: moment.id }));
    if (drawn === moment.id) await showMoment(moment.id);
  };
  const buttons = Object.entries(VERDICTS).map(([verdict, effect]) => {
    const isSet = each.verdicts.includes(verdict);
    return button(capital(verdict), toggle(verdict),
      { title: isSet ? "Take this mark back" : effect, "data-key": `${verdict} ${each.address}`, "aria-pressed": String(isSet) });
  });
  const similarity = each.similarity == null ? "" : ` · similarity ${each.similarity.toFixed(2)}`;
  return h("div", { class: `candidate ${each.shown ? "shown" : ""}`, role: "group", "aria-label": each.address },
    h("div", {},
      h("a", { class: "title", href: link("fragments", each.address), "data-key": each.address }, inline(each.title)),
      h("p", { class: "dim small" }, literal(each.address), similarity)),
    h("span", { class: "score" }, meter(each.score, moment.gate), each.score.toFixed(2)),
    each.shown && (each.opening == null
      ? h("p", { class: "excerpt dim" }, h("em", {}, "Its file has changed since."))
      : directed("p", { class: "excerpt" }, each.opening)),
    h("p", { class: "small reason" }, sentence(capital(each.reason)), each.fired_on && [" on ", h("code", {}, literal(each.fired_on.trim()))]),
    h("span", { class: each.shown || each.verdicts.length ? "verdicts" : "verdicts shy" }, buttons));
}
