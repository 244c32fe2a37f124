"""Give one note exactly the triggers that a person has chosen."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.mirror import mirror_folder_of
from brain_inject.bank.notes import Note
from brain_inject.bank.remember import checked_fields
from brain_inject.errors import UsageError
from brain_inject.learning.kept_triggers import TriggerBook
from brain_inject.tending import editing
from brain_inject.text.front_matter import render_fields
from fragments_indexer import (
    NO_TRIGGERS,
    TRIGGER_LISTS,
    Triggers,
    parse_fragment,
    with_front_matter,
    without_keys,
)

_FLAGS = ("always", "hold")
_OTHER_SPELLINGS = {"when": ["triggers"], "paths": ["globs", "applyto"], "always": ["alwaysapply"]}


def typed_triggers(agent: Agent, fields: Mapping[str, object]) -> Triggers:
    """Read triggers as a person has typed them, and refuse any that could not work."""
    if isinstance(paths := fields.get("paths"), list):
        fields = {**fields, "paths": [str(each).removeprefix(f"{agent.root}/") for each in paths]}
    return checked_fields(**fields)


def set_triggers(agent: Agent, address: str, before: Triggers, after: Triggers) -> None:
    """Make a person's change to a note's triggers: in its front matter, or else beside it.

    They are kept beside a collection's file, which is never changed. If possible they are also kept
    beside a file that `import` or `learn` wrote, which would otherwise count as edited.
    """
    book = TriggerBook(agent)
    if not (note := book.notes.get(address)):
        raise UsageError(f"{address} is gone, or is not a note that can have triggers")
    wanted = _merged(current := book.in_force()[address], before, after)
    if current.fields == wanted.fields:
        return
    own = note.fragment.triggers
    changed = [k for k in own.fields | wanted.fields if getattr(own, k) != getattr(wanted, k)]
    fixed = [key for key in changed if key in (*own.fields, *own.emptied, *_FLAGS)]
    if note.collection != OWN and fixed:
        raise UsageError(
            f"`{fixed[0]}` of {address} cannot be changed here: a collection's files are never"
            " written, their own keys win, and `always` and `hold` do not count in them"
        )
    top = agent.notes.folder_of(address)
    if note.collection != OWN or (mirror_folder_of(note.file, top) and not fixed):
        book.keep_as_given(
            address, replace(NO_TRIGGERS, **{k: getattr(wanted, k) for k in changed})
        )
        return
    if changed:
        _rewrite(agent, note, changed, wanted)
    TriggerBook(agent).keep_as_given(address, NO_TRIGGERS)  # or they would fill what is left empty


def _merged(current: Triggers, before: Triggers, after: Triggers) -> Triggers:
    """Apply a change to triggers that someone else may have changed meanwhile."""
    changes: dict[str, Any] = {}
    for key in before.fields | after.fields:
        now, old, new = (getattr(each, key) for each in (current, before, after))
        if old != new and key in TRIGGER_LISTS:
            changes[key] = (*new, *(each for each in now if each not in (*old, *new)))
        elif old != new:
            changes[key] = new
    return replace(current, **changes)


def _rewrite(agent: Agent, note: Note, keys: list[str], wanted: Triggers) -> None:
    """Replace some keys of a note's front matter, in whatever spelling. The rest stays as it is."""
    text, _ = editing.read(agent, note.address)
    text = without_keys(text, {*keys, *(s for key in keys for s in _OTHER_SPELLINGS.get(key, ()))})
    if lines := render_fields(**{key: getattr(wanted, key) for key in keys}):
        text = with_front_matter(text, lines)
    now = parse_fragment(text.encode())
    expected = replace(note.fragment, triggers=now.triggers, warning=now.warning)
    if now != expected or now.triggers.fields != wanted.fields:
        raise UsageError(
            f"not saved, since the front matter of {note.address} would not read as you have"
            " chosen; change it in the note's text"
        )
    editing.save(agent, note.address, text, note.version.digest)
