"""The background corpus: ordinary text about software, the baseline for rarity and similarity.

A bank of three notes cannot tell which words are common, and every model has its own idea of how
alike two unrelated texts are. `background.txt` is model-written, one passage a line.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from fragments_indexer._chunking import plain
from fragments_indexer._keywords import Terms, terms_of
from fragments_indexer._languages import FUNCTION_WORDS

TRANSLATIONS = (
    "The weather is cold today, so we are staying at home.",
    "Сегодня холодная погода, поэтому мы остаёмся дома.",
    "今天天气很冷，所以我们待在家里。",
)
"""One sentence in three languages. A model that finds them alike is multilingual."""

_WORD = re.compile(r"[^\W\d_]{2,}")
_MIN_WORDS, _MIN_KNOWN_SHARE = 5, 0.25
_WEIGHT = 2
"""How many of a bank's own chunks one passage counts for."""


@cache
def passages() -> list[str]:
    """Give the background's texts."""
    lines = Path(__file__).with_name("background.txt").read_text("utf-8").splitlines()
    return [plain(line) for line in lines]


def is_familiar(text: str) -> bool:
    """Say whether a text has enough everyday English words to be English, or too few to tell."""
    words = [word for word in _WORD.findall(text) if word[1:].islower()]
    known = sum(word.lower() in _vocabulary() for word in words)
    return len(words) < _MIN_WORDS or known >= _MIN_KNOWN_SHARE * len(words)


@cache
def _vocabulary() -> frozenset[str]:
    return frozenset(_WORD.findall(" ".join(passages()).lower()))


def rarities(terms: Iterable[int], frequencies: Mapping[int, int], chunks: int) -> Terms:
    """Give each term's inverse document frequency in a bank and the background together."""
    total, background = chunks + _WEIGHT * len(passages()), _background_frequencies()
    return {
        term: math.log(total / (frequencies.get(term, 0) + _WEIGHT * background.get(term, 0) + 0.5))
        for term in terms
    }


@cache
def _background_frequencies() -> Counter[int]:
    frequencies = Counter(term for passage in passages() for term in terms_of(passage))
    return frequencies | Counter(dict.fromkeys(terms_of(FUNCTION_WORDS), len(passages()) // 2))
