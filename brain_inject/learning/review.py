"""The review queue. It needs neither a model nor the brain, so it works during a run."""

import datetime as dt
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.forget import forget, restore
from brain_inject.bank.marks import FeedbackFile, Mark, StoredMark
from brain_inject.bank.notes import Note, NoteFiles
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
    accept: Callable[[], object]
    reject: Callable[[], object]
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
    muted: frozenset[str]
    """The notes that it has muted."""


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
                before, muted = bucket.state_of(each.item_id), _muted(agent)
                (each.accept if accepted else each.reject)()
                links.set_answered(each.question_key, answered=True)
                after, muted = bucket.state_of(each.item_id), _muted(agent) - muted
                decisions.append(
                    ReviewDecision(
                        each.change, accepted, each.item_id, each.question_key, before, after, muted
                    )
                )
        finally:
            links.save(bucket)
    return decisions


def undo(agent: Agent, decision: ReviewDecision) -> None:
    """Take a decision back, so that its change waits again."""
    change = decision.change
    with Bucket.editing(agent) as bucket:
        if bucket.state_of(decision.item_id) != decision.after:
            raise UsageError("the lesson has changed since, so that can no longer be undone")
        if change.kind == "contradiction":
            loser = change.old_path if decision.accepted else change.path
            if loser in decision.muted:
                FeedbackFile(agent).remove(loser, turn=None)
            elif not NoteFiles(agent).get(loser):
                restore(agent, loser)
        elif decision.accepted:
            bucket.revert(change)
        bucket.set_state(decision.item_id, decision.before)
        links = Links(agent)
        links.set_answered(decision.question_key, answered=False)
        links.save(bucket)


def _muted(agent: Agent) -> frozenset[str]:
    with suppress(UsageError):  # feedback that cannot be read has no effect
        marks = (each.mark for each in FeedbackFile(agent).read())
        return frozenset(mark.address for mark in marks if mark.verdict == "mute")
    return frozenset()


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


def _retire(agent: Agent, note: Note) -> None:
    """Keep a note from surfacing, recoverably. A collection's files are never changed."""
    if note.collection != OWN:
        mute = Mark(note.address, "mute", dt.datetime.now(dt.UTC), turn=None, prompt="")
        FeedbackFile(agent).add(StoredMark(mute, gist=None))
    elif note.file.exists():  # it may have been the subject of two questions
        forget(agent, note.address)
