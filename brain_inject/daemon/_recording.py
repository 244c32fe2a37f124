"""Turn a recollection into a decision that is fit to be kept. No prompt waits for this."""

import datetime as dt
from functools import lru_cache

from brain_inject._agent import address_of
from brain_inject._decisions import Contender, Decision, LoggedCue, Outcome
from brain_inject._secrets import redact
from brain_inject._settings import Settings
from brain_inject._tokens import count_tokens
from brain_inject.recall import Conversation, Exchange, Recollection, Verdict
from brain_inject.recall._cues import cues_of
from brain_inject.recall._gate import CUT_OFFS

_PROMPT_CHARS, _NAME_CHARS, _CLASSIC_CUE_CHARS = 300, 200, 3000
_MOST_CANDIDATES = 24
_UNCUT_CHARS = 20_000
"""A longer text may have lost its middle, and a `<private>` tag with it, so its end is dropped."""


def decision_of(
    conversation: Conversation,
    settings: Settings,
    recollection: Recollection,
    *,
    harness: str,
    session: str,
    seconds: float,
    late: bool = False,
) -> Decision:
    """Leave out all secrets, and whatever would let a record grow without bound."""
    outcome: Outcome = "silent" if recollection.due else "cadence"
    if late or recollection.block:
        outcome = "late" if late else "spoke"
    return Decision(
        time=dt.datetime.now(dt.UTC),
        harness=harness,
        session=_clean(session)[:_NAME_CHARS],
        turn=conversation.turn,
        prompt=" ".join(_clean(conversation.prompt).split())[:_PROMPT_CHARS],
        outcome=outcome,
        cues=_cues(conversation, settings) if recollection.due else (),
        candidates=tuple(map(_contender, recollection.verdicts[:_MOST_CANDIDATES])),
        entries=tuple(_clean(entry)[:_NAME_CHARS] for entry in recollection.entries),
        tokens=0 if late else count_tokens(recollection.block),
        milliseconds=round(seconds * 1000, 1),
        strategy=settings.strategy,
        gate=CUT_OFFS[settings.eagerness] if settings.strategy == "drift" else None,
        floor=settings.min_similarity,
        every=settings.every or 1,
    )


def _cues(conversation: Conversation, settings: Settings) -> tuple[LoggedCue, ...]:
    """Cut the cues again from clean text, since a secret that was cut in two would go unseen."""
    if settings.strategy == "classic":
        replies = [_clean(each.reply) for each in conversation.exchanges if each.reply]
        text = "\n\n".join(replies[-settings.replies :])
        return (LoggedCue(text[:_CLASSIC_CUE_CHARS], 1),) if text else ()
    latest = conversation.exchanges[-settings.replies :]
    exchanges = [Exchange(_clean(each.prompt), _clean(each.reply)) for each in latest]
    return tuple(LoggedCue(c.text, c.age) for c in cues_of(_clean(conversation.prompt), exchanges))


def _contender(verdict: Verdict) -> Contender:
    candidate, passage = verdict.candidate, verdict.candidate.passage
    return Contender(
        address_of(passage.collection, passage.path),
        _clean(passage.title)[:_NAME_CHARS],
        round(candidate.score, 4),
        candidate.similarity and round(candidate.similarity, 4),
        verdict.outcome,
        passage.digest[:8],
    )


def _clean(text: str) -> str:
    return _redacted(text if len(text) < _UNCUT_CHARS else text[: _UNCUT_CHARS // 2])


@lru_cache(64)
def _redacted(text: str) -> str:
    return redact(text).encode(errors="replace").decode()
