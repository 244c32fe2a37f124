// Each turn's best scores against the gate, the oldest on the left. A line ends each conversation.

import { link, svg } from "./dom.js";

const HEIGHT = 132, TOP = 10, BOTTOM = 10, LEFT = 30, RIGHT = 72;
const NARROWEST_TURN = 9;

const y = (score) => TOP + (1 - Math.max(score, 0)) * (HEIGHT - TOP - BOTTOM);

/** A turn has what surfaced at any of its moments, and what was held back at its first. */
const column = (moments, at) => ({ ...moments[0], moments, shown: moments.flatMap((each) => each.shown), isLast: at === 0 });

export function plot(conversations, current, width) {
  const room = Math.max(width - LEFT - RIGHT, NARROWEST_TURN);
  const turns = conversations.flatMap((each) => each.turns.map(column)).slice(0, Math.floor(room / NARROWEST_TURN)).reverse();
  const step = room / turns.length;
  const x = (at) => LEFT + at * step;
  const gate = turns.at(-1).gate;
  // The gate is drawn turn by turn, because a change of `eagerness` moves it.
  const gates = turns.map((turn, at) => (turn.gate == null ? "" : `M${x(at)} ${y(turn.gate)}h${step}`));
  const spoke = turns.filter((turn) => turn.shown.length).length;
  const label = `Scores of the last ${turns.length} turns. In ${spoke}, a fragment surfaced.`;
  const dots = (scores, at, kind, r) =>
    scores.map((score) => svg("circle", { class: kind, cx: x(at + 0.5), cy: y(score), r }));
  return svg("svg", { width, height: HEIGHT, role: "img", "aria-label": label },
    [0, 0.5, 1].map((score) => [
      svg("path", { class: "grid", d: `M${LEFT} ${y(score)}h${room}` }),
      svg("text", { x: LEFT - 8, y: y(score) + 4, "text-anchor": "end" }, String(score)),
    ]),
    turns.slice(0, -1).map((turn, at) => turn.isLast && svg("path", { class: "grid", d: `M${x(at + 1)} ${TOP}V${y(0)}` })),
    svg("path", { class: "gate", d: gates.join("") }),
    gate != null && svg("text", { class: "gate", x: LEFT + room + 8, y: y(gate) + 4 }, `gate ${gate}`),
    turns.map((turn, at) =>
      svg("g", { class: turn.moments.some((each) => each.id === current) && "current", onclick: () => location.assign(link("turns", turn.id)) },
        svg("title", {}, turn.prompt),
        svg("rect", { x: x(at + 0.5) - Math.min(step, 28) / 2, width: Math.min(step, 28), height: HEIGHT, rx: 4 }),
        dots(turn.held, at, "held", 2.5),
        dots(turn.shown, at, "shown", 4))));
}
