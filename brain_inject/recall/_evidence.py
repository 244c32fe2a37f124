"""What speaks for and against each candidate passage, in numbers that the gate can weigh."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brain_inject.recall._cues import Cue, said
from brain_inject.walker import Probe, Profile
from fragments_indexer import Passage, identifiers_in

Column = NDArray[np.floating]
"""One number for each passage."""

_SOFTENING = 0.3
"""One close match counts even in an older cue, so there a weight is raised to this power."""
_SATURATION = 1.5
_LEAST_NORM = 5
"""Added to a short text's weight, so that one shared word is not a perfect match."""
_LEAST_CROWD, _LEAST_TERMS = 100, 30
"""A tiny bank or a one-line note has fewer chance matches, but must not win by that alone."""
_BRIEF = 30
"""The summed rarity of four or five words."""
_RARE_AS_ONE_IN = 150


@dataclass(frozen=True, slots=True)
class Scene:
    """A conversation's cues, and the passages that they found in one index."""

    cues: Sequence[Cue]
    probes: Sequence[Probe]
    weights: NDArray[np.float64]
    passages: Sequence[Passage]
    """Those of one fragment follow each other."""
    profiles: Sequence[Profile]
    chunks: int
    """The size of the index."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """A scene, measured."""

    features: dict[str, Column]
    fragments: NDArray[np.intp]
    """Where each fragment's passages start."""
    similarity: Column
    """The best plain cosine with a cue; not a number where only words can be compared."""
    exact: NDArray[np.bool_]
    """Whether the passage has a rare identifier that the latest turns name."""
    aptness: Column
    """Which of a fragment's passages is the one to show."""


def measure(scene: Scene) -> Evidence:
    """Compare every cue with every passage, by meaning and by words."""
    passages = scene.passages
    files = [(each.collection, each.path) for each in passages]
    fragments = np.flatnonzero([a != b for a, b in zip(files, [None, *files], strict=False)])
    in_prompt = np.array([cue.age == 0 for cue in scene.cues])
    information = np.array([probe.information for probe in scene.probes])
    prompt_says = float(said(information[in_prompt].sum()))
    crowd = math.log(scene.chunks + _LEAST_CROWD)

    meaning, similarity = _by_meaning(scene, in_prompt, prompt_says)
    words, exact = _by_words(scene)
    best = np.maximum.reduceat(words["overlap"], fragments)
    features = meaning | words
    features |= {
        "overlap_in_crowd": crowd * np.repeat(best, np.diff([*fragments, len(passages)])),
        # A few words are near whatever shares one of them.
        "brevity": meaning["drift"] * _BRIEF / (_BRIEF + information.sum()),
        "crowd": np.full(len(passages), crowd),
        "prompt_says": np.full(len(passages), prompt_says),
        "opening": np.array([each.position == 0 for each in passages], float),
        "length": np.log([len(each.terms) + _LEAST_TERMS for each in passages]),
        "siblings": np.log([each.siblings for each in passages]),
    }
    return Evidence(features, fragments, similarity, exact, meaning["contrast"] + words["cosine"])


def _by_meaning(
    scene: Scene, in_prompt: NDArray[np.bool_], prompt_says: float
) -> tuple[dict[str, Column], Column]:
    cues = _rows([probe.direction for probe in scene.probes])
    passages = _rows([profile.direction for profile in scene.profiles])
    similarity = np.full(len(passages), np.nan)
    if not (cues.size and passages.size):
        names = ("contrast", "drift", "turn")
        return dict.fromkeys(names, np.zeros(len(passages))), similarity
    cosines = cues @ passages.T
    centre = scene.weights**2 @ cues
    drift = passages @ centre / (np.linalg.norm(centre) or 1)
    prompt = cosines[in_prompt].max(axis=0) if in_prompt.any() else drift
    padded = np.vstack([cosines, np.zeros((2, len(passages)))])  # so that a lone cue can stand out
    features = {
        # A note on the project's subject is near every cue; the one that matters stands out in one.
        "contrast": padded.max(axis=0) - np.median(padded, axis=0),
        "drift": drift,
        "turn": (prompt - drift) * prompt_says,
    }
    plain = _rows([p.vector for p in scene.probes]) @ _rows([p.vector for p in scene.passages]).T
    return features, np.where(passages.any(axis=1), plain.max(axis=0), similarity)


def _by_words(scene: Scene) -> tuple[dict[str, Column], NDArray[np.bool_]]:
    rarities = {term: rarity for probe in scene.probes for term, rarity in probe.terms.items()}
    columns = {term: column for column, term in enumerate(rarities)}
    rarity = np.array(list(rarities.values()))
    cues = np.zeros((len(scene.probes), len(columns)))
    for row, probe in zip(cues, scene.probes, strict=True):
        row[[columns[term] for term in probe.repeats]] = list(probe.repeats.values())
    passages, titles = np.zeros((2, len(scene.passages), len(columns)))
    for at, passage in enumerate(scene.passages):
        for term in columns.keys() & passage.terms.keys():
            passages[at, columns[term]] = passage.terms[term]
            titles[at, columns[term]] = term in passage.title_terms

    talk = scene.weights @ cues
    talk = rarity * talk / (talk + _SATURATION)
    talk /= np.linalg.norm(talk) or 1
    unit_passages = passages * rarity / [[profile.norm] for profile in scene.profiles]
    shares = unit_passages * talk
    each_cue = rarity * (cues > 0)
    each_cue /= np.linalg.norm(each_cue, axis=1, keepdims=True) + _LEAST_NORM
    features = {
        "cosine": shares.sum(axis=1),
        # Without the best word, because one shared word is usually a coincidence.
        "overlap": shares.sum(axis=1) - shares.max(axis=1, initial=0),
        "bm25": passages @ talk,
        "word_peak": (unit_passages @ each_cue.T * scene.weights**_SOFTENING).max(axis=1),
        "title": titles @ rarity / [p.title_rarity + _LEAST_NORM for p in scene.profiles],
    }
    latest = " ".join(cue.text for cue in scene.cues if cue.age <= 1)
    names = [t for t in identifiers_in(latest) if rarities.get(t, 0) > math.log(_RARE_AS_ONE_IN)]
    return features, np.asarray(passages[:, [columns[term] for term in names]].any(axis=1))


def _rows(vectors: Sequence[NDArray[np.float32] | None]) -> NDArray[np.float32]:
    """Stack vectors, with zeros for those that are missing."""
    nothing = np.zeros(max((len(v) for v in vectors if v is not None), default=0), np.float32)
    return np.array([nothing if vector is None else vector for vector in vectors])
