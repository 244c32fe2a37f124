"""Give one note exactly the triggers that a person has chosen."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.notes import Note
from brain_inject.errors import UsageError
from brain_inject.learning.kept_triggers import TriggerBook
from brain_inject.tending import editing
from brain_inject.text.front_matter import render_fields
from fragments_indexer import (
    NO_TRIGGERS,
    TRIGGER_LISTS,
    Triggers,
    parse_fragment,
    read_triggers,
    with_front_matter,
)


def typed_triggers(agent: Agent, fields: Mapping[str, Any], *, check: bool = True) -> Triggers:
    """Read triggers as a person has typed them. With `check`, refuse any that could not work."""
    written = {key: "true" if value is True else value for key, value in fields.items() if value}
    if paths := written.get("paths"):
        written["paths"] = [str(each).removeprefix(f"{agent.root}/") for each in paths]
    triggers, warnings = read_triggers(written)
    if check and warnings:
        raise UsageError(warnings[0])
    return triggers


def set_triggers(agent: Agent, address: str, before: Triggers, after: Triggers) -> None:
    """Make a person's change to a note's triggers.

    They all go into its front matter. Only beside a collection's file, which is never changed,
    are they kept in the sidecar.
    """
    book = TriggerBook(agent)
    if not (note := book.notes.get(address)):
        raise UsageError(f"{address} is gone, or is not a note that can have triggers")
    own, current = note.fragment.triggers, book.in_force()[address]
    wanted = _merged(current, before, after)
    changes = {
        key: getattr(wanted, key)
        for key in own.fields | wanted.fields
        if getattr(own, key) != getattr(wanted, key)
    }
    if note.collection != OWN:
        if fixed := changes.keys() & {*own.fields, *own.emptied, "always", "hold"}:
            raise UsageError(
                f"`{min(fixed)}` of {address} cannot be changed here: a collection's files are"
                " never written, their own keys win, and `always` and `hold` do not count in them"
            )
        book.keep_as_given(address, replace(NO_TRIGGERS, **changes))
        return
    if changes:
        _rewrite(agent, note, changes, wanted)
    if current != own:  # the kept ones would fill what was left empty
        TriggerBook(agent).keep_as_given(address, NO_TRIGGERS)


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


def _rewrite(agent: Agent, note: Note, changes: Mapping[str, object], wanted: Triggers) -> None:
    """Replace some keys of a note's front matter. If a comment goes too, keep the old version."""
    old, _ = editing.read(agent, note.address)
    new = with_front_matter(old, render_fields(**changes), replacing=changes)
    now = parse_fragment(new.encode())
    expected = replace(note.fragment, triggers=now.triggers, warning=now.warning)
    if now != expected or now.triggers.fields != wanted.fields:
        raise UsageError(
            f"not saved, since the front matter of {note.address} would not read as you have"
            " chosen; change it in the note's text"
        )
    loses_comment = new.count(" #") < old.count(" #")
    editing.save(agent, note.address, new, note.version.digest, keep_old=loses_comment)
