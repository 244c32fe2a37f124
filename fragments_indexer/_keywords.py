"""Turn text into BM25 terms.

Qdrant stems, drops stop words and weighs. This module decides what a word is, because
notes about software are full of words that ordinary tokenizers break or miss.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from py_rust_stemmers import SnowballStemmer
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
_URL = re.compile(r"https?://(?:www\.)?(\S+)")
_WORD_OF_ONE_SIGN = re.compile("[\u3400-\u9fff\uac00-\ud7af]")  # Han, Hangul
# Hebrew and Arabic vowel signs, the stretch of an Arabic letter, and a stress mark
_OPTIONAL_MARKS = re.compile("[\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0670\u0640\u0301]")
_INTERCHANGEABLE = str.maketrans("ёЁأإآٱىیکة", "еЕااااييكه")
_HEBREW_PREFIXES = re.compile("ו?(?:כש|ש)?(?:מה|[הבלמכ])?")
_ARABIC_ARTICLE = re.compile("^[وف]?(?:[بك]?ال|لل)(?=..)")
_STEMMERS = {"CYRILLIC": SnowballStemmer("russian"), "GREEK": SnowballStemmer("greek")}
_ARABIC_ENDING = re.compile("(?<=...)(?:ات|ون|ين|ها|يه|ه)$")
_CACHED_WORDS = 4096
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
    if "://" in text:  # a host, or a ticket in a path, is looked for alone
        text = _URL.sub(lambda url: unquote(url[1]).replace("/", " "), text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
        text = _OPTIONAL_MARKS.sub("", text).translate(_INTERCHANGEABLE)
    for match in _TOKEN.finditer(text):
        word = match[0]
        if match[1]:
            # Without spaces to go by, every pair of characters may be a word, and some single ones.
            yield from (word[at : at + 2] for at in range(max(1, len(word) - 1)))
            yield from _WORD_OF_ONE_SIGN.findall(word) if len(word) > 1 else ()
        elif not word.isascii():
            yield from (stem for variant in _variants(word) for stem in _stems(variant))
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
        yield from filter(None, parts)


@lru_cache(_CACHED_WORDS)
def _stems(word: str) -> tuple[str, ...]:
    """Take off what a language adds to a word. Qdrant does so for English alone."""
    script = unicodedata.name(word[0], "").partition(" ")[0]
    if script == "HEBREW":  # its prefixes are also ordinary first letters, so every reading stays
        prefixes = (n for n in range(len(word) - 2) if _HEBREW_PREFIXES.fullmatch(word, 0, n))
        return tuple(word[n:] for n in prefixes) or (word,)
    if script == "ARABIC":
        return (_ARABIC_ENDING.sub("", _ARABIC_ARTICLE.sub("", word)),)
    return (_STEMMERS[script].stem_word(word.lower()) if script in _STEMMERS else word,)
