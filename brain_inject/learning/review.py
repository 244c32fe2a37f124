"""The review queue. It needs neither a model nor the brain, so it works during a run."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.forget import forget
from brain_inject.bank.marks import FeedbackFile, Mark, StoredMark
from brain_inject.bank.notes import Note
from brain_inject.errors import UsageError
from brain_inject.learning._links import Links, OpenQuestion
from brain_inject.learning.bucket import Bucket, LessonChange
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
    accept: Callable[[], object]
    reject: Callable[[], object]
    question_key: str = ""


def waiting(agent: Agent) -> list[LessonChange]:
    """Return the changes that wait for review, and then the questions."""
    return [each.change for each in _choices(agent, Bucket(agent), Links(agent))]


def given_way(agent: Agent) -> set[str]:
    """Return the addresses of the notes that were forgotten in favour of a lesson."""
    return Links(agent).given_way()


def accept(agent: Agent, ids: Sequence[str]) -> list[LessonChange]:
    """Apply these changes. Of two notes that disagree, the learned one stays."""
    return _decide(agent, ids, accepted=True)


def reject(agent: Agent, ids: Sequence[str]) -> list[LessonChange]:
    """Drop these changes for good. Of two notes that disagree, the learned one is forgotten."""
    return _decide(agent, ids, accepted=False)


def _decide(agent: Agent, ids: Sequence[str], *, accepted: bool) -> list[LessonChange]:
    with Bucket.editing(agent) as bucket:
        links = Links(agent)
        choices = {each.change.id: each for each in _choices(agent, bucket, links)}
        if unknown := [each for each in ids if each not in choices]:
            raise UsageError(
                f"no change {unknown[0]!r} is waiting; `brain-inject review` lists them"
            )
        chosen = [choices[each] for each in dict.fromkeys(ids)]
        try:
            for each in chosen:
                (each.accept if accepted else each.reject)()
                if each.question_key:
                    links.answer(each.question_key)
        finally:
            links.save(bucket)
    return [each.change for each in chosen]


def _choices(agent: Agent, bucket: Bucket, links: Links) -> list[_Choice]:
    choices = [
        _Choice(step.change, partial(bucket.apply, step), partial(bucket.reject, step))
        for step in bucket.waiting()
    ]
    for key, question, learned, other in links.open_questions(bucket):
        change = _as_change(key, question, learned, other)
        if other:
            retire = partial(_retire, agent)
            choices.append(_Choice(change, partial(retire, other), partial(retire, learned), key))
        else:
            grant = partial(bucket.grant, question.item_id, question.proposes)
            choices.append(_Choice(change, grant, lambda: None, key))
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
