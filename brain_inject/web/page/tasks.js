// The store's tasks, a column for each status.

import { watching } from "./api.js";
import { chip, empty, fill, h, time } from "./dom.js";
import { inline, literal, value } from "./text.js";

const COLUMNS = { pending: "Pending", "in-progress": "In progress", blocked: "Blocked", done: "Done" };
const TITLE_CHARS = 120; // a longer one is a description, and is not set in bold

const element = h("div", { class: "view sheet" });

const card = (task) =>
  h("li", { class: "card" },
    h("div", { class: task.title?.length <= TITLE_CHARS && "title" }, value(task.title)),
    Object.keys(task.details).length > 0 && h("div", { class: "small" }, value(task.details)),
    h("p", { class: "dim small" }, literal(task.key), " · ", time(task.time), task.tags.map((tag) => chip(["#", inline(tag)]))));

function draw({ tasks, total }) {
  if (!tasks.length) {
    return fill(element, empty("No tasks", "Tasks that you or the agent write to the store appear here by status.",
      `brain-inject store write tasks migrate '{"title": "Move to Postgres"}'`));
  }
  const columns = Object.entries(COLUMNS).map(([status, name]) => {
    const some = tasks.filter((task) => task.status === status);
    return h("section", { class: status, "aria-label": name },
      h("h2", {}, h("i"), name, chip(some.length.toLocaleString())),
      some.length ? h("ul", {}, some.map(card)) : h("p", { class: "dim small" }, "None"));
  });
  fill(element,
    total > tasks.length && h("p", { class: "dim small cut" },
      `These are ${tasks.length.toLocaleString()} of ${total.toLocaleString()} tasks, the latest of each status. `,
      h("code", {}, "brain-inject store list"), " gives all."),
    h("div", { class: "board" }, columns));
}

export default { element, refresh: watching("tasks", draw) };
