// Every element is made here. A string becomes a text node, so no text is ever read as HTML.

const TYPING_PAUSE_MS = 200, DOUBLE_CLICK_MS = 1000;

function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export const h = (tag, attributes = {}, ...children) =>
  dress(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace an element's content. The focus returns to whatever has the same `data-key`. */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...present(children));
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

let lastClick = null;
for (const kind of ["input", "keydown"]) addEventListener(kind, () => (lastClick = null));

/** The second half of a slow double click may land on a button that has only just come there. */
function isEcho(click) {
  const last = lastClick;
  lastClick = click.detail ? click : null;
  return click.detail > 1 || (click.detail && last && last.target.dataset.key !== click.target.dataset.key
    && click.timeStamp - last.timeStamp < DOUBLE_CLICK_MS && Math.hypot(click.x - last.x, click.y - last.y) < 3);
}

/** A button acts once for a double click, and not again while it is still at work. */
export function button(label, action, attributes = {}) {
  let isBusy = false;
  async function onclick(event) {
    if (isEcho(event) || isBusy) return;
    isBusy = true;
    await Promise.resolve(action()).finally(() => (isBusy = false));
  }
  return h("button", { type: "button", "data-key": label, onclick, ...attributes }, label);
}

/** Give a function that calls `action` once the typing pauses. */
export function afterPause(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, TYPING_PAUSE_MS);
  };
}

export const link = (view, item) => `#${view}/${encodeURIComponent(item)}`;

/** A list's row. Only the current one is a tab stop; `j`, `k` and the arrows reach the rest. */
export const row = (href, ...children) =>
  h("a", { class: "row", href, "data-key": href, tabindex: -1 }, children);

export function select(list, href) {
  const rows = [...list.querySelectorAll(".row")];
  const current = rows.find((each) => each.getAttribute("href") === href);
  for (const each of rows) {
    each.ariaCurrent = each === current ? "true" : null;
    each.tabIndex = each === (current ?? rows[0]) ? 0 : -1;
  }
  return current;
}

export const empty = (title, advice, command) =>
  h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, advice), command && h("pre", {}, command));

export const chip = (text, kind = "") => h("span", { class: `chip ${kind}` }, text);

export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function meter(value, threshold) {
  const percent = (share) => `${100 * Math.min(Math.max(share, 0), 1)}%`;
  return h("span", { class: "meter", "aria-hidden": "true" },
    h("i", { style: { width: percent(value) } }),
    threshold != null && h("b", { style: { left: percent(threshold) } }));
}

export function time(moment) {
  const date = new Date(moment);
  const today = date.toDateString() === new Date().toDateString();
  const parts = today ? { hour: "numeric", minute: "2-digit" } : { month: "short", day: "numeric" };
  return h("time", { datetime: moment, title: date.toLocaleString() }, date.toLocaleString([], parts));
}
