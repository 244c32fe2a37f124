// One note, or one forgotten note, and what can be done with it.

import { call, latestOnly } from "./api.js";
import { button, capital, chip, empty, fill, h, link, time } from "./dom.js";
import { textDrafts, triggerDrafts } from "./drafts.js";
import { createNote, editText, moveNote } from "./editor.js";
import { KEPT, NEW_NOTE, finish, heading, pane } from "./pane.js";
import { prose } from "./prose.js";
import { cause, inline, lines, literal } from "./text.js";
import { toast } from "./toast.js";
import { editTriggers, triggerValue } from "./triggers.js";

const ask = latestOnly();

let drawn; // what the pane shows, so that news of other notes leaves it alone

export const isForgotten = (address) => address.startsWith("/");

/** Show what an address names, or else `otherwise`. With `again`, a form that is open stays. */
export async function read(address, otherwise, { again = false } = {}) {
  const isInUse = () => again && pane.querySelector(".form");
  if (isInUse()) return;
  const name = address && address !== NEW_NOTE && (isForgotten(address) ? "read_forgotten" : "fragment");
  const [note, error] = await ask(name, address).then((found) => [found], (refusal) => [null, refusal]);
  if (isInUse() || (again && note && JSON.stringify(note) === drawn)) return;
  drawn = JSON.stringify(note);
  // A draft goes by the address that was asked for, though its note may have moved or gone since.
  const own = note?.address === address ? note : null;
  if (address === NEW_NOTE) createNote();
  else if (!address) fill(pane, otherwise);
  else if (triggerDrafts.get(address)) editTriggers(own ?? triggerDrafts.get(address));
  else if (textDrafts.get(address)) editText(own ?? textDrafts.get(address));
  else if (error) fill(pane, empty("This fragment cannot be opened", cause(error)));
  else if (isForgotten(address)) showForgotten(address, note);
  else if (own) show(note);
  else finish(note.address);
  if (!again) pane.scrollTop = 0;
}

function show(note) {
  const { address } = note;
  const mute = async () => {
    toast(await call("mark", { fragment: address, verdict: "mute" }));
    finish(address);
  };
  const unmark = (turn) => async () => {
    await call("unmark", [address, turn]);
    finish(address);
  };
  const forget = async () => {
    finish(await call("forget", note.file));
    toast(`Forgot ${address}.`);
  };
  const marks = note.marks.filter((mark) => mark.verdict !== "mute").reverse();
  const triggers = Object.entries(note.triggers).map(([key, given]) => [
    h("dt", {}, capital(key)),
    h("dd", {}, Array.isArray(given) ? given.map((each) => triggerValue(key, each)) : given === true ? "yes" : given),
  ]);
  fill(pane,
    heading(note,
      note.muted && chip("Muted", "warning"),
      !note.version && chip("Read-only"),
      button(note.muted ? "Unmute" : "Mute", note.muted ? unmark(null) : mute, { "data-key": "mute" }),
      note.version && [button("Forget", forget), button("Move", () => moveNote(note))],
      button(note.audience ? "Triggers and audience" : "Triggers", () => editTriggers(note).focus()),
      note.version && button("Edit", () => editText(note).focus(), { id: "edit" })),
    note.removed_files.length > 0 && h("p", { class: "note warning" }, "It may be stale. It names ",
      note.removed_files.map((file, at) => [at > 0 && ", ", h("code", {}, file)]), ", which git no longer tracks."),
    note.disagrees_with.map((other) => h("p", { class: "note warning" },
      "It disagrees with ", h("a", { href: link("fragments", other) }, literal(other)),
      ". Say which is right under ", h("a", { href: "#learning" }, "Learning"), ".")),
    prose(note.tree),
    triggers.length > 0 && [h("h2", {}, "Triggers"), h("dl", { class: "cues triggers" }, triggers)],
    marks.length > 0 && [h("h2", {}, "Feedback"), h("ul", { class: "marks" }, marks.map((mark) =>
      h("li", { class: "line" },
        h("span", {}, time(mark.time), ` · ${capital(mark.verdict)} at `, inline(mark.prompt)),
        button("Take back", unmark(mark.turn), { class: "quiet", "data-key": `unmark ${mark.turn}` }))))]);
}

function showForgotten(id, note) {
  const restore = async () => {
    const address = await call("restore", id);
    toast(`Restored ${address}.${note.replaces ? ` ${KEPT}` : ""}`);
    finish(address);
  };
  fill(pane,
    heading({ title: "Forgotten", address: note.path, audience: note.audience, date: new Date(note.when).toLocaleString() },
      button("Restore", restore, { class: "primary" })),
    h("p", { class: "note" }, note.replaces
      ? "Another version has its place. If you restore this one, that one is forgotten."
      : "It is never searched, and never surfaces."),
    h("pre", { class: "source" }, lines(note.text.trimEnd())));
}
