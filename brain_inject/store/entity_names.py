"""Normalise the names of entities, and find the names that a text may hold."""

import re
import unicodedata

_SEPARATOR = re.compile(r"[\s_-]+")
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Lao, kana, Han, Hangul
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|\S")
_MAX_WORDS_IN_A_NAME = 10
_MAX_WORDS_READ = 200
_MAX_NAME_CHARS = 200


def name_of(entity: str) -> str:
    """Fold letter case and separators, so that `David Cohen` is `david-cohen`."""
    folded = _SEPARATOR.sub(" ", unicodedata.normalize("NFKC", entity).casefold()).strip()
    return folded[:_MAX_NAME_CHARS] or entity


def names_in(text: str) -> set[str]:
    """Give every short run of whole words, folded like a name."""
    folded = _SEPARATOR.sub(" ", unicodedata.normalize("NFKC", text).casefold())
    words = list(_WORD.finditer(folded))[:_MAX_WORDS_READ]
    return {
        folded[first.start() : last.end()]
        for at, first in enumerate(words)
        for last in words[at : at + _MAX_WORDS_IN_A_NAME]
    }
