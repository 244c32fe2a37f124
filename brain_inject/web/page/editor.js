// The forms that write a note, edit its text and move it.

import { call } from "./api.js";
import { button, fill, h } from "./dom.js";
import { textDrafts } from "./drafts.js";
import { KEPT, NEW_NOTE, audienceChoice, finish, labelled, locking, showForm } from "./pane.js";
import { diff, field } from "./text.js";
import { toast } from "./toast.js";

export function createNote() {
  const draft = textDrafts.get(NEW_NOTE) ?? { text: "", bucket: "", audience: "team" };
  const area = field("textarea", { "aria-label": "Text", class: "whole", placeholder: "# A title\n\nOne thing that the agent should know." }, draft.text);
  const bucket = field("input", { placeholder: "such as decisions" }, draft.bucket);
  const audience = audienceChoice(draft.audience);
  const typed = () => ({ text: area.value, bucket: bucket.value, audience: audience.value });
  const leave = (address) => {
    textDrafts.delete(NEW_NOTE);
    if (area.isConnected) finish(address);
  };
  const save = async () => {
    const { address, advice } = await call("create", typed());
    toast([`Saved ${address}`, ...advice].join("; "));
    leave(address);
  };
  const cancel = () => (!area.value.trim() || confirm("Discard this note?")) && leave("");
  showForm({ title: "New note" }, { cancel, save },
    h("div", { class: "pair" }, labelled("Bucket", bucket, "optional"), labelled("Audience", audience)), area);
  area.parentElement.oninput = () => textDrafts.set(NEW_NOTE, typed());
  area.focus();
}

/** Edit a fragment, or else go on with the draft of one whose file is gone. */
export function editText(note) {
  const { title, address, audience, file, text, version } = note;
  const draft = textDrafts.get(address) ?? { title, address, audience, file, text, version };
  const conflict = h("div", { role: "alert" });
  const area = field("textarea", {
    "aria-label": "Text",
    class: "whole",
    oninput() {
      draft.text = area.value;
      textDrafts.set(address, draft);
    },
  }, draft.text);

  function leave(message) {
    textDrafts.delete(address);
    if (message) toast(message);
    if (area.isConnected) finish(address);
  }

  async function save(over = {}) {
    try {
      const warning = await call("save", { ...draft, ...over });
      leave(`Saved ${address}${warning ? `, but ${warning}` : ""}. ${over.keep_old ? KEPT : ""}`);
    } catch (error) {
      if (error.status !== 409) throw error;
      compare(await call("compare", draft));
    }
  }

  function compare(onDisk) {
    const keepTheirs = async () => {
      await call("set_aside", draft);
      leave(`Kept the version on disk. ${KEPT}`);
    };
    const putBack = async () => {
      await call("restore", await call("set_aside", draft));
      leave(`Saved ${address}.`);
    };
    const [cause, ...rest] = onDisk
      ? ["The file changed on disk after you opened it. Whichever version you give up is kept under Forgotten.",
        h("p", { class: "dim small" }, "− is on disk, + is yours."),
        diff(onDisk.diff, "Difference"),
        h("span", { class: "actions" },
          button("Keep the version on disk", locking(keepTheirs)),
          button("Replace it with mine", locking(() => save({ version: onDisk.version, keep_old: true }))))]
      : ["The file was moved or deleted after you opened it.",
        h("span", { class: "actions" }, button("Put it back with my text", locking(putBack)))];
    fill(conflict, h("div", { class: "conflict" }, h("p", {}, h("strong", {}, "Not saved. "), cause), rest));
  }

  const cancel = () => (!textDrafts.get(address) || confirm("Discard your changes?")) && leave();
  showForm(note, { cancel, save }, conflict, area);
  return area;
}

export function moveNote(note) {
  const to = field("input", { onkeydown: (event) => event.key === "Enter" && to.closest(".form").querySelector("#save").click() }, note.path);
  const save = async () => {
    const address = await call("move", { file: note.file, to: to.value || "." });
    toast(`Moved ${note.address} to ${address}`);
    finish(address);
  };
  showForm(note, { cancel: () => finish(note.address), save, verb: "Move" },
    labelled("New place", to, "a bucket, or a whole path that ends in .md"),
    h("p", { class: "dim small" }, "Its feedback goes with it, and links to it are mended."));
  to.focus();
}
