"""Measure each candidate passage, giving the features that the gate weighs."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brain_inject.recall._cues import informativeness
from brain_inject.recall._firing import Fired
from brain_inject.recall._pool import CandidatePool, Column, stack
from brain_inject.recall._work_evidence import project_features, work_features
from fragments_indexer import identifiers_in

_SOFTENING = 0.3
"""The power to which `word_peak` raises a cue's weight, so that a match in an old cue counts."""
_SATURATION = 1.5
_NORM_PADDING = 5
"""Added to a text's norm, so that one word shared with a short text is not a perfect match."""
_CHUNKS_PADDING, _TERMS_PADDING = 100, 30
"""Added to the sizes of the index and of a passage, so that neither wins by being tiny."""
_BRIEF_INFORMATION = 30
"""The summed rarity of four or five words."""
_RARE_AS_ONE_IN = 150


@dataclass(frozen=True, slots=True)
class Evidence:
    """The measurements of a pool's passages."""

    features: dict[str, Column]
    fragment_starts: NDArray[np.intp]
    """The index of each fragment's first passage."""
    similarity: Column
    """The best raw cosine with a cue; NaN where only words can be compared."""
    exact: NDArray[np.bool_]
    """Whether the passage has a rare identifier that the latest turns name."""
    passage_score: Column
    """A score that picks which of a fragment's passages is shown."""
    fired: list[list[Fired]]
    """The triggers of each passage's fragment that have fired."""
    asks: bool
    """Whether anything new calls for an answer: a prompt, a subagent's task or an error."""
    files_with_triggers: int


def measure(pool: CandidatePool) -> Evidence:
    """Compare every cue with every passage, by meaning, by words and by triggers.

    `docs/recall.md` says what each feature means.
    """
    passages = pool.passages
    files = [(each.collection, each.path) for each in passages]
    starts = np.flatnonzero([a != b for a, b in zip(files, [None, *files], strict=False)])
    in_prompt = np.array([cue.age == 0 for cue in pool.cues])
    information = np.array([probe.information for probe in pool.probes])
    prompt_says = float(informativeness(information[in_prompt].sum()))
    crowd = math.log(pool.chunks + _CHUNKS_PADDING)

    meaning, similarity = _meaning_features(pool, in_prompt, prompt_says)
    words, exact = _word_features(pool)
    best = np.maximum.reduceat(words["overlap"], starts)
    features = meaning | words
    features |= {
        "overlap_in_crowd": crowd * np.repeat(best, np.diff([*starts, len(passages)])),
        # A few words are near whatever shares one of them.
        "brevity": meaning["drift"] * _BRIEF_INFORMATION / (_BRIEF_INFORMATION + information.sum()),
        "crowd": np.full(len(passages), crowd),
        "prompt_says": np.full(len(passages), prompt_says),
        "opening": np.array([each.position == 0 for each in passages], float),
        "length": np.log([len(each.terms) + _TERMS_PADDING for each in passages]),
        "siblings": np.log([each.chunk_count for each in passages]),
    }
    by_file = defaultdict(list)
    for each in pool.fired:
        by_file[each.match.file.collection, each.match.file.path].append(each)
    fired = [by_file[file] for file in files]
    return Evidence(
        features=features | work_features(pool, fired) | project_features(pool),
        fragment_starts=starts,
        similarity=similarity,
        exact=exact,
        passage_score=meaning["contrast"] + words["cosine"],
        fired=fired,
        asks=not pool.in_turn or any(cue.from_call and cue.is_prose for cue in pool.cues),
        files_with_triggers=pool.files_with_triggers,
    )


def _meaning_features(
    pool: CandidatePool, in_prompt: NDArray[np.bool_], prompt_says: float
) -> tuple[dict[str, Column], Column]:
    cues = stack([probe.direction for probe in pool.probes])
    passages = stack([profile.direction for profile in pool.profiles])
    similarity = np.full(len(passages), np.nan)
    if not (cues.size and passages.size):
        names = ("contrast", "drift", "turn")
        return dict.fromkeys(names, np.zeros(len(passages))), similarity
    cosines = cues @ passages.T
    centre = pool.weights**2 @ cues
    drift = passages @ centre / (np.linalg.norm(centre) or 1)
    prompt = cosines[in_prompt].max(axis=0) if in_prompt.any() else drift
    padded = np.vstack([cosines, np.zeros((2, len(passages)))])  # so that a lone cue can stand out
    features = {
        # A note on the project's subject is near every cue; the one that matters stands out in one.
        "contrast": padded.max(axis=0) - np.median(padded, axis=0),
        "drift": drift,
        "turn": (prompt - drift) * prompt_says,
    }
    raw = stack([p.vector for p in pool.probes]) @ stack([p.vector for p in pool.passages]).T
    return features, np.where(passages.any(axis=1), raw.max(axis=0), similarity)


def _word_features(pool: CandidatePool) -> tuple[dict[str, Column], NDArray[np.bool_]]:
    rarities = {term: rarity for probe in pool.probes for term, rarity in probe.terms.items()}
    columns = {term: column for column, term in enumerate(rarities)}
    rarity = np.array(list(rarities.values()))
    cues = np.zeros((len(pool.probes), len(columns)))
    for row, probe in zip(cues, pool.probes, strict=True):
        row[[columns[term] for term in probe.repeats]] = list(probe.repeats.values())
    passages, titles = np.zeros((2, len(pool.passages), len(columns)))
    for i, passage in enumerate(pool.passages):
        for term in columns.keys() & passage.terms.keys():
            passages[i, columns[term]] = passage.terms[term]
            titles[i, columns[term]] = term in passage.title_terms

    conversation = pool.weights @ cues
    conversation = rarity * conversation / (conversation + _SATURATION)
    conversation /= np.linalg.norm(conversation) or 1
    unit_passages = passages * rarity / [[profile.norm] for profile in pool.profiles]
    shares = unit_passages * conversation
    each_cue = rarity * (cues > 0)
    each_cue /= np.linalg.norm(each_cue, axis=1, keepdims=True) + _NORM_PADDING
    features = {
        "cosine": shares.sum(axis=1),
        # Without the best word, because one shared word is usually a coincidence.
        "overlap": shares.sum(axis=1) - shares.max(axis=1, initial=0),
        "bm25": passages @ conversation,
        "word_peak": (unit_passages @ each_cue.T * pool.weights**_SOFTENING).max(axis=1),
        "title": titles @ rarity / [p.title_rarity + _NORM_PADDING for p in pool.profiles],
    }
    latest = " ".join(cue.text for cue in pool.cues if cue.age <= 1)
    rare = [t for t in identifiers_in(latest) if rarities.get(t, 0) > math.log(_RARE_AS_ONE_IN)]
    return features, np.asarray(passages[:, [columns[term] for term in rare]].any(axis=1))
