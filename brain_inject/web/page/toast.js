// A message at the foot of the page, which fades.

import { fill } from "./dom.js";
import { sentence } from "./text.js";

let fading;

export function toast(text, failed = false) {
  const element = document.getElementById("toast");
  fill(element, sentence(text));
  element.className = failed ? "failed" : "";
  clearTimeout(fading);
  fading = setTimeout(() => fill(element), failed ? 10000 : 5000);
}
