"""Entries, in order of priority, as a context that fits a budget."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from brain_inject._settings import Scope
from brain_inject.store._entries import SCOPES, Answer, Entry

_PIECE = re.compile(rb" ?(?:[A-Za-z][aeiou]|[AEIOUaeiou][a-z]|[A-Za-z])|.", re.DOTALL)
_SHORTEST_EXCERPT = 24
_MOST_CHARS_IN_A_TOKEN = 3


@dataclass(frozen=True, slots=True)
class Found:
    """An entry, and what of it to show."""

    entry: Entry
    text: str
    score: float
    owner: str | None = None
    """The name of the teammate whose entry it is."""


def most_tokens(text: str) -> int:
    """Count high, so as to hold for any model: a token for each byte of UTF-8.

    No byte-level tokenizer can exceed that. Two savings are safe in practice: an ASCII vowel
    shares a token with a letter beside it, and a space with the letter after it.
    """
    return _PIECE.subn(b"", text.encode(errors="replace"))[1]


_BARE_LINE = most_tokens('<entry scope="tasks" key=""></entry>')


def ranking(order: Sequence[Scope]) -> dict[Scope, int]:
    """Number the scopes by priority. Those that an agent's order leaves out follow as usual."""
    return {scope: rank for rank, scope in enumerate(dict.fromkeys([*order, *SCOPES]))}


def assemble(found: Iterable[Found], order: Sequence[Scope], budget: int) -> Answer:
    """Take scopes in order, and within each the entries as given, while there is room.

    The first entry that does not fit is cut short if a useful part does, and else passed over.
    """
    rank = ranking(order)
    taken, lines, room = [], [], budget + 1  # the last line needs no line break
    for item in sorted(found, key=lambda item: rank[item.entry.scope]):
        if fitted := _fitted(item, room - 1):
            taken.append(item)
            lines.append(fitted[0])
            room -= fitted[1] + 1
    entries, scores = tuple(each.entry for each in taken), tuple(each.score for each in taken)
    return Answer(entries, scores, "\n".join(lines), max(budget - room, 0))


def _fitted(item: Found, room: int) -> tuple[str, int] | None:
    """Give an entry's line and what it costs, if there is room for enough of it."""
    if room < _BARE_LINE:
        return None
    if (tokens := most_tokens(whole := _line(item, item.text))) <= room:
        return whole, tokens

    def cut(chars: int) -> str:
        return _line(item, item.text[:chars] + "…")

    if most_tokens(cut(_SHORTEST_EXCERPT)) > room:
        return None
    lengths = range(_SHORTEST_EXCERPT, min(len(item.text), _MOST_CHARS_IN_A_TOKEN * room))
    line = cut(lengths[bisect_right(lengths, room, key=lambda n: most_tokens(cut(n))) - 1])
    return line, most_tokens(line)


def _line(item: Found, text: str) -> str:
    entry = item.entry
    labels = f'scope="{entry.scope}" key="{escape(entry.key)}"'
    if entry.scope == "episodic":
        labels += f' date="{entry.updated_at.date()}"'
    if item.owner:
        labels += f' agent="{escape(item.owner)}"'
    return f"<entry {labels}>{escape(text, quote=False)}</entry>"
