"""Turn recall's result into a record for the recall log. No prompt waits for this."""

import datetime as dt
import re
from dataclasses import replace
from functools import lru_cache

from brain_inject.bank.settings import Settings
from brain_inject.history.decisions import (
    CALL_FAILED,
    CALL_VERBS,
    LoggedCandidate,
    LoggedCue,
    Moment,
    Outcome,
    RecallDecision,
)
from brain_inject.protocol.conversation import AgentCall, Conversation, Exchange
from brain_inject.recall._call_cues import gist_of
from brain_inject.recall._gate import CUT_OFFS, Candidate
from brain_inject.recall._strategies import STRATEGIES
from brain_inject.recall.in_context import REVISION_CHARS
from brain_inject.recall.pipeline import RecallResult
from brain_inject.text.secrets import redact
from brain_inject.text.tokens import estimate_tokens
from brain_inject.walker.addresses import address

_PROMPT_CHARS, _NAME_CHARS, _CUE_CHARS = 300, 200, 3000
_MAX_CANDIDATES = 24
_MAX_UNCUT_CHARS = 20_000
"""Only the start of a longer text is kept: it may have lost a `<private>` tag with its middle."""

_MAX_CALLS = 8
_SUBJECT_CHARS = 300
_ASKS_FOR_SECRET = re.compile(r"secret|token|passw|credential|key\b|env\b", re.IGNORECASE)
_RANDOM_TOKEN = re.compile(r"(?<![A-Za-z\d+/])(?=[A-Za-z+/]*+\d)[A-Za-z\d+/]{24,}")
_END_OF_SECRET = re.compile("</private>|END[A-Z0-9 ]* PRIVATE KEY", re.IGNORECASE)


def build_decision(
    conversation: Conversation,
    settings: Settings,
    result: RecallResult,
    *,
    harness: str,
    session: str,
    seconds: float,
    late: bool = False,
    moment: Moment | None = None,
) -> RecallDecision:
    """Make the record of a moment, without secrets and within a bounded size.

    Without a `moment`, it is `tools` if the conversation has calls, and else `prompt`.
    """
    moment = moment or ("tools" if conversation.calls else "prompt")
    failed_first = sorted(conversation.calls, key=lambda call: not call.failed)
    calls = tuple(map(_clean_call, failed_first[:_MAX_CALLS]))
    searched = result.due and moment not in ("hold", "start")
    outcome: Outcome = "silent" if result.due else "cadence"
    if late or result.block:
        outcome = "late" if late else "spoke"
    logged = _with_muted(result)[:_MAX_CANDIDATES]
    return RecallDecision(
        time=dt.datetime.now(dt.UTC),
        harness=harness,
        session=_clean(session)[:_NAME_CHARS],
        turn=conversation.turn,
        moment=moment,
        prompt=" ".join(_clean(conversation.prompt).split())[:_PROMPT_CHARS],
        calls=tuple(map(_describe_call, calls)),
        folder=_clean(conversation.folder)[:_NAME_CHARS],
        outcome=outcome,
        cues=_logged_cues(conversation, calls, settings) if searched else (),
        candidates=tuple(_logged_candidate(candidate, why) for candidate, why in logged),
        entries=tuple(_clean(entry)[:_NAME_CHARS] for entry in result.entries),
        tokens=0 if late else estimate_tokens(result.block),
        milliseconds=round(seconds * 1000, 1),
        strategy=settings.strategy,
        gate=CUT_OFFS[settings.eagerness] if settings.strategy == "drift" else None,
        floor=settings.min_similarity,
        every=settings.every or 1,
    )


def _with_muted(result: RecallResult) -> list[tuple[Candidate, str]]:
    """Put each muted fragment among the candidates by its score. The first explains a silence."""
    outcomes = list(result.outcomes)
    for muted in result.find_muted():
        is_behind = [each.score < muted.score or why == "always share" for each, why in outcomes]
        outcomes.insert([*is_behind, True].index(True), (muted, "muted"))
    return outcomes


def _logged_cues(
    conversation: Conversation, calls: tuple[AgentCall, ...], settings: Settings
) -> tuple[LoggedCue, ...]:
    """Cut the cues again from redacted text, since a secret that was cut in two would go unseen."""
    latest = conversation.exchanges[-settings.replies - 1 :]  # the last may have no reply yet
    exchanges = tuple(Exchange(_clean(each.prompt), _clean(each.reply)) for each in latest)
    redacted = Conversation(_clean(conversation.prompt), exchanges, calls=calls)
    cues = STRATEGIES[settings.strategy].cues(redacted, settings)
    return tuple(LoggedCue(cue.text[:_CUE_CHARS], cue.age, cue.source) for cue in cues)


def _logged_candidate(candidate: Candidate, outcome: str) -> LoggedCandidate:
    passage = candidate.passage
    return LoggedCandidate(
        address=address(passage),
        title=_clean(passage.title)[:_NAME_CHARS],
        score=round(candidate.score, 4),
        similarity=candidate.similarity and round(candidate.similarity, 4),
        outcome=outcome,
        revision=passage.digest[:REVISION_CHARS],
        trigger=candidate.trigger and _clean(candidate.trigger)[:_NAME_CHARS],
        audience=candidate.audience,
    )


def _describe_call(call: AgentCall) -> str:
    subject = " ".join(call.subject.split())[:_NAME_CHARS]
    return f"{CALL_VERBS[call.kind]} {subject}{CALL_FAILED if call.failed else ''}"


def _clean_call(call: AgentCall) -> AgentCall:
    """Take out a call's secrets, and only then cut it short."""
    output = _clean(call.output)
    # A private key may have lost its beginning before it came here, and a password has no pattern.
    if _END_OF_SECRET.search(output) or (_ASKS_FOR_SECRET.search(call.subject) and not call.failed):
        output = output and "[redacted]"
    output = gist_of(_RANDOM_TOKEN.sub("[redacted]", output))
    return replace(call, subject=_clean(call.subject)[:_SUBJECT_CHARS], output=output)


def _clean(text: str) -> str:
    return _cached_redact(text if len(text) < _MAX_UNCUT_CHARS else text[: _MAX_UNCUT_CHARS // 2])


@lru_cache(64)
def _cached_redact(text: str) -> str:
    return redact(text).encode(errors="replace").decode()
