// The store's tasks, a column for each status.

import { watching } from "./api.js";
import { chip, empty, fill, h, time } from "./dom.js";

const COLUMNS = { pending: "Pending", "in-progress": "In progress", blocked: "Blocked", done: "Done" };

const element = h("div", { class: "view sheet" });

const card = (task) =>
  h("li", { class: "card" },
    h("strong", {}, task.title),
    task.details.map(([name, text]) => h("p", { class: "small" }, h("span", { class: "dim" }, `${name}: `), text)),
    h("p", { class: "dim small" }, `${task.key} · `, time(task.time), task.tags.map((tag) => chip(`#${tag}`))));

function draw({ tasks, complete }) {
  if (!tasks.length) {
    return fill(element, empty("No tasks", "Tasks that you or the agent write to the store appear here by status.",
      `brain-inject store write tasks migrate '{"title": "Move to Postgres"}'`));
  }
  const columns = Object.entries(COLUMNS).map(([status, name]) => {
    const some = tasks.filter((task) => task.status === status);
    return h("section", { class: status, "aria-label": name },
      h("h2", {}, h("i"), name, chip(some.length)),
      some.length ? h("ul", {}, some.map(card)) : h("p", { class: "dim small" }, "None"));
  });
  fill(element,
    !complete && h("p", { class: "note" }, `These are the first ${tasks.length} by key. brain-inject store list gives all.`),
    h("div", { class: "board" }, columns));
}

export default { element, refresh: watching("tasks", draw) };
