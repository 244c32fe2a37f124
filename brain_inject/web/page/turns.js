// The timeline: each conversation's turns, and the moments inside them. One moment is in moment.js.

import { watching } from "./api.js";
import { button, counted, empty, fill, h, link, row, select, time } from "./dom.js";
import { detail, occasion, showMoment } from "./moment.js";
import { plot } from "./plot.js";
import { inline, literal } from "./text.js";

const SILENCES = { silent: "Silent", cadence: "Passed over", late: "Too late" };

const element = h("div", { class: "view" });
const chart = h("div");
const tally = h("span", { class: "dim" });
const list = h("div", { class: "list", role: "group", "aria-label": "Turns" });
const legend = h("span", { class: "legend" },
  h("i", { class: "shown" }), "surfaced", h("i", { class: "held" }), "held back");
const figure = h("figure", { class: "plot" },
  h("figcaption", {}, h("strong", {}, "Scores against the gate"), tally, legend), chart);
const unfolded = new Set(); // the turns whose silent calls are listed, by their first moment

let conversations = []; // each has turns, the newest first, and a turn is a list of moments
let chosen = null; // until a moment is chosen, the view follows the newest
let busy = null; // but not away from one that somebody is about to mark
let drawn = null;

const allTurns = () => conversations.flatMap((each) => each.turns);
const isNotable = (moment, at) => at === 0 || moment.moment !== "tools" || moment.outcome === "spoke" || moment.outcome === "late" || moment.error || moment.muted;

/** The log may have been cleared of a moment since it was chosen. */
function current() {
  const logged = new Set(allTurns().flat().map((each) => each.id));
  const notable = allTurns().flatMap((turn) => turn.filter(isNotable)).map((each) => each.id);
  return [chosen, busy, Math.max(...notable)].find((id) => logged.has(id));
}

function drawPlot() {
  if (conversations.length && chart.clientWidth) fill(chart, plot(conversations, current(), chart.clientWidth));
}

function momentRow(moment, at) {
  const silence = SILENCES[moment.outcome] && `${SILENCES[moment.outcome]}${moment.muted ? ": a note was muted" : ""}`;
  const item = row(link("turns", moment.id),
    h("span", { class: "line" }, occasion("span", { class: "name" }, moment), time(moment.time)),
    moment.error && h("span", { class: "result error" }, inline(moment.error)),
    (at === 0 || moment.outcome !== "silent" || moment.muted) && h("span", { class: `result ${moment.outcome}` }, silence || moment.names.map((name, place) => [place > 0 && " · ", inline(name)])));
  item.classList.toggle("inner", at > 0);
  return item;
}

function drawList() {
  const id = current();
  const rows = (turn) => {
    const [first, hidden] = [turn[0].id, turn.length - turn.filter(isNotable).length];
    const toggle = () => {
      if (!unfolded.delete(first)) unfolded.add(first);
      drawList();
    };
    const label = `${unfolded.has(first) ? "Hide" : "Show"} ${counted(hidden, "silent moment")}`;
    return [
      turn.map((each, at) => (unfolded.has(first) || isNotable(each, at) || each.id === id) && momentRow(each, at)),
      hidden > 0 && button(label, toggle, { class: "quiet inner", "data-key": `unfold ${first}`, tabindex: !turn.some((each) => each.id === id) && -1 }),
    ];
  };
  fill(list, conversations.map(({ session, harness, turns }) =>
    h("section", { "aria-label": `Conversation ${session}` },
      h("h2", { class: "line" }, h("span", { title: session }, `${harness} · `, literal(session.slice(0, 8))), counted(turns.length, "turn")),
      turns.map(rows))));
  select(list, link("turns", id));
}

async function show() {
  drawPlot();
  drawList();
  if (current() !== drawn) await showMoment((drawn = current()));
}

async function draw(news) {
  conversations = news.conversations;
  busy = detail.matches(":hover, :focus-within, :has(.missed)") ? drawn : null;
  if (!conversations.length) {
    fill(element, empty("No turns yet",
      "Send a prompt to your agent in this project, and it appears here at once. If you have, this finds out why it did not:",
      "brain-inject doctor"));
  } else if (!list.isConnected) fill(element, figure, h("div", { class: "panes" }, list, detail));
  const spoke = allTurns().filter((turn) => turn.some((each) => each.outcome === "spoke")).length;
  fill(tally, `Recall spoke in ${spoke} of the last ${counted(allTurns().length, "turn")}`);
  await show();
}

new ResizeObserver(drawPlot).observe(chart);

export default {
  element,
  refresh: watching("turns", draw),
  async open(item) {
    chosen = Number(item) || null;
    busy = drawn = null;
    const showing = show();
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    await showing;
  },
};
