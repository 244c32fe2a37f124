"""The review queue. It needs neither a model nor the brain, so it works during a run."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.forget import Forgotten, forget, put_back
from brain_inject.bank.marks import FeedbackFile, Mark, StoredMark
from brain_inject.bank.notes import Note
from brain_inject.errors import UsageError
from brain_inject.learning._links import Links, OpenQuestion
from brain_inject.learning.bucket import Bucket, LessonChange, LessonState
from fragments_indexer import digest_of, with_front_matter

QUESTIONS = ("contradiction", "proposal")
"""The kinds of change that are answered one by one."""
_PROPOSALS = {
    "hold": "Accept to have its commands stopped once in each context, with it as the reason.",
    "always": "Accept to have it shown at the start of every context.",
}


@dataclass(frozen=True, slots=True)
class _Choice:
    change: LessonChange
    item_id: str
    accept: Callable[[], Forgotten | Mark | None]
    reject: Callable[[], Forgotten | Mark | None]
    question_key: str = ""


@dataclass(frozen=True, slots=True)
class ReviewDecision:
    """A change that was accepted or rejected, with what it takes to undo that."""

    change: LessonChange
    accepted: bool
    item_id: str
    question_key: str
    before: LessonState
    after: LessonState
    retired: Forgotten | Mark | None
    """The note that it has forgotten, or the mute that it has added."""


def waiting(agent: Agent) -> list[LessonChange]:
    """Return the changes that wait for review, and then the questions."""
    return [each.change for each in _choices(agent, Bucket(agent), Links(agent))]


def given_way(agent: Agent) -> set[str]:
    """Return the addresses of the notes that were forgotten in favour of a lesson."""
    return Links(agent).given_way()


def accept(agent: Agent, ids: Sequence[str]) -> list[LessonChange]:
    """Apply these changes. Of two notes that disagree, the learned one stays."""
    return [each.change for each in decide(agent, ids, accepted=True)]


def reject(agent: Agent, ids: Sequence[str]) -> list[LessonChange]:
    """Drop these changes for good. Of two notes that disagree, the learned one is forgotten."""
    return [each.change for each in decide(agent, ids, accepted=False)]


def decide(agent: Agent, ids: Sequence[str], *, accepted: bool) -> list[ReviewDecision]:
    """Accept or reject some changes."""
    with Bucket.editing(agent) as bucket:
        links = Links(agent)
        choices = {each.change.id: each for each in _choices(agent, bucket, links)}
        if unknown := [each for each in ids if each not in choices]:
            raise UsageError(
                f"no change {unknown[0]!r} is waiting; `brain-inject review` lists them"
            )
        decisions = []
        try:
            for each in (choices[change_id] for change_id in dict.fromkeys(ids)):
                change, item_id, key = each.change, each.item_id, each.question_key
                before = bucket.state_of(item_id)
                retired = (each.accept if accepted else each.reject)()
                links.set_answered(key, answered=True)
                after = bucket.state_of(item_id)
                decisions.append(
                    ReviewDecision(change, accepted, item_id, key, before, after, retired)
                )
        finally:
            links.save(bucket)
    return decisions


def undo(agent: Agent, decision: ReviewDecision) -> None:
    """Take a decision back, so that its change waits again."""
    change, retired = decision.change, decision.retired
    # The person may have restored it already.
    gone = retired if isinstance(retired, Forgotten) and Path(retired.file).exists() else None
    with Bucket.editing(agent) as bucket:
        if bucket.state_of(decision.item_id) != decision.after:
            raise UsageError("the lesson has changed since, so that can no longer be undone")
        if decision.accepted and change.kind != "contradiction":
            bucket.revert(change, gone)
        elif gone:
            put_back(agent, gone)
        elif isinstance(retired, Mark):
            FeedbackFile(agent).remove(retired.address, turn=None)
        bucket.set_state(decision.item_id, decision.before)
        links = Links(agent)
        links.set_answered(decision.question_key, answered=False)
        links.save(bucket)


def _choices(agent: Agent, bucket: Bucket, links: Links) -> list[_Choice]:
    choices = [
        _Choice(
            step.change, step.item_id, partial(bucket.apply, step), partial(bucket.reject, step)
        )
        for step in bucket.waiting()
    ]
    for key, question, learned, other in links.open_questions(bucket):
        change = _as_change(key, question, learned, other)
        if other:
            retire = partial(_retire, agent)
            answers = partial(retire, other), partial(retire, learned)
            choices.append(_Choice(change, question.item_id, *answers, key))
        else:
            grant = partial(bucket.grant, question.item_id, question.proposes)
            choices.append(_Choice(change, question.item_id, grant, lambda: None, key))
    return choices


def _as_change(key: str, question: OpenQuestion, learned: Note, other: Note | None) -> LessonChange:
    text = learned.file.read_text("utf-8-sig")
    change_id = digest_of(f"{key} {learned.version.digest}".encode())[:8]
    change = partial(
        LessonChange, change_id, neuron="", title=learned.fragment.title, path=learned.address
    )
    if not other:
        flag = question.proposes
        granted = with_front_matter(text, f"{flag}: true\n")
        why = f"The model proposes `{flag}` for {learned.address}. {_PROPOSALS[flag]}"
        return change("proposal", text=granted, old_path=learned.address, old_text=text, why=why)
    why = (
        f"{learned.address} contradicts {other.address}. Accept to"
        f" {'forget' if other.collection == OWN else 'mute'} {other.address},"
        " reject to forget the learned one, or reword yours. Until then, they surface together."
    )
    old_text = other.file.read_text("utf-8-sig")
    return change("contradiction", text=text, old_path=other.address, old_text=old_text, why=why)


def _retire(agent: Agent, note: Note) -> Forgotten | Mark | None:
    """Keep a note from surfacing, recoverably. A collection's files are never changed."""
    if note.collection == OWN:  # which may have been the subject of two questions
        return forget(agent, note.address) if note.file.exists() else None
    file = FeedbackFile(agent)
    if any(
        (each.mark.address, each.mark.verdict) == (note.address, "mute") for each in file.read()
    ):
        return None
    mute = Mark(note.address, "mute", dt.datetime.now(dt.UTC), turn=None, prompt="")
    file.add(StoredMark(mute, gist=None))
    return mute
