// People's text, in any script: its direction, its lines, and a stored value's structure.

import { button, capital, counted, h } from "./dom.js";

const RIGHT_TO_LEFT = /[\p{Script=Hebrew}\p{Script=Arabic}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/u;
const DELIMITERS = /(["()/]|[:;,] |\.md\b)/;
const SAMPLE_CHARS = 1000, FOLDED_CHARS = 1000;
const DIFF_LINES = { "+": "added", "-": "removed" };

const wordsOf = (text) => text.slice(0, SAMPLE_CHARS).split(/\s+/).filter((word) => /\p{L}/u.test(word));

/** Unlike `dir="auto"`, this also knows a Hebrew sentence that opens with an English word. */
export function direction(text) {
  const words = wordsOf(text).map((word) => RIGHT_TO_LEFT.test(word));
  const count = words.filter(Boolean).length;
  return words[0] || (count > 1 && 2 * count >= words.length) ? "rtl" : "ltr";
}

/** An element that runs the way its text does. */
export const directed = (tag, attributes, text) => h(tag, { ...attributes, dir: direction(text) }, text);

/** Text within one of our own lines, whose order it must not upset. */
export const inline = (text) => directed("bdi", {}, text);

const isolated = (text) => text.split(DELIMITERS).map((part) => (direction(part) === "rtl" ? inline(part) : part));

/** A path or a command. It runs from left to right, though a name or a quotation in it may not. */
export const literal = (text) => h("bdi", { dir: "ltr" }, isolated(text));

/** One of our own messages, in which backticks enclose settings and commands. */
export const sentence = (text) =>
  text.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : isolated(part)));

/** Why a request failed, as a sentence. */
export const cause = (error) => sentence(capital(error.message));

export const lines = (text) => text.split("\n").map((line) => directed("span", { class: "own-line" }, line));

/**
 * In a field, either each line goes by its first letter, or all run from right to left. That leaves
 * a line of English alone in order, so it is taken where it puts more mixed lines right than wrong.
 */
function fieldDirection(text) {
  if (!RIGHT_TO_LEFT.test(text)) return "auto";
  const prose = text.replace(/^```[^]*?^```/gm, "").split("\n").filter((line) => /\p{L}/u.test(line) && !/^\w+:/.test(line));
  const mixed = prose.filter((line) => /^\P{L}*\p{Script=Latin}/u.test(line) && RIGHT_TO_LEFT.test(line));
  const share = (some) => some.filter((line) => direction(line) === "rtl").length / some.length;
  return share(mixed) >= 1 / 2 && share(prose) >= 1 / 3 ? "rtl" : "auto";
}

export function field(tag, attributes, text = "") {
  const element = h(tag, { ...attributes, spellcheck: "false" });
  const turn = () => (element.dir = fieldDirection(element.value));
  element.value = text;
  if (tag === "textarea") element.selectionEnd = 0; // so that a long note opens at its top
  element.addEventListener("input", turn);
  turn();
  return element;
}

/** A unified diff, without its heading. */
export function diff(unified, label) {
  const all = unified.split("\n");
  const shown = all.slice(all.findIndex((line) => line.startsWith("@@")) + 1);
  return h("pre", { class: "diff", "aria-label": label }, shown.map((line) =>
    h("span", { class: DIFF_LINES[line[0]] },
      h("i", {}, line.startsWith("@@") ? "…" : line[0]),
      !line.startsWith("@@") && directed("span", {}, line.slice(1)))));
}

/** Any value of the store. A long text is folded, and says so. */
export function value(given) {
  if (Array.isArray(given) && given.length) return h("ul", { class: "items" }, given.map((item) => h("li", {}, value(item))));
  if (given && typeof given === "object" && Object.keys(given).length) {
    return h("dl", { class: "fields" },
      Object.entries(given).map(([name, part]) => h("div", { dir: direction(name) }, directed("dt", {}, name), h("dd", {}, value(part)))));
  }
  const text = typeof given === "string" ? given : JSON.stringify(given);
  if (text.length <= FOLDED_CHARS) return lines(text);
  const unfold = () => folded.replaceChildren(...lines(text));
  const folded = h("div", {}, lines(`${text.slice(0, FOLDED_CHARS)}…`),
    button(`Show all ${counted(text.length, "character")}`, unfold, { class: "quiet" }));
  return folded;
}
