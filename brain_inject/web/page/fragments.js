// Search, and the list of fragments. The reader and the editor are in reader.js.

import { latestOnly } from "./api.js";
import { button, counted, empty, fill, h, link, row, select } from "./dom.js";
import { pane, read } from "./reader.js";

const PAGE = 200;
const TYPING_PAUSE_MS = 200;

const list = h("div", { class: "list", role: "group", "aria-label": "Fragments" });
const tally = h("p", { class: "dim small", role: "status" }, "Loading…");
const input = h("input", {
  type: "search",
  placeholder: "Search by meaning or words",
  "aria-label": "Search",
  oninput() {
    clearTimeout(pause);
    pause = setTimeout(load, TYPING_PAUSE_MS);
  },
});
const element = h("div", { class: "view" },
  h("div", { class: "panes" }, h("div", { class: "side" }, h("search", {}, input, tally), list), pane));
const ask = latestOnly();

let pause;
let current = "";
let listed = null; // the query that the list answers

async function load() {
  const query = input.value.trim();
  const found = await (query ? ask("search", query) : ask("fragments"));
  fill(tally, query ? `${counted(found.length, "result")}, the best first` : counted(found.length, "fragment"));
  draw(found, Math.max(PAGE, found.findIndex((each) => each.address === current) + 20));
  if (query !== listed) list.scrollTop = 0;
  listed = query;
  if (!query && !found.length) {
    fill(pane, empty("The bank is empty", "Write a first fragment, or bring in notes with brain-inject import.",
      'brain-inject remember "Deploys are frozen on Fridays"'));
  }
  reveal();
}

function draw(found, most) {
  const more = () => {
    draw(found, most + 5 * PAGE);
    list.children[most].focus();
  };
  fill(list,
    found.slice(0, most).map((each) =>
      row(link("fragments", each.address),
        h("span", { class: "line" },
          h("span", { class: "name" }, each.title),
          each.score != null && h("span", { class: "dim small" }, each.score.toFixed(2))),
        h("span", { class: "result" }, each.address),
        each.excerpt && h("span", { class: "excerpt" }, each.excerpt))),
    found.length > most && button("Show more", more, { class: "quiet more" }));
  select(list, link("fragments", current));
}

const reveal = () => select(list, link("fragments", current))?.scrollIntoView({ block: "nearest" });

pane.addEventListener("saved", load);

export default {
  element,
  async open(address) {
    current = address;
    const isListed = reveal();
    await Promise.all([read(address), !isListed && load()]);
  },
};
