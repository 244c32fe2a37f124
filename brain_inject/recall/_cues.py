"""The pieces of a conversation that memory is searched with, and how much each one counts."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brain_inject.recall._block import without_blocks
from brain_inject.recall._conversation import Exchange
from brain_inject.walker import Probe
from fragments_indexer import plain

_CUE_CHARS = 600
_MOST_CUES = (4, 6, 4, 2)
"""By age; the last holds for all older turns. A longer turn is read at its start and its end."""
_READ_AT_EACH_END = 8_000
_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+|(?<=[。！？])|\n+")

_HALF_SAID = 100
"""The summed rarity of words at which a text says half of what a text can."""
_FADE = 0.35
"""How far a turn that says a lot pushes back all the turns before it."""
_DECAY = 0.8
_PROMPT_WEIGHT = 1.5


@dataclass(frozen=True, slots=True)
class Cue:
    """A passage of the conversation."""

    text: str
    age: int
    """0 for the new prompt, 1 for the last exchange, and so on."""


def cues_of(prompt: str, exchanges: Sequence[Exchange]) -> list[Cue]:
    """Cut the prompt and each exchange into passages, the newest turn first."""
    texts = [prompt, *(f"{each.prompt}\n{each.reply}" for each in reversed(exchanges))]
    cues = []
    for age, text in enumerate(texts):
        passages = _passages(_ends(without_blocks(text)))
        most = _MOST_CUES[min(age, len(_MOST_CUES) - 1)]
        if len(passages) > most:
            passages = passages[: most // 2] + passages[most // 2 - most :]
        cues += [Cue(passage, age) for passage in passages]
    return cues


def weigh(cues: Sequence[Cue], probes: Sequence[Probe]) -> NDArray[np.float64]:
    """Count a cue by how much it says, and by how little has been said since.

    So "ok go on" leaves the replies in charge, and a change of subject takes over.
    """
    ages = np.array([cue.age for cue in cues])
    information = np.array([probe.information for probe in probes], float)
    said_in_turn = said(np.bincount(ages, information))
    recency = np.cumprod([1, *(1 - _FADE * said_in_turn)])[ages]
    recency *= np.where(ages, _DECAY ** (ages - 1.0), _PROMPT_WEIGHT)
    return np.asarray(recency * said(information) / np.sqrt(np.bincount(ages)[ages]))


def said(information: ArrayLike) -> NDArray[np.float64]:
    """Turn the summed rarity of a text's words into a share from 0 to 1."""
    return np.asarray(np.divide(information, np.add(information, _HALF_SAID)))


def _ends(text: str) -> str:
    if len(text) <= 2 * _READ_AT_EACH_END:
        return text
    return f"{text[:_READ_AT_EACH_END]}\n{text[-_READ_AT_EACH_END:]}"


@lru_cache(64)
def _passages(text: str) -> tuple[str, ...]:
    """Pack whole sentences into passages of about equal length."""
    sentences = list(_sentences(text))
    total = sum(len(sentence) + 1 for sentence in sentences)
    length = total / math.ceil(total / _CUE_CHARS or 1)
    passages: list[list[str]] = []
    done = 0
    for sentence in sentences:
        if done + len(sentence) / 2 > length * len(passages):
            passages.append([])
        passages[-1].append(sentence)
        done += len(sentence) + 1
    return tuple(" ".join(passage) for passage in passages)


def _sentences(text: str) -> Iterator[str]:
    for sentence in map(plain, _SENTENCE_END.split(text)):
        yield from (sentence[at : at + _CUE_CHARS] for at in range(0, len(sentence), _CUE_CHARS))
