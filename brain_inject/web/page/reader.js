// One fragment: read it, or edit it. A draft outlives a visit to another fragment or view.

import { call, latestOnly } from "./api.js";
import { button, capital, chip, empty, fill, h, link, sentence, toast } from "./dom.js";

const TAGS = new Set("p pre code em strong s span blockquote ul ol li hr br table thead tbody tr th td".split(" "));

export const pane = h("article", { class: "detail", "aria-label": "Fragment" });
const drafts = new Map();
const ask = latestOnly();

export async function read(address) {
  if (!address) {
    ask();
    return fill(pane, empty("Choose a fragment", "Pick one from the list, or press / to search."));
  }
  try {
    const fragment = await ask("fragment", address);
    (drafts.has(fragment.address) ? edit : show)(fragment);
  } catch (error) {
    const draft = drafts.get(address);
    fill(pane, empty("This fragment cannot be opened", sentence(capital(error.message))),
      draft && [h("h2", {}, "Your unsaved text"), h("pre", {}, draft.text)]);
  }
  pane.scrollTop = 0;
}

function heading(fragment, ...actions) {
  return h("div", { class: "heading" },
    h("div", {},
      h("h1", {}, fragment.title),
      h("p", { class: "dim" }, [fragment.address, fragment.audience, fragment.date].filter(Boolean).join(" · "),
        fragment.tags.map((tag) => chip(`#${tag}`)))),
    h("span", { class: "actions" }, actions));
}

function show(fragment) {
  const muted = fragment.verdicts.includes("mute");
  const mark = (verdict) => async () => {
    toast(await call("mark", { fragment: fragment.address, verdict }));
    await read(fragment.address);
  };
  const begin = () => edit(fragment).focus();
  fill(pane,
    heading(fragment,
      muted && chip("Muted", "warning"),
      fragment.verdicts.length > 0 && button("Clear feedback", mark("clear"), { "data-key": "Mute" }),
      !muted && button("Mute", mark("mute")),
      fragment.version ? button("Edit", begin, { id: "edit" }) : chip("Read-only")),
    h("div", { class: "prose" }, fragment.tree.map(build)));
}

function build(node) {
  if (typeof node === "string") return node;
  const [tag, { url, address, start }, children] = node;
  const inner = children.map(build);
  if (address) return h("a", { href: link("fragments", address) }, inner);
  if (/^https?:\/\//i.test(url)) return h("a", { href: url, target: "_blank", rel: "noreferrer" }, inner);
  if (/^h[1-6]$/.test(tag)) return h(tag < "h3" ? "h2" : "h3", {}, inner);
  return h(TAGS.has(tag) ? tag : "span", { start }, inner);
}

function edit(fragment) {
  const { address } = fragment;
  const draft = drafts.get(address) ?? { path: fragment.file, text: fragment.text, version: fragment.version };
  const conflict = h("div", { role: "alert" });
  const area = h("textarea", {
    "aria-label": "Text",
    spellcheck: "false",
    oninput() {
      draft.text = area.value;
      drafts.set(address, draft);
    },
  }, draft.text);

  async function leave() {
    drafts.delete(address);
    if (!area.isConnected) return;
    await read(address);
    pane.querySelector("#edit")?.focus();
  }

  async function save() {
    const sent = draft.text;
    try {
      await call("save", draft);
    } catch (error) {
      if (error.status !== 409) throw error;
      return compare(error.message, await call("fragment", address).catch(() => null));
    }
    toast(`Saved ${address}`);
    pane.dispatchEvent(new Event("saved"));
    if (draft.text === sent) return leave();
    const now = await call("fragment", address); // the typing went on meanwhile
    if (now.text === sent) draft.version = now.version;
  }

  function compare(cause, onDisk) {
    const replace = () => {
      draft.version = onDisk.version;
      return save();
    };
    fill(conflict, h("div", { class: "conflict" },
      h("p", {}, h("strong", {}, "Not saved: "), `${cause.replace(fragment.file, "the file")}. Your text is still below.`),
      onDisk && [
        h("pre", { "aria-label": "On disk" }, onDisk.text),
        h("span", { class: "actions" }, button("Keep the version on disk", leave), button("Replace it with mine", replace)),
      ]));
  }

  const cancel = () => (draft.text === fragment.text || confirm("Discard your changes?")) && leave();
  fill(pane, h("div", { class: "editor" },
    heading(fragment, button("Cancel", cancel), button("Save", save, { id: "save", class: "primary" })),
    conflict, area));
  return area;
}

addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());
