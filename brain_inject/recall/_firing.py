"""Find the triggers that a moment's newest cues fire."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from brain_inject.recall._cues import Cue
from brain_inject.walker.probe import Probe
from brain_inject.walker.triggers import TriggerMatch, TriggerTable

_MAX_PHRASES = 8
_MAX_FILES = 24
_UNRELATED = 0.4
"""Up to this cosine, a `when` phrase says nothing."""
MIN_NAMED_STRENGTH = 0.2
"""A weaker trigger adds too little to be given as the reason."""


class Fired(NamedTuple):
    """A trigger that has fired, and how much that says."""

    match: TriggerMatch
    strength: float
    """From 0 to 1. For `when` it rises with nearness; else it falls as more files fire at once."""


def fired_by(cues: Sequence[Cue], probes: Sequence[Probe], table: TriggerTable) -> list[Fired]:
    """Match commands, paths and errors by their letters, and `when` phrases by their meaning."""
    fired: list[Fired] = []
    for cue, probe in zip(cues, probes, strict=True):
        if cue.age == 0:
            fired += _literal(cue, table)
        if cue.age == 0 and probe.vector is not None and cue.source != "error":
            fired += [
                Fired(match, strength_of(cosine))
                for match, cosine in table.for_meaning(probe.vector, _MAX_PHRASES)
                if cosine > _UNRELATED
            ]
    return fired


def strength_of(cosine: float) -> float:
    """Give the strength of a `when` phrase that is so near to a cue."""
    return (cosine - _UNRELATED) / (1 - _UNRELATED)


def _literal(cue: Cue, table: TriggerTable) -> Iterator[Fired]:
    look_up = {"command": table.for_command, "path": table.for_path}
    matches = look_up.get(cue.source, table.for_error)(cue.whole)
    longest = {match.file: match for match in sorted(matches, key=lambda each: len(each.value))}
    for match in list(longest.values())[-_MAX_FILES:]:
        yield Fired(match, len(longest) ** -0.5)
