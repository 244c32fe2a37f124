// The store's graph: a list of entities, and a drawing of the part around one.

import { watching } from "./api.js";
import { counted, empty, fill, h, link, row, select, svg } from "./dom.js";
import { layout } from "./layout.js";

const MOST_DRAWN = 24, MOST_LISTED = 300, LABEL_CHARS = 26;
const WIDTH = 900, HEIGHT = 480, RADIUS = 7;

const element = h("div", { class: "view" });
const list = h("div", { class: "list", role: "group", "aria-label": "Entities" });
const detail = h("article", { class: "detail", "aria-label": "Graph" });
const input = h("input", { type: "search", placeholder: "Filter by name", "aria-label": "Filter", oninput: drawList });

let graph = { links: [], notes: [] };
let near = new Map(); // each entity's neighbours, the best connected entity first
let centre = "";

const short = (text) => (text.length > LABEL_CHARS ? `${text.slice(0, LABEL_CHARS - 1)}…` : text);
const entity = (name) => h("a", { href: link("graph", name) }, name);

function draw(answer) {
  graph = answer;
  const names = [...graph.links.flatMap(([from, , to]) => [from, to]), ...graph.notes.map(([name]) => name)];
  const found = new Map(names.map((name) => [name, []]));
  for (const [from, , to] of graph.links) {
    found.get(from).push(to);
    found.get(to).push(from);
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
  const matches = [...near].filter(([name]) => name.toLowerCase().includes(input.value.toLowerCase()));
  fill(list, matches.slice(0, MOST_LISTED).map(([name, others]) =>
    row(link("graph", name),
      h("span", { class: "line" }, h("span", { class: "name" }, name), h("span", { class: "dim small" }, others.length)))));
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
    h("h1", {}, chosen ? centre : "Graph"),
    h("p", { class: "dim" }, `${counted(spelt.length, "relationship")} · ${extent}`),
    graph.notes.filter(([name]) => name === centre).map(([, text]) => h("p", { class: "note" }, text)),
    drawing([...names], links),
    h("ul", { class: "relations" }, spelt.map(([from, type, to]) =>
      h("li", {}, entity(from), h("span", { class: "dim" }, ` ${type} `), entity(to)))));
}

function drawing(names, links) {
  const places = layout(names, links.map(([from, , to]) => [from, to]), WIDTH, HEIGHT);
  const edge = ([from, type, to]) => {
    const [a, b] = [places.get(from), places.get(to)];
    const reach = 1 - (RADIUS + 4) / Math.hypot(b.x - a.x, b.y - a.y);
    const lit = from === centre || to === centre;
    return svg("g", { class: lit ? "edge current" : "edge" },
      svg("path", { d: `M${a.x} ${a.y}l${(b.x - a.x) * reach} ${(b.y - a.y) * reach}`, "marker-end": "url(#arrow)" }),
      (lit || links.length <= MOST_DRAWN) && svg("text", { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 + 4 }, short(type)));
  };
  // A name goes on the side of its node from which fewer lines leave.
  const lean = (name, y) => near.get(name).reduce((sum, other) => sum + Math.sign((places.get(other)?.y ?? y) - y), 0);
  const node = ([name, { x, y }]) =>
    svg("g", { class: name === centre ? "node current" : "node", onclick: () => location.assign(link("graph", name)) },
      svg("circle", { cx: x, cy: y, r: RADIUS }),
      svg("text", { x, y: lean(name, y) < 0 ? y + 24 : y - 14 }, short(name)));
  return svg("svg", { class: "graph", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "The relationships listed below" },
    svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" },
      svg("path", { d: "M0 0L8 4L0 8z" })),
    links.filter(([from, , to]) => from !== to).map(edge),
    [...places].map(node));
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
