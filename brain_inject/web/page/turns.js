// The timeline: what surfaced in each turn, and why.

import { call, latestOnly } from "./api.js";
import { button, capital, counted, empty, fill, h, link, meter, row, select, sentence, time, toast } from "./dom.js";
import { plot } from "./plot.js";

const HELD_IN_VIEW = 4;
const SILENCES = { silent: "Silent", cadence: "Passed over", late: "Too late" };
const VERDICTS = {
  useful: "Likelier in conversations like this one",
  noise: "Hold it back in conversations like this one",
  mute: "Never surface it by itself",
};

const element = h("div", { class: "view" });
const chart = h("div");
const tally = h("span", { class: "dim" });
const list = h("div", { class: "list", role: "group", "aria-label": "Turns" });
const detail = h("article", { class: "detail", "aria-label": "Turn" });
const legend = h("span", { class: "legend" },
  h("i", { class: "shown" }), "surfaced", h("i", { class: "held" }), "held back");
const figure = h("figure", { class: "plot" },
  h("figcaption", {}, h("strong", {}, "Scores against the gate"), tally, legend), chart);
const ask = latestOnly();

let turns = null;
let chosen = null; // until a turn is chosen, the view follows the newest
let busy = null; // but not away from one that somebody is about to mark
let drawn = null;
let unfolded = false;

const current = () => chosen ?? busy ?? turns?.[0]?.id;

function drawPlot() {
  if (turns?.length && chart.clientWidth) fill(chart, plot(turns, current(), chart.clientWidth));
}

async function refresh() {
  const news = await call("turns", turns && (turns[0]?.id ?? 0));
  if (!news) return;
  turns = news;
  if (!turns.length) {
    return fill(element, empty("No turns yet",
      "Send a prompt to your agent in this project, and it appears here at once. If you have, this finds out why it did not:",
      "brain-inject doctor"));
  }
  if (!list.isConnected) fill(element, figure, h("div", { class: "panes" }, list, detail));
  const spoke = turns.filter((turn) => turn.outcome === "spoke").length;
  fill(tally, `Recall spoke in ${spoke} of the last ${counted(turns.length, "turn")}`);
  fill(list, turns.map((turn) =>
    row(link("turns", turn.id),
      h("span", { class: "line" }, h("span", { class: "name" }, turn.prompt || "(no prompt)"), time(turn.time)),
      h("span", { class: `result ${turn.outcome}` }, SILENCES[turn.outcome] ?? turn.names.join(" · ")))));
  busy = detail.matches(":hover, :focus-within") ? drawn : null;
  show();
}

async function show() {
  drawPlot();
  select(list, link("turns", current()));
  if (current() && current() !== drawn) {
    unfolded = false;
    await drawTurn(current());
    detail.scrollTop = 0;
  }
}

async function drawTurn(id) {
  const turn = await ask("turn", id);
  drawn = id;
  const shown = turn.candidates.filter((each) => each.shown);
  const held = turn.candidates.filter((each) => !each.shown);
  const hidden = unfolded ? 0 : held.length - HELD_IN_VIEW;
  const unfold = () => {
    unfolded = !unfolded;
    return drawTurn(id);
  };
  const facts = [turn.harness, `turn ${turn.id}`, `${Math.round(turn.milliseconds)} ms`, `${counted(turn.tokens, "token")} added`];
  fill(detail,
    h("h1", { class: "prompt" }, turn.prompt || "(no prompt)"),
    h("p", { class: "dim" }, time(turn.time), ` · ${facts.join(" · ")}`),
    turn.outcome === "spoke" ? h("h2", {}, "Surfaced") : h("p", { class: "note" }, sentence(capital(turn.summary)), "."),
    turn.entries.map((entry) => h("div", { class: "candidate shown" }, h("strong", {}, entry), h("span", { class: "dim" }, "Store entry"))),
    shown.map((each) => candidate(each, turn)),
    held.length > 0 && h("h2", {}, "Held back"),
    held.slice(0, unfolded ? undefined : HELD_IN_VIEW).map((each) => candidate(each, turn)),
    held.length > HELD_IN_VIEW &&
      button(unfolded ? "Show fewer" : `Show ${hidden} more`, unfold, { class: "quiet more", "data-key": "unfold" }),
    turn.cues.length > 0 && [h("h2", {}, "Cues"), h("dl", { class: "cues" }, turn.cues.map(cue))]);
}

const cue = ({ label, text }) => [h("dt", {}, capital(label)), h("dd", {}, text)];

function candidate(each, turn) {
  const mark = (verdict) => async () => {
    toast(await call("mark", { fragment: each.address, verdict, turn: turn.id }));
    if (drawn === turn.id) await drawTurn(turn.id);
  };
  const buttons = Object.entries(VERDICTS).map(([verdict, title]) =>
    button(capital(verdict), mark(verdict),
      { title, "data-key": `${verdict} ${each.address}`, "aria-pressed": String(each.verdicts.includes(verdict)) }));
  const similarity = each.similarity == null ? "" : ` · similarity ${each.similarity.toFixed(2)}`;
  return h("div", { class: `candidate ${each.shown ? "shown" : ""}`, role: "group", "aria-label": each.address },
    h("div", {},
      h("a", { class: "title", href: link("fragments", each.address), "data-key": each.address }, each.title),
      h("p", { class: "dim small" }, each.address, similarity)),
    h("span", { class: "score" }, meter(each.score, turn.gate), each.score.toFixed(2)),
    each.shown && h("p", { class: "excerpt" }, each.opening ?? h("em", { class: "dim" }, "Its file has changed since.")),
    h("p", { class: "small reason" }, sentence(capital(each.reason))),
    h("span", { class: each.shown || each.marked ? "verdicts" : "verdicts shy" },
      each.marked && button("Clear", mark("clear"), { class: "quiet", title: "Take back all feedback on this fragment" }),
      buttons));
}

new ResizeObserver(drawPlot).observe(chart);

export default {
  element,
  refresh,
  async open(item) {
    chosen = Number(item) || null;
    busy = drawn = null;
    const showing = show();
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    await showing;
  },
};
