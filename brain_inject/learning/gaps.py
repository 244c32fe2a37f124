"""A queue of searches that found nothing, kept for the brain since a search may not load it."""

from collections.abc import Sequence
from dataclasses import dataclass

from filelock import FileLock

from brain_inject.bank.agent import ALL, OWN, Agent
from brain_inject.learning import _folder
from brain_inject.protocol.search import Hit, Query
from brain_inject.text.secrets import redact

_FILE = "gaps.json"
_MAX_QUESTIONS, _MAX_CHARS = 20, 300
_MIN_ANSWER_SCORE = 0.3


@dataclass(frozen=True, slots=True)
class _Gaps:
    questions: tuple[str, ...] = ()
    format: int = _folder.FORMAT


def gaps(agent: Agent) -> tuple[str, ...]:
    """Return the queued searches, oldest first."""
    return _folder.load(agent, _FILE, _Gaps).questions


def is_gap(query: Query, hits: list[Hit]) -> bool:
    """Say whether a search shows that the bank lacks something.

    The nearest fragments always come back, so it goes by their scores. A search that was narrowed
    shows nothing.
    """
    narrowed = query.buckets or query.tags or query.since or query.until or query.collections
    whole_bank = not narrowed and not query.min_score and not {OWN, ALL}.isdisjoint(query.tiers)
    return whole_bank and all(hit.score < _MIN_ANSWER_SCORE for hit in hits)


def note_gap(agent: Agent, query: str) -> None:
    """Queue a query, without its secrets."""
    question = " ".join(redact(query).split())[:_MAX_CHARS].encode(errors="replace").decode()
    if question:
        _edit(agent, drop=[question], add=[question])


def drop_gaps(agent: Agent, questions: Sequence[str]) -> None:
    """Remove questions from the queue."""
    _edit(agent, drop=questions, add=())


def _edit(agent: Agent, drop: Sequence[str], add: Sequence[str]) -> None:
    with FileLock(_folder.writable_path(agent, "gaps.lock")):
        questions = (*(each for each in gaps(agent) if each not in drop), *add)
        _folder.save(agent, _FILE, _Gaps(questions[-_MAX_QUESTIONS:]))
