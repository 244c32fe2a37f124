"""Measure what each passage has to do with the work at hand, and what kind of notes it is among."""

from functools import lru_cache

import numpy as np

from brain_inject.history.decisions import CueSource
from brain_inject.recall._firing import Fired
from brain_inject.recall._pool import CandidatePool, Column, stack
from brain_inject.recall._wording import Wording, wording_of
from brain_inject.text.shell import commands_in
from brain_inject.walker.probe import NO_SAMPLE, Sample
from fragments_indexer import TRIGGER_LISTS

_MIN_TERMS, _TERMS_PADDING = 20, 30
"""The weights were fitted on notes of at least so many terms, so a shorter one loses no more."""
_TITLE_PADDING = 5


def work_features(pool: CandidatePool, fired: list[list[Fired]]) -> dict[str, Column]:
    """Give the features of the `work` model. `fired` has the triggers that fired, by passage."""
    wordings = [wording_of(f"{each.title}\n{each.text}") for each in pool.passages]
    ones = np.ones(len(wordings))
    sizes = [max(len(each.terms), _MIN_TERMS) + _TERMS_PADDING for each in pool.passages]
    return {
        "in_turn": ones * pool.in_turn,
        "first_turn": ones * (pool.cues[-1].age <= pool.in_turn),
        "size": np.log(sizes),
        "rule": np.array([each.kind == "rule" for each in pool.triggers], float),
        "rule_wording": np.array([each.commanding + each.personal for each in wordings]),
        "has_triggers": np.array([each.say_when for each in pool.triggers], float),
        "call_in_title": _call_in_title(pool),
        **_quotes(pool, wordings),
        **{key: np.array([_strength(each, key) for each in fired]) for key in TRIGGER_LISTS},
    }


def project_features(pool: CandidatePool) -> dict[str, Column]:
    """Give the features of the `project` model. They describe a passage's collection."""
    talk = [p.direction for cue, p in zip(pool.cues, pool.probes, strict=True) if not cue.from_call]
    directions = stack(talk)
    ordinary = {name: sample.ordinary_nearness(directions) for name, sample in pool.samples.items()}
    samples = [pool.samples.get(each.collection, NO_SAMPLE) for each in pool.passages]
    return {
        "ordinary": np.array([ordinary.get(each.collection, 0.0) for each in pool.passages]),
        "neighbours": np.array([each.neighbours for each in samples]),
        "rules": np.array([_commanding(each) for each in samples]),
        "sampled": np.array([len(each.texts) for each in samples], float),
    }


@lru_cache(16)
def _commanding(sample: Sample) -> float:
    return sum(Wording(text).commanding for text in sample.texts) / (len(sample.texts) or 1)


def _strength(fired: list[Fired], key: str) -> float:
    return max((each.strength for each in fired if each.match.key == key), default=0.0)


def _call_in_title(pool: CandidatePool) -> Column:
    """Give the most of each title that one cue from a tool call names, with words by rarity."""
    calls = [
        probe.terms for cue, probe in zip(pool.cues, pool.probes, strict=True) if cue.from_call
    ]
    named = [
        max((sum(terms.get(t, 0) for t in each.title_terms) for terms in calls), default=0)
        for each in pool.passages
    ]
    return np.divide(named, [each.title_rarity + _TITLE_PADDING for each in pool.profiles])


def _quotes(pool: CandidatePool, wordings: list[Wording]) -> dict[str, Column]:
    """Say which passages quote a command, a message or a path of the calls."""

    def whole(*sources: CueSource) -> list[str]:
        return [cue.whole for cue in pool.cues if cue.source in sources]

    commands = {command for line in whole("command") for command in commands_in(line)}
    paths, output = whole("path"), "\n".join(whole("output", "error")).casefold()
    errors = "\n".join(whole("error")).casefold()
    forbids = np.array([any(map(each.forbids, commands)) for each in wordings])
    quotes_call = [
        any(map(each.quotes_command, commands)) or each.quotes_message(output) for each in wordings
    ]
    warns = forbids | [each.quotes_message(errors) for each in wordings]
    is_short = [each.chunk_count == 1 for each in pool.passages]  # a long note warns of much
    return {
        "quotes_call": 1.0 * (forbids | quotes_call),
        "quotes_path": np.array([any(map(each.quotes_path, paths)) for each in wordings], float),
        "warns": 1.0 * (warns & is_short),
    }
