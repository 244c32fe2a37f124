// Views, the address bar, keys and the theme. A view is { element, open(item), refresh(start) }.

import { Refusal, enter } from "./api.js";
import { button, capital, empty, fill, h } from "./dom.js";
import fragments from "./fragments.js";
import graph from "./graph.js";
import learning from "./learning.js";
import tasks from "./tasks.js";
import { cause } from "./text.js";
import { toast } from "./toast.js";
import turns from "./turns.js";

const VIEWS = new Map(Object.entries({ turns, fragments, tasks, graph, learning }));
const REFRESH_MS = 1500;
const THEMES = ["auto", "light", "dark"];

const find = (selector) => document.querySelector(selector);
const startButton = button("Start it", () => refresh(true));
let view;

async function route() {
  if (location.hash.startsWith("#key=")) return location.reload();
  const [, wanted, item = ""] = location.hash.match(/^#(\w+)(?:\/(.*))?/) ?? [];
  const name = VIEWS.has(wanted) ? wanted : "turns";
  for (const tab of find("nav").children) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  const next = VIEWS.get(name);
  if (next !== view) {
    view = next;
    fill(find("main"), view.element);
    refresh();
  }
  await next.open?.(decodeURIComponent(item));
}

async function refresh(start = false) {
  try {
    await view.refresh(start);
    find("#trouble").hidden = true;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const restart = error.status === 503 && [", so this view is not up to date. ", startButton];
    if (!(restart && startButton.isConnected)) fill(find("#trouble"), cause(error), restart);
    find("#trouble").hidden = false;
  }
}

function step(by) {
  const rows = [...document.querySelectorAll("main .row")];
  const next = rows[rows.findIndex((each) => each.ariaCurrent) + by];
  next?.focus();
  if (next) location.replace(next.href);
}

function onKey(event) {
  const { key, target } = event;
  if ((event.ctrlKey || event.metaKey) && key === "s" && find("#save")) {
    event.preventDefault();
    return find("#save").click();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || find("#keys").open) return;
  const typing = target.matches("input, textarea, select");
  const inList = target.matches(".row, .side input");
  let action;
  if (inList && key === "ArrowDown") action = () => step(1);
  else if (inList && key === "ArrowUp") action = () => step(-1);
  else if (typing) action = key === "Escape" && (() => find("main").focus());
  else if (/^[1-5]$/.test(key)) action = () => find("nav").children[key - 1].click();
  else {
    action = {
      j: () => step(1),
      k: () => step(-1),
      e: () => find("#edit")?.click(),
      "?": () => find("#keys").showModal(),
      "/": () => {
        if (!find(".side input")) {
          history.pushState(null, "", "#fragments");
          route();
        }
        find(".side input").select();
        find(".side input").focus();
      },
    }[key];
  }
  if (!action) return;
  event.preventDefault();
  action();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = localStorage.theme = theme;
  fill(find("#theme"), `Theme: ${theme}`);
}

async function start() {
  const name = await enter();
  fill(find("#agent"), name);
  document.title = `${name} · brain-inject`;
  fill(find("nav"), [...VIEWS.keys()].map((each) => h("a", { href: `#${each}` }, capital(each))));
  addEventListener("hashchange", route);
  addEventListener("keydown", onKey);
  route();
  for (;;) {
    await new Promise((resume) => setTimeout(resume, REFRESH_MS));
    if (!document.hidden) await refresh();
  }
}

setTheme(localStorage.theme ?? "auto");
find("#theme").onclick = () => setTheme(THEMES[(THEMES.indexOf(localStorage.theme) + 1) % THEMES.length]);
find("#keys-button").onclick = () => find("#keys").showModal();
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Refusal) event.preventDefault();
  toast(event.reason.message, true);
});
start().catch((error) => {
  addEventListener("hashchange", () => location.reload());
  const title = error.status === 401 ? "This page needs its key" : "The page cannot go on";
  fill(find("main"), empty(title, cause(error)));
});
