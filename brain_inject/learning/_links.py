"""How lessons stand to the rest of the bank: repeats of its notes, and questions for the person.

Use it only while the bucket is locked, or without saving.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from brain_inject.bank.agent import Agent
from brain_inject.bank.notes import Note, NoteFiles
from brain_inject.bank.sidecar import Dispute, NoteVersion, Repeat, editing_sidecar
from brain_inject.learning import _folder
from brain_inject.learning._lessons import Lesson, only_tool_output
from brain_inject.learning.bucket import Bucket, LessonChange
from fragments_indexer import NO_TRIGGERS

_RECORD_FILE = "links.json"


@dataclass(frozen=True, slots=True)
class _RepeatLink:
    named: str
    """The address that the model gave."""
    wording: str
    source_count: int
    repeat: Repeat


@dataclass(frozen=True, slots=True)
class OpenQuestion:
    """What the person is asked about one wording of a lesson."""

    item_id: str
    wording: str
    contradicts: NoteVersion | None = None
    proposes: str = ""
    answered: bool = False


@dataclass
class _LinksRecord:
    format: int = _folder.FORMAT
    repeats: dict[str, _RepeatLink] = field(default_factory=dict)
    questions: dict[str, OpenQuestion] = field(default_factory=dict)
    """By the lesson's id and the subject. An answered one stays, so that it is not asked again."""


class Links:
    """Follows the lessons, so that an undo or a retraction takes their links away too."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._record = _folder.load(agent, _RECORD_FILE, _LinksRecord)

    @cached_property
    def files(self) -> NoteFiles:
        """The bank's files, as they were when this was first used."""
        return NoteFiles(self._agent)

    def update(
        self, lessons: Mapping[str, Lesson], bucket: Bucket
    ) -> tuple[dict[str, Lesson], list[LessonChange]]:
        """Give the lessons that need a fragment, and a change for each new repeat."""
        before, self._record = self._record, _LinksRecord()
        repeating = {bucket.path_of(item_id) for item_id, each in lessons.items() if each.repeats}
        own, changes = {}, []
        for item_id, written in lessons.items():
            old = before.repeats.get(item_id)
            asked = before.questions.get(f"{item_id} contradicts {written.repeats}")
            lesson = _overturned(
                written, old, is_asked=bool(asked and asked.wording == written.digest)
            )
            # A fragment that is itself about to give way can stand in for no lesson.
            link = None if lesson.repeats in repeating else self._link(lesson, old)
            if link:
                self._record.repeats[item_id] = link
                if not old or link.source_count > old.source_count:
                    address = link.repeat.note.address
                    changes.append(
                        LessonChange("", "repeated", lesson.neuron, lesson.title, address)
                    )
            else:
                own[item_id] = lesson
                self._record.questions |= self._questions(item_id, lesson, bucket, before)
        return own, changes

    def open_questions(
        self, bucket: Bucket
    ) -> Iterator[tuple[str, OpenQuestion, Note, Note | None]]:
        """Give each question's key, with the learned fragment and the note that it contradicts.

        Whoever rewords or deletes that note, or deletes the fragment, has answered.
        """
        for key, question in self._record.questions.items():
            path = None if question.answered else bucket.path_of(question.item_id, question.wording)
            if path and (learned := self.files.get(path)):
                if question.contradicts:
                    if other := self._unchanged(question.contradicts):
                        yield key, question, learned, other
                elif not getattr(learned.fragment.triggers, question.proposes):
                    yield key, question, learned, None

    def given_way(self) -> set[str]:
        """Give the addresses of the notes that were forgotten in favour of a lesson."""
        answered = (each.contradicts for each in self._record.questions.values() if each.answered)
        return {note.address for note in answered if note and not self.files.get(note.address)}

    def set_answered(self, key: str, *, answered: bool) -> None:
        """Close a question, or open it again."""
        if question := self._record.questions.get(key):
            self._record.questions[key] = replace(question, answered=answered)

    def save(self, bucket: Bucket) -> None:
        """Save the links, and put what recall needs of them in the sidecar."""
        self.__dict__.pop("files", None)  # the bucket has changed them
        _folder.save(self._agent, _RECORD_FILE, self._record)
        with editing_sidecar(self._agent) as sidecar:
            sidecar.repeats = [link.repeat for link in self._record.repeats.values()]
            sidecar.disputes = [
                Dispute(learned.address, other.version)
                for _, _, learned, other in self.open_questions(bucket)
                if other
            ]

    def _link(self, lesson: Lesson, old: _RepeatLink | None) -> _RepeatLink | None:
        """Link a lesson to the note that it repeats.

        If the person has deleted that note, the lesson stays away until it is taught again.
        """
        if not lesson.repeats or lesson.contradicts:
            return None
        is_known = old is not None and old.named == lesson.repeats
        if old and is_known and old.source_count == len(lesson.sources):
            return old
        note = self.files.get(lesson.repeats)
        if not (note := note or (self._unchanged(old.repeat.note) if old and is_known else None)):
            return None
        written_on = str(note.fragment.date or "")
        later = {each.conversation for each in lesson.sources if each.date >= written_on}
        repeat = Repeat(note.version, lesson.triggers, len(later))
        if only_tool_output(lesson.sources[old.source_count if old and is_known else 0 :]):
            repeat = old.repeat if old and is_known else Repeat(note.version, NO_TRIGGERS, 0)
        return _RepeatLink(lesson.repeats, lesson.digest, len(lesson.sources), repeat)

    def _questions(
        self, item_id: str, lesson: Lesson, bucket: Bucket, before: _LinksRecord
    ) -> dict[str, OpenQuestion]:
        questions = {}
        if lesson.contradicts and lesson.contradicts != bucket.path_of(item_id):
            old = before.questions.get(key := f"{item_id} contradicts {lesson.contradicts}")
            if old:
                questions[key] = old
            elif note := self.files.get(lesson.contradicts):
                questions[key] = OpenQuestion(item_id, "", contradicts=note.version)
        if lesson.proposes == "always" or (lesson.proposes and lesson.triggers.commands):
            old = before.questions.get(key := f"{item_id} proposes {lesson.proposes}")
            questions[key] = old or OpenQuestion(item_id, "", proposes=lesson.proposes)
        return {key: replace(each, wording=lesson.digest) for key, each in questions.items()}

    def _unchanged(self, version: NoteVersion) -> Note | None:
        """Find a note with the same words. Only if it has left its place are the others read."""
        notes = [note] if (note := self.files.get(version.address)) else self.files
        return next((each for each in notes if each.version.words == version.words), None)


def _overturned(lesson: Lesson, old: _RepeatLink | None, *, is_asked: bool) -> Lesson:
    """Take a lesson that repeated a note, and has been overturned since, to contradict that note.

    A model may leave `repeats` as it was when it rewrites the rest.
    """
    reworded = old and old.named == lesson.repeats and old.wording != lesson.digest
    if lesson.contradicted and (reworded or is_asked):
        return replace(lesson, repeats="", contradicts=lesson.contradicts or lesson.repeats)
    return lesson
