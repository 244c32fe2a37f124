"""The triggers that a model writes: their schema, and what is kept of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from brain_inject.text.secrets import redact
from brain_inject.text.shell import only_reads
from fragments_indexer import KINDS, TRIGGER_LISTS, Triggers, read_triggers

_MAX_EACH, _MAX_CHARS = 8, 200
_MIN_ERROR_CHARS = 5
_EVERYWHERE = {"git", "error", "error:", "failed", "failure", "fatal", "warning", "exception"}

TRIGGER_PROPERTIES: dict[str, Any] = {
    "kind": {"type": "string", "enum": list(KINDS)},
    **{key: {"type": "array", "items": {"type": "string"}} for key in TRIGGER_LISTS},
}


def checked_triggers(written: Mapping[str, object]) -> Triggers:
    """Read a model's triggers, without secrets and without those that would fire all the time.

    `always` and `hold` are never read, for only the person sets them.
    """
    triggers, _ = read_triggers({key: written[key] for key in TRIGGER_PROPERTIES if key in written})

    def kept(texts: tuple[str, ...]) -> tuple[str, ...]:
        telling = (t for t in texts if len(t) <= _MAX_CHARS and t.lower() not in _EVERYWHERE)
        return tuple(t for t in telling if redact(t) == t)[:_MAX_EACH]

    return replace(
        triggers,
        when=kept(triggers.when),
        commands=tuple(c for c in kept(triggers.commands) if " " in c or not only_reads(c)),
        paths=tuple(glob for glob in kept(triggers.paths) if glob.strip("*?/.")),
        errors=tuple(text for text in kept(triggers.errors) if len(text) >= _MIN_ERROR_CHARS),
        emptied=(),
    )
