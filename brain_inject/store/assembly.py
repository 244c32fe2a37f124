"""Assemble entries, in order of priority, into a context that fits a budget."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape, unescape

from brain_inject.bank.settings import Scope
from brain_inject.store.entries import SCOPES, Answer, Entry
from brain_inject.text.tokens import tokens_at_most

_MIN_EXCERPT_CHARS = 24
_MAX_CHARS_IN_A_TOKEN = 3


@dataclass(frozen=True, slots=True)
class ScoredEntry:
    """An entry, its score, and the part of its text to show."""

    entry: Entry
    text: str
    score: float
    owner: str | None = None
    """The name of the teammate whose entry it is."""


_EMPTY_LINE_TOKENS = tokens_at_most('<entry scope="tasks" key=""></entry>')


def scope_ranks(order: Sequence[Scope]) -> dict[Scope, int]:
    """Number the scopes by priority. Those that an agent's order leaves out follow as usual."""
    return {scope: rank for rank, scope in enumerate(dict.fromkeys([*order, *SCOPES]))}


def assemble(found: Iterable[ScoredEntry], order: Sequence[Scope], budget: int) -> Answer:
    """Take scopes in order, and within each the entries as given, while there is room.

    The first entry that does not fit is cut short if a useful part does, and else passed over.
    """
    rank = scope_ranks(order)
    taken, lines, room = [], [], budget + 1  # the last line needs no line break
    for item in sorted(found, key=lambda item: rank[item.entry.scope]):
        if fitted := _fit_line(item, room - 1):
            taken.append(item)
            lines.append(fitted[0])
            room -= fitted[1] + 1
    entries, scores = tuple(each.entry for each in taken), tuple(each.score for each in taken)
    return Answer(entries, scores, "\n".join(lines), max(budget - room, 0))


def refitted(answer: Answer, budget: int, count_tokens: Callable[[str], int]) -> Answer:
    """Fit an answer that was made for a larger budget into this one, by a caller's count."""
    lines = re.findall("<entry .*?</entry>", answer.context, re.DOTALL)  # their text is escaped
    kept: dict[int, str] = {}
    room = budget
    for at, whole in enumerate(lines):
        if line := _shortened(whole, room, count_tokens):
            kept[at] = line
            room -= count_tokens(f"{line}\n")
    while kept and count_tokens("\n".join(kept.values())) > budget:  # counts need not add up
        kept.popitem()
    entries, scores = (answer.entries[at] for at in kept), (answer.scores[at] for at in kept)
    context = "\n".join(kept.values())
    return Answer(tuple(entries), tuple(scores), context, count_tokens(context) if kept else 0)


def _shortened(line: str, room: int, count_tokens: Callable[[str], int]) -> str | None:
    def fits(candidate: str) -> bool:
        return count_tokens(f"{candidate}\n") <= room

    if fits(line):
        return line
    tag, _, rest = line.partition(">")
    text = unescape(rest.removesuffix("</entry>"))
    return _longest_excerpt(f"{tag}>", text, fits)


def _fit_line(item: ScoredEntry, room: int) -> tuple[str, int] | None:
    """Give an entry's line and what it costs, if there is room for enough of it."""
    if room < _EMPTY_LINE_TOKENS:
        return None
    tag = _opening_tag(item)
    if (tokens := tokens_at_most(whole := _line(tag, item.text))) <= room:
        return whole, tokens
    start = item.text[: _MAX_CHARS_IN_A_TOKEN * room]
    line = _longest_excerpt(tag, start, fits=lambda each: tokens_at_most(each) <= room)
    return (line, tokens_at_most(line)) if line else None


def _longest_excerpt(tag: str, text: str, fits: Callable[[str], bool]) -> str | None:
    """Give the line with the longest start of a text that fits, unless that is too little."""

    def cut(chars: int) -> str:
        return _line(tag, f"{text[:chars]}…")

    lengths = range(_MIN_EXCERPT_CHARS, len(text))
    if not (lengths and fits(cut(lengths[0]))):
        return None
    return cut(lengths[bisect_right(lengths, False, key=lambda n: not fits(cut(n))) - 1])


def _line(tag: str, text: str) -> str:
    return f"{tag}{escape(text, quote=False)}</entry>"


def _opening_tag(item: ScoredEntry) -> str:
    entry = item.entry
    labels = f'scope="{entry.scope}" key="{escape(entry.key)}"'
    if entry.scope == "episodic":
        labels += f' date="{entry.updated_at.date()}"'
    if item.owner:
        labels += f' agent="{escape(item.owner)}"'
    return f"<entry {labels}>"
