"""Turn text into BM25 terms.

Qdrant stems, drops stop words and weighs. This module decides what a word is, because
notes about software are full of words that ordinary tokenizers break or miss.
"""

import re
import unicodedata
from collections.abc import Iterator

from qdrant_edge import Bm25, Bm25Config, TokenizerType

Terms = dict[int, float]
"""Hashed terms, each with its BM25 weight before inverse document frequency."""

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Lao, kana, Han, Hangul
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"  # Indic vowel signs are not \w
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|{_LETTER}++(?:(?:::|[-._/']|__){_LETTER}++)*+")
_WORD_BOUNDARY = re.compile(r"[-._/:']+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_IDENTIFIER = re.compile(
    r"\b(?=\w{5})(?:[A-Za-z]+_\w+|[A-Za-z]*[a-z][A-Z]\w+|[A-Z]+\d{3,})", re.ASCII
)
_CLITIC = re.compile(r"'(?:s|d|m|t|ll|re|ve)$")
_HEBREW_POINTS = re.compile("[\u0591-\u05bd\u05bf-\u05c7]")
_HEBREW_PREFIXES = "והבלמשכ"
_UPPERCASE_OPERATORS = frozenset(
    {"ALL", "AND", "ANY", "BETWEEN", "HAVING", "NOT", "OR", "OVER", "WHERE"}
)

_bm25 = Bm25(
    Bm25Config(tokenizer=TokenizerType.Whitespace, avg_len=80, ascii_folding=True, max_token_len=80)
)


def terms_of(text: str) -> Terms:
    """Weigh the words of a text."""
    vector = _bm25.embed_document(" ".join(_words(text)))
    return dict(zip(vector.indices, vector.values, strict=True))


def identifiers_in(text: str) -> set[int]:
    """Give the terms of the names that only code has, such as `ERR_NO_LOCK` or `getUser`."""
    return {term for name in _IDENTIFIER.findall(text) for term in _bm25.embed_query(name).indices}


def _words(text: str) -> Iterator[str]:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
        text = _HEBREW_POINTS.sub("", text)
    for match in _TOKEN.finditer(text):
        word = match[0]
        if match[1]:
            # Without spaces to go by, every pair of characters may be a word.
            yield from (word[at : at + 2] for at in range(max(1, len(word) - 1)))
        elif word.isalpha() and word.islower():
            yield word
        else:
            yield from _variants(word)


def _variants(word: str) -> Iterator[str]:
    """Give a word whole, so that an exact match counts most, and then its parts."""
    if word.endswith("n't"):
        return
    word = _CLITIC.sub("", word)
    yield f"={word}" if word in _UPPERCASE_OPERATORS else word  # in capitals, it is an operator
    if len(parts := _WORD_BOUNDARY.split(word)) > 1:
        yield from parts
    elif len(word) > 3 and word[0] in _HEBREW_PREFIXES:
        yield word[1:]
