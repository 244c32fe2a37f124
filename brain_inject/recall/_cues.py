"""Cut a conversation into cues, the passages that memory is searched with, and weigh them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brain_inject.history.decisions import CueSource
from brain_inject.protocol.conversation import Exchange
from brain_inject.recall.block import without_blocks
from brain_inject.walker.probe import Probe
from fragments_indexer import plain

_CUE_CHARS = 600
_MAX_CUES_BY_AGE = (4, 6, 4, 2)
"""The last number holds for all older turns. A longer turn keeps its first and its last cues."""
_CHARS_AT_EACH_END = 8_000
_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+|(?<=[。！？])|\n+")

_HALF_SATURATION = 100
"""The summed rarity of words at which a text's informativeness is 0.5."""
_FADE = 0.35
"""How much an informative turn lowers the weights of all the turns before it."""
_DECAY = 0.8
_PROMPT_WEIGHT = 1.5


@dataclass(frozen=True, slots=True)
class Cue:
    """A passage of the conversation."""

    text: str
    age: int
    """0 for what is new, 1 for the turn before it, and so on."""
    source: CueSource = "talk"
    whole: str = ""
    """The uncut text, in which literal triggers are looked for. A prompt's first cue has it."""

    @property
    def from_call(self) -> bool:
        """Whether it was cut from a tool call, and not from the conversation."""
        return self.source != "talk"

    @property
    def is_prose(self) -> bool:
        """Whether its meaning counts. Commands, paths and plain output count by their words."""
        return self.source in ("talk", "task", "error")


def cues_of(prompt: str, exchanges: Sequence[Exchange]) -> list[Cue]:
    """Cut the prompt and each exchange into passages, the newest turn first."""
    texts = [prompt, *(f"{each.prompt}\n{each.reply}" for each in reversed(exchanges))]
    cues = []
    for age, text in enumerate(texts):
        whole = _head_and_tail(without_blocks(text))
        passages = _passages(whole)
        limit = _MAX_CUES_BY_AGE[min(age, len(_MAX_CUES_BY_AGE) - 1)]
        if len(passages) > limit:
            passages = passages[: limit // 2] + passages[limit // 2 - limit :]
        cues += [Cue(passage, age) for passage in passages]
        if age == 0 and cues:
            cues[0] = Cue(cues[0].text, age, whole=whole)
    return cues


def weigh(cues: Sequence[Cue], probes: Sequence[Probe]) -> NDArray[np.float64]:
    """Weigh each cue by how informative it is, and by how little has been said since.

    So "ok go on" leaves the replies in charge, and a change of subject takes over.
    """
    ages = np.array([cue.age for cue in cues])
    information = np.array([probe.information for probe in probes], float)
    per_turn = informativeness(np.bincount(ages, information))
    recency = np.cumprod([1, *(1 - _FADE * per_turn)])[ages]
    recency *= np.where(ages, _DECAY ** (ages - 1.0), _PROMPT_WEIGHT)
    return np.asarray(recency * informativeness(information) / np.sqrt(np.bincount(ages)[ages]))


def informativeness(information: ArrayLike) -> NDArray[np.float64]:
    """Turn the summed rarity of a text's words into a share from 0 to 1."""
    return np.asarray(np.divide(information, np.add(information, _HALF_SATURATION)))


def _head_and_tail(text: str) -> str:
    if len(text) <= 2 * _CHARS_AT_EACH_END:
        return text
    return f"{text[:_CHARS_AT_EACH_END]}\n{text[-_CHARS_AT_EACH_END:]}"


@lru_cache(64)
def _passages(text: str) -> tuple[str, ...]:
    """Pack whole sentences into passages of about equal length."""
    sentences = list(_sentences(text))
    total = sum(len(sentence) + 1 for sentence in sentences)
    length = total / math.ceil(total / _CUE_CHARS or 1)
    passages: list[list[str]] = []
    offset = 0
    for sentence in sentences:
        if offset + len(sentence) / 2 > length * len(passages):
            passages.append([])
        passages[-1].append(sentence)
        offset += len(sentence) + 1
    return tuple(" ".join(passage) for passage in passages)


def _sentences(text: str) -> Iterator[str]:
    for sentence in map(plain, _SENTENCE_END.split(text)):
        yield from (sentence[i : i + _CUE_CHARS] for i in range(0, len(sentence), _CUE_CHARS))
