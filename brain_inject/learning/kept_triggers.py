"""Find the notes that lack triggers, and keep those that a model or the agent writes for them."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import msgspec

from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.mirror import mirror_folder_of
from brain_inject.bank.notes import Note, NoteFiles
from brain_inject.bank.sidecar import KeptTriggers, Repeat, editing_sidecar, read_sidecar
from brain_inject.errors import UsageError
from brain_inject.harnesses.instructions import Instructions
from brain_inject.learning._model_triggers import checked_triggers
from brain_inject.learning._prompts import prompt, tagged
from brain_inject.tending import editing
from brain_inject.text.front_matter import render_fields
from brain_inject.text.printing import counted
from brain_inject.text.secrets import redact
from fragments_indexer import (
    NO_TRIGGERS,
    Triggers,
    front_matter_keys,
    headings,
    with_front_matter,
    without_blobs,
)

_BATCH_NOTES, _BATCH_CHARS = 30, 40_000
_AGENT_BATCH_CHARS = 20_000
"""A harness cuts a command's output at about 30,000 characters."""
_OPENING_CHARS, _HEADINGS_CHARS = 2500, 600


class WrittenTriggers(msgspec.Struct, forbid_unknown_fields=True):
    """One note's triggers, as an agent hands them in."""

    kind: Literal["", "rule", "pitfall", "decision", "reference", "status"] = ""
    when: list[str] | str = []
    commands: list[str] | str = []
    paths: list[str] | str = []
    errors: list[str] | str = []


class TriggerBook:
    """The notes of a bank and its collections as they are now, with their kept triggers."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        loaded = Instructions(agent)
        self.notes = {
            each.address: each
            for each in NoteFiles(agent)
            if each.collection == OWN or each.file not in loaded
        }
        self._sidecar = read_sidecar(agent)
        self._current = self._sidecar.follow(each.version for each in self.notes.values())

    def in_force(self) -> dict[str, Triggers]:
        """Give each note's triggers: its own, and the kept ones for the keys that it leaves out."""
        kept = self._sidecar.triggers_by_address(self._current)
        return {
            address: note.fragment.triggers.filled_from(kept.get(address, NO_TRIGGERS))
            for address, note in self.notes.items()
        }

    def times_broken(self) -> dict[str, int]:
        """Count, for each note that has any, the conversations that had to teach it again."""
        return self._sidecar.times_broken(self._current)

    def lacking(self) -> list[Note]:
        """Give the notes without triggers of their own, for which none were written as they are."""
        current = (each for each in self._sidecar.triggers if not self._is_reworded(each))
        done = {self._current.address_of(each.note) for each in current}
        done |= {self._address_of(each) for each in self._sidecar.triggers if each.chosen}
        return [
            note
            for note in self.notes.values()
            if not (note.address in done or note.fragment.triggers.say_when)
            if note.fragment.title or note.fragment.body
        ]

    def outdated(self) -> list[Note]:
        """Give the notes that have changed since their triggers were written."""
        had = set(map(self._address_of, self._sidecar.triggers))
        had |= {self._address_of(r) for r in self._sidecar.repeats if self._is_reworded(r)}
        return [note for note in self.lacking() if note.address in had]

    def checked(self, written: Mapping[str, Mapping[str, object]]) -> dict[str, Triggers]:
        """Give what would be kept of some triggers. Refuse them all if a note is unknown."""
        if unknown := [address for address in written if address not in self.notes]:
            raise UsageError(f"there is no fragment {unknown[0]!r}; no trigger was saved")
        return {address: checked_triggers(each) for address, each in written.items()}

    def keep(self, written: Mapping[str, Mapping[str, object]]) -> dict[str, Triggers]:
        """Keep triggers, by their notes' addresses, in place of any earlier ones."""
        checked = self.checked(written)
        first_time = {each.address for each in self.lacking()}
        self._replace(checked, first_time)
        return checked

    def keep_as_given(self, address: str, triggers: Triggers) -> None:
        """Keep the triggers that a person has chosen for a note, and no others."""
        self._replace({address: triggers}, first_time=(), chosen=triggers.say_when)

    def write_into_files(self) -> Iterator[str]:
        """Add the kept triggers to the front matter of the bank's own files, and name each.

        A file that `import` or `learn` wrote is left alone, or they would take it for edited.
        """
        for address, triggers in self.in_force().items():
            note = self.notes[address]
            own = note.fragment.triggers.fields
            new = {key: value for key, value in triggers.fields.items() if key not in own}
            top = self._agent.notes.folder_of(address)
            if not new or note.collection != OWN or mirror_folder_of(note.file, top):
                continue
            text, _ = editing.read(self._agent, address)
            taken = front_matter_keys(text)  # though blank, or meant for another tool
            if new := {key: value for key, value in new.items() if key not in taken}:
                changed = with_front_matter(text, render_fields(**new))
                editing.save(self._agent, address, changed, note.version.digest)
                self._leave_to_the_file(address, new.keys())
                yield address

    def _replace(
        self, checked: Mapping[str, Triggers], first_time: Container[str], *, chosen: bool = False
    ) -> None:
        with editing_sidecar(self._agent) as self._sidecar:
            # A note's first triggers join those of its repeats. Any later ones replace them too.
            replaced, in_force = defaultdict(list), set(self._sidecar.repeats_in_force())
            for repeat in self._sidecar.repeats:
                name = self._address_of(repeat)
                if name not in first_time or repeat not in in_force or self._is_reworded(repeat):
                    replaced[name].append(repeat)
            others = [t for t in self._sidecar.triggers if self._address_of(t) not in checked]
            self._sidecar.triggers = others + [
                KeptTriggers(self.notes[name].version, each, tuple(replaced[name]), chosen)
                for name, each in checked.items()
            ]

    def _leave_to_the_file(self, address: str, keys: Iterable[str]) -> None:
        """Drop some kept triggers, so that taking them out of the file turns them off."""
        nothing = {key: getattr(NO_TRIGGERS, key) for key in keys}
        with editing_sidecar(self._agent) as sidecar:
            sidecar.triggers = [
                replace(each, triggers=replace(each.triggers, **nothing))
                if self._address_of(each) == address
                else each
                for each in sidecar.triggers
            ]

    def _is_reworded(self, record: KeptTriggers | Repeat) -> bool:
        note = self.notes.get(self._address_of(record))
        return note is not None and note.version.words != record.note.words

    def _address_of(self, record: KeptTriggers | Repeat) -> str:
        """Give where the note is now. If it cannot be followed, give where it was."""
        return self._current.address_of(record.note) or record.note.address


def task_for_agent(notes: Sequence[Note], how_to_answer: str) -> str:
    """Word the next batch for the agent in a conversation, as a model would be asked."""
    if not notes:
        return "Every note has its triggers."
    batch = next(batches_of(notes, _AGENT_BATCH_CHARS))
    return "\n\n".join(
        [
            prompt("write_triggers", "triggers", "data"),
            tagged("notes", [described(note) for note in batch]),
            f"These are {len(batch)} of {counted(len(notes), 'note')} that lack triggers.",
            how_to_answer,
        ]
    )


def batches_of(notes: Sequence[Note], max_chars: int = _BATCH_CHARS) -> Iterator[list[Note]]:
    """Group notes, in order, so that a batch fits one call."""
    batch: list[Note] = []
    chars = 0
    for note in notes:
        size = min(len(note.fragment.body), _OPENING_CHARS + _HEADINGS_CHARS)
        if batch and (chars + size > max_chars or len(batch) == _BATCH_NOTES):
            yield batch
            batch, chars = [], 0
        batch.append(note)
        chars += size
    if batch:
        yield batch


def described(note: Note) -> dict[str, str]:
    """Give what a model is shown of a note, without its secrets."""
    fragment = note.fragment
    body = without_blobs(redact(fragment.body))
    later = (each.text for each in headings(body) if each.start > _OPENING_CHARS)
    fields = {
        "address": note.address,
        "title": redact(fragment.title),
        "description": redact(fragment.description),
        "text": body[:_OPENING_CHARS],
        "later_headings": " | ".join(later)[:_HEADINGS_CHARS],
    }
    return {name: text for name, text in fields.items() if text}
