"""Reduce short notes to the words that carry their facts, so that they can be compared."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath

from fragments_indexer import Passage, plain, terms_of

Words = frozenset[str]

_WORD = re.compile(r"\d+(?:[.:]\d+)+|[^\W_]+(?:['’]t\b)?")
_CLAUSE_END = re.compile(r"[.;:!?]\s|[()]|\b(?:and|but|because|unless|except|until|so|which)\b")
_NEGATED = re.compile(
    r"(?:\b(?:instead of|rather than|over)|, (?:not|never))\b(.*?)(?=[.,;:]|$| (?:to|for|in|when) )"
    r"|(?:\b(?:not|never|no|nobody|nothing|cannot|without|avoid|stopped|dropped)|n['’]t)\b([^.,;:]*)"
    r"|(?:^|(?<=[.,;:]))([^.,;:]*)\b(?:forbidden|banned|prohibited|disallowed)",
    re.IGNORECASE,
)
_PARTICULAR = re.compile(r"\b\w*\d[\w.:]*|(?<=[a-z,] )[A-Z]\w+|\w+[_/.]\w+")
_SYMBOL = re.compile(r"[<>]=?(?= ?\d)|(?<=\w)(?:\+\+|#)")
_DIRECTIONS = frozenset({"from", "to", "into", "before", "after", "over", "than"})
_SERIAL_NUMBER = re.compile(r" \d\d?$")
_OPPOSITES = re.findall(
    r"(\w+)/(\w+)",
    "must/may user/team on/off before/after above/below over/under up/down most/least all/some",
)
_FILLERS = """
    always ever every never must need require shall rather instead avoid forbidden banned prohibited
    please remember note reminder rule convention policy standard default generally also per
    prefer preference like want favour favor favourite favorite choose chosen choice stick
    use run go get got take taken make made keep kept put set give live sit find found reach
    allow may nobody disallowed store save hold
    locate location available user team project repo repository codebase code source thing way
"""
"""Words by which two wordings of one fact often differ, and two facts seldom."""
_SYNONYMS = {
    word: group.split()[0]
    for group in (
        "short brief concise terse succinct",
        "answer answers response responses reply replies",
        "database db",
        "folder directory",
    )
    for word in group.split()
}
_MIN_ROOT_CHARS = 4
_MAX_NAME_WORDS = 3


@dataclass(frozen=True, slots=True)
class Statement:
    """What a note says. Each word is given as its root."""

    words: Words
    denied: Words
    particulars: Words
    """The numbers and names."""
    clauses: tuple[Words, ...]
    spelling: tuple[str, ...]
    """Every word as it is written, in order."""
    symbols: Words
    """The signs that change a fact, as in "C++" and "< 20"."""

    def contradicts(self, other: "Statement") -> bool:
        """Say whether one denies what the other says, says its opposite, or turns it round."""
        return self._denies(other) or self._opposes(other) or self._turns_round(other)

    def _denies(self, other: "Statement") -> bool:
        denied_here = self.denied & (other.words - other.denied)
        denied_there = other.denied & (self.words - self.denied)
        if self.denied and other.denied:
            return bool(denied_here and denied_there)
        return 0 < len(self.denied | other.denied) <= 2 * len(denied_here | denied_there)

    def _opposes(self, other: "Statement") -> bool:
        here, there = {*self.spelling} - {*other.spelling}, {*other.spelling} - {*self.spelling}
        return self.symbols != other.symbols or any(
            {a, b} & here and {a, b} & there for a, b in _OPPOSITES
        )

    def _turns_round(self, other: "Statement") -> bool:
        """Tell "billing calls orders" from "orders calls billing"."""
        changes = [(a, b) for a, b in zip(self.spelling, other.spelling, strict=False) if a != b]
        if len(changes) == 2 and changes[0] == changes[1][::-1]:
            return True
        return sorted(self.spelling) == sorted(other.spelling) and any(
            (self._after(word) - other._after(word)) and (other._after(word) - self._after(word))
            for word in _DIRECTIONS
        )

    def _after(self, word: str) -> set[str]:
        return {*self.spelling[self.spelling.index(word) :]} if word in self.spelling else set()


def statements_of(passages: Sequence[Passage]) -> list[Statement]:
    """Read passages together, so that they all give one root for the forms of one word."""
    texts = [(_title_of(passage), passage.text) for passage in passages]
    roots = _roots({word for pair in texts for word in _spelling(plain(" ".join(pair)))})
    return [_statement(title, body, roots) for title, body in texts]


@lru_cache(4096)
def term_of(word: str) -> int | None:
    """Give the index's term for a word, or None for a stop word."""
    return min(terms_of(word), default=None)


def _statement(title: str, markdown: str, roots: Mapping[str, str]) -> Statement:
    def words_of(*texts: str) -> Words:
        return frozenset(roots[word] for word in _spelling(" ".join(texts)) if word in roots)

    body = plain(markdown)
    denials = map("".join, _NEGATED.findall(f"{title}. {body}"))
    return Statement(
        words=words_of(title, body),
        denied=words_of(*denials),
        particulars=words_of(*_PARTICULAR.findall(f"{title}. {body}")),
        clauses=tuple(map(words_of, _CLAUSE_END.split(body))),
        spelling=tuple(_spelling(f"{title} {body}")),
        symbols=frozenset(_SYMBOL.findall(f"{title} {markdown}")),
    )


def _title_of(passage: Passage) -> str:
    """Give the title, unless it is a short file name. The 2 of "Indentation 2" is no fact."""
    name = re.split("[-_ ]+", PurePosixPath(passage.path).stem)
    if passage.title.split() == name and len(name) <= _MAX_NAME_WORDS:
        return ""
    return _SERIAL_NUMBER.sub("", plain(passage.title))


def _spelling(text: str) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in _WORD.findall(text.lower())]


def _roots(words: set[str]) -> dict[str, str]:
    """Give each word that carries a fact its root, so that "allergy" meets "allergic"."""
    fillers = {None, *map(term_of, _FILLERS.split())}
    roots: dict[str, str] = {}
    by_term: dict[int | None, str] = {}
    last = ""
    for word in sorted(word for word in words if term_of(word) not in fillers):
        length = max(_MIN_ROOT_CHARS, min(len(last), len(word)) - 1)
        is_form = word.isalpha() and last[:length] == word[:length]
        roots[word] = by_term.setdefault(term_of(word), last if is_form else word)
        last = roots[word]
    return roots
