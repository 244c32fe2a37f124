// The store's graph: a list of entities, and a drawing of the part around one.

import { watching } from "./api.js";
import { counted, empty, fill, h, link, row, select, svg } from "./dom.js";
import { layout } from "./layout.js";
import { directed, direction, field, inline, value } from "./text.js";

const MOST_DRAWN = 24, MOST_LISTED = 300, LABEL_CHARS = 26;
const WIDTH = 900, HEIGHT = 480, RADIUS = 7, BEND = 36, STAGGER = 20;

const element = h("div", { class: "view" });
const list = h("div", { class: "list", role: "group", "aria-label": "Entities" });
const detail = h("article", { class: "detail", "aria-label": "Graph" });
const input = field("input", { type: "search", placeholder: "Filter by name", "aria-label": "Filter", oninput: drawList });

let graph = { links: [], notes: [] };
let near = new Map(); // each entity's neighbours, the best connected entity first
let centre = "";

const short = (text) => (text.length > LABEL_CHARS ? `${text.slice(0, LABEL_CHARS - 1)}…` : text);
const entity = (name) => h("a", { href: link("graph", name) }, inline(name));
const label = (attributes, text) => svg("text", { ...attributes, direction: direction(text) }, short(text));
/** As the store folds names, so that `billing api` finds `Billing-API`. */
const folded = (name) => name.normalize("NFKC").toLowerCase().replace(/[\s_-]+/g, " ").trim();

function draw(answer) {
  graph = answer;
  const names = [...graph.links.flatMap(([from, , to]) => [from, to]), ...graph.notes.map(([name]) => name)];
  const found = new Map(names.map((name) => [name, []]));
  for (const [from, , to] of graph.links) {
    found.get(from).push(to);
    if (to !== from) found.get(to).push(from);
  }
  near = new Map([...found].sort((one, other) => other[1].length - one[1].length));
  if (!near.size) {
    return fill(element, empty("The graph is empty", "Relationships between people, services and anything else are drawn here.",
      `brain-inject store write graph api-db '{"from": "API", "type": "reads", "to": "Postgres"}'`));
  }
  if (!list.isConnected) {
    fill(element, h("div", { class: "panes" }, h("div", { class: "side" }, h("search", {}, input), list), detail));
  }
  drawList();
  drawDetail();
}

function drawList() {
  const words = folded(input.value).split(" ");
  const matches = [...near].filter(([name]) => words.every((word) => folded(name).includes(word)));
  fill(list, matches.slice(0, MOST_LISTED).map(([name, others]) =>
    row(link("graph", name),
      h("span", { class: "line" }, directed("span", { class: "name" }, name), h("span", { class: "dim small" }, others.length)))));
  select(list, link("graph", centre));
}

/** The entities nearest to the centre; without one, those around the best connected. */
function inView() {
  const reached = new Set();
  for (const start of near.has(centre) ? [centre] : near.keys()) {
    reached.add(start);
    for (const name of reached) for (const other of near.get(name)) if (reached.size < MOST_DRAWN) reached.add(other);
    if (reached.size >= MOST_DRAWN) break;
  }
  return reached;
}

function drawDetail() {
  const names = inView();
  const links = graph.links.filter(([from, , to]) => names.has(from) && names.has(to));
  const chosen = near.has(centre);
  const spelt = chosen ? graph.links.filter(([from, , to]) => from === centre || to === centre) : links;
  const extent = `${names.size} of ${near.size}${graph.complete ? "" : " or more"} entities drawn`;
  fill(detail,
    directed("h1", {}, chosen ? centre : "Graph"),
    h("p", { class: "dim" }, `${counted(spelt.length, "relationship")} · ${extent}`),
    graph.notes.filter(([name]) => name === centre).map(([, given]) => h("div", { class: "note" }, value(given))),
    drawing([...names], links),
    h("ul", { class: "relations" }, spelt.map(([from, type, to, more]) =>
      h("li", {}, entity(from), " ", h("span", { class: "dim type" }, inline(type)), " ", entity(to),
        Object.keys(more).length > 0 && h("div", { class: "small" }, value(more))))));
  const frame = detail.querySelector(".drawing"); // which scrolls on a narrow screen
  const share = (detail.querySelector(".current circle")?.cx.baseVal.value ?? WIDTH / 2) / WIDTH;
  frame.scrollLeft = share * frame.scrollWidth - frame.clientWidth / 2;
}

/**
 * Give the middle of one of several curves between two places. The curves fan out sideways, and
 * their middles are staggered downwards, so that no label covers another at any slope.
 */
function middle(a, b, offset) {
  const length = Math.hypot(b.x - a.x, b.y - a.y) * (Math.sign(b.y - a.y) || Math.sign(b.x - a.x));
  const [x, y] = [(b.x - a.x) / length, (b.y - a.y) / length];
  const side = x < 0 ? -BEND : BEND;
  return { x: (a.x + b.x) / 2 + offset * (STAGGER * x - side * y), y: (a.y + b.y) / 2 + offset * (STAGGER * y + side * x) };
}

function drawing(names, links) {
  const places = layout(names, links.map(([from, , to]) => [from, to]), WIDTH, HEIGHT);
  const edge = (one) => {
    const [from, type, to] = one;
    const [a, b] = [places.get(from), places.get(to)];
    const parallel = links.filter(([start, , end]) => (start === from && end === to) || (start === to && end === from));
    const { x, y } = middle(a, b, parallel.indexOf(one) - (parallel.length - 1) / 2);
    const pull = { x: 2 * x - (a.x + b.x) / 2, y: 2 * y - (a.y + b.y) / 2 };
    const gap = (RADIUS + 4) / Math.hypot(b.x - pull.x, b.y - pull.y);
    const d = `M${a.x} ${a.y}Q${pull.x} ${pull.y} ${b.x + gap * (pull.x - b.x)} ${b.y + gap * (pull.y - b.y)}`;
    const lit = from === centre || to === centre;
    return [
      svg("path", { class: lit ? "edge current" : "edge", d, "marker-end": "url(#arrow)" }),
      (lit || links.length <= MOST_DRAWN) && label({ class: "type", x, y: y + 4 }, type),
    ];
  };
  const edges = links.filter(([from, , to]) => from !== to).map(edge);
  // A name goes on the side of its node from which fewer lines leave.
  const lean = (name, y) => near.get(name).reduce((sum, other) => sum + Math.sign((places.get(other)?.y ?? y) - y), 0);
  const node = ([name, { x, y }]) =>
    svg("g", { class: name === centre ? "node current" : "node", onclick: () => location.assign(link("graph", name)) },
      svg("circle", { cx: x, cy: y, r: RADIUS }),
      label({ x, y: lean(name, y) < 0 ? y + 24 : y - 14 }, name));
  return h("div", { class: "drawing" }, svg("svg", { class: "graph", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "The relationships listed below" },
    svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" },
      svg("path", { d: "M0 0L8 4L0 8z" })),
    edges.map(([path]) => path),
    edges.map(([, text]) => text),
    [...places].map(node)));
}

export default {
  element,
  refresh: watching("graph", draw),
  open(name) {
    centre = name;
    select(list, link("graph", centre));
    if (near.size) drawDetail();
  },
};
