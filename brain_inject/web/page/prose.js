// A note's Markdown, built from the server's tree of tags and texts.

import { h, link } from "./dom.js";
import { direction } from "./text.js";

const BLOCKS = new Set("p blockquote ul ol li table th td h2 h3".split(" "));
const OTHERS = new Set("pre code em strong s span hr br thead tbody tr".split(" "));
const UNBROKEN_CELL_CHARS = 20;

/** Code is in English wherever it stands, so it says nothing of a text's direction. */
const wordsIn = (node) =>
  typeof node === "string" ? node : /^(code|pre)$/.test(node[0]) ? " " : ` ${node[2].map(wordsIn).join("")} `;

function build(node) {
  if (typeof node === "string") return node;
  const [given, { url, address, start }, children] = node;
  const inner = children.map(build);
  if (address) return h("a", { href: link("fragments", address) }, inner);
  if (/^https?:\/\//i.test(url)) return h("a", { href: url, target: "_blank", rel: "noreferrer" }, inner);
  const tag = given.replace(/^h[1-6]$/, given < "h3" ? "h2" : "h3");
  if (!BLOCKS.has(tag)) return h(OTHERS.has(tag) ? tag : "span", {}, inner);
  const words = wordsIn(node);
  const element = h(tag, { start, dir: /\p{L}/u.test(words) && direction(words) }, inner);
  if (/^t[dh]$/.test(tag) && element.textContent.length <= UNBROKEN_CELL_CHARS) element.className = "unbroken";
  return tag === "table" ? h("div", { class: "table", dir: element.dir }, element) : element;
}

export const prose = (tree) => h("div", { class: "prose" }, tree.map(build));
