// The list of fragments, with its search and its filters. The pane beside it is in reader.js.

import { latestOnly, watching } from "./api.js";
import { afterPause, button, chip, counted, empty, fill, h, link, row, select, time } from "./dom.js";
import { drafted } from "./drafts.js";
import { NEW_NOTE, pane } from "./pane.js";
import { isForgotten, read } from "./reader.js";
import { directed, field, literal } from "./text.js";

const PAGE = 200;
const FILTERS = {
  Muted: (note) => note.muted,
  Stale: (note) => note.removed_files.length,
  "In conflict": (note) => note.disagrees_with.length,
  "No triggers": (note) => note.untriggered,
};
const FORGOTTEN = "Forgotten";

const list = h("div", { class: "list", role: "group", "aria-label": "Fragments" });
const tally = h("p", { class: "dim small", role: "status" }, "Loading…");
const filters = h("div", { class: "filters", role: "group", "aria-label": "Filters" });
const input = field("input", { type: "search", placeholder: "Search by meaning or words", "aria-label": "Search", oninput: afterPause(load) });
const create = button("New note", () => location.assign(link("fragments", NEW_NOTE)));
const element = h("div", { class: "view" },
  h("div", { class: "panes" },
    h("div", { class: "side" }, h("search", {}, h("div", { class: "line" }, input, create), filters, tally), list),
    pane));
const ask = latestOnly();

let notes = null; // every fragment by its address, once they are known
let current = "";
let filter = null;
let most = PAGE;
let listed = null; // the query and the filter that the list answers

const refresh = watching("fragments", async ({ fragments }) => {
  const isNews = notes !== null;
  notes = new Map(fragments.map((each) => [each.address, each]));
  await Promise.all([load(), (isNews || !current) && read(current, invitation(), { again: true })]);
});

const invitation = () =>
  notes?.size === 0
    ? empty("The bank is empty", "Write a first note here or in a terminal, or bring in yours with brain-inject import.",
      'brain-inject remember "Deploys are frozen on Fridays"')
    : empty("Choose a fragment", "Pick one from the list, or press / to search.");

async function find(query) {
  if (filter === FORGOTTEN) {
    const forgotten = (await ask("forgotten")).filter((each) => each.path.toLowerCase().includes(query.toLowerCase()));
    return forgotten.map(({ id, path, when }) => ({ address: id, title: path, when }));
  }
  const strays = [...drafted()].filter((address) => !notes.has(address))
    .map((address) => ({ address, title: address === NEW_NOTE ? "New note" : "A note that has moved or gone" }));
  const found = (await ask(query && "search", query)) ?? [...strays, ...notes.values()];
  return filter ? found.filter(({ address }) => notes.has(address) && FILTERS[filter](notes.get(address))) : found;
}

async function load() {
  if (!notes) return;
  drawFilters();
  const query = input.value.trim();
  const found = await find(query);
  const isNewList = listed !== `${filter} ${query}`;
  listed = `${filter} ${query}`;
  const ranked = query && filter !== FORGOTTEN;
  fill(tally, ranked ? `${counted(found.length, "result")}, the best first` : counted(found.length, "fragment"));
  most = Math.max(isNewList ? PAGE : most, found.findIndex((each) => each.address === current) + 20);
  draw(found);
  if (isNewList) {
    list.scrollTop = 0;
    reveal();
  }
}

function drawFilters() {
  const toggle = (name) => () => {
    filter = filter === name ? null : name;
    return load();
  };
  fill(filters, [...Object.keys(FILTERS), FORGOTTEN].map((name) => {
    const count = FILTERS[name] ? ` ${[...notes.values()].filter(FILTERS[name]).length.toLocaleString()}` : "";
    return button(name + count, toggle(name), { "data-key": name, "aria-pressed": String(name === filter) });
  }));
}

function draw(found) {
  const drafts = drafted();
  const more = () => {
    const first = most;
    most += 5 * PAGE;
    draw(found);
    list.children[first].focus();
  };
  fill(list,
    found.slice(0, most).map((each) =>
      row(link("fragments", each.address),
        h("span", { class: "line" },
          directed("span", { class: "name" }, each.title),
          drafts.has(each.address) && chip("draft"),
          each.score != null && h("span", { class: "dim small" }, each.score.toFixed(2))),
        h("span", { class: "result" }, each.when ? time(each.when) : literal(each.address)),
        each.excerpt && directed("span", { class: "excerpt" }, each.excerpt))),
    found.length > most && button("Show more", more, { class: "quiet more" }));
  select(list, link("fragments", current));
}

const reveal = () => select(list, link("fragments", current))?.scrollIntoView({ block: "nearest" });

pane.addEventListener("finished", async ({ detail: address }) => {
  if (address !== current) return location.replace(link("fragments", address));
  await Promise.all([read(address, invitation()), load()]);
  if (!pane.contains(document.activeElement)) pane.querySelector("#edit")?.focus({ preventScroll: true });
});

export default {
  element,
  refresh,
  async open(address) {
    current = address;
    if (filter === FORGOTTEN && address && !isForgotten(address)) filter = null;
    await Promise.all([read(address, invitation()), !input.value.trim() || isForgotten(address) ? load() : null]);
    reveal();
  },
};
