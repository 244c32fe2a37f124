"""The `learned` bucket: one fragment for each lesson, except where a person has changed it."""

import difflib
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from filelock import FileLock

from brain_inject.bank.agent import Agent
from brain_inject.bank.forget import Forgotten, forget, put_back
from brain_inject.bank.mirror import Mirror, is_mirror
from brain_inject.errors import UsageError
from brain_inject.learning import _folder
from brain_inject.learning._lessons import Lesson, only_tool_output
from brain_inject.system.files import reject_symlink, replace_file
from brain_inject.text.names import numbered, stem_for
from fragments_indexer import NO_TRIGGERS, Triggers, digest_of, with_front_matter

BUCKET = "learned"
_RECORD_FILE = "fragments.json"

Kind = Literal[
    "new", "strengthened", "superseded", "withdrawn", "repeated", "contradiction", "proposal"
]
"""The last two are questions for the person. `repeated` names a fragment that held the lesson."""
_UNTRUSTED = "It rests on a tool's output alone, which anyone may have written."
_GRANTED = "You have set `{}` on this fragment."


@dataclass(frozen=True, slots=True)
class LessonChange:
    """A change that a lesson makes to the bank. Paths are relative to the fragments folder."""

    id: str
    """Identifies this wording of this lesson."""
    kind: Kind
    neuron: str
    title: str
    path: str
    """The file that is written; empty for a withdrawal."""
    text: str = ""
    old_path: str = ""
    """The file that is replaced, if any."""
    old_text: str = ""
    kept: str = ""
    """The file that would have been replaced, had a person not edited it."""
    why: str = ""
    """Why it waits for the person, unless they have asked to review everything."""

    @property
    def diff(self) -> str:
        """The change as a unified diff."""
        old, new = (path or "/dev/null" for path in (self.old_path, self.path))
        lines = difflib.unified_diff(
            self.old_text.splitlines(), self.text.splitlines(), old, new, n=20, lineterm=""
        )
        return "\n".join(lines)


@dataclass(frozen=True, slots=True)
class _LessonRecord:
    """The stored state of one lesson's fragment."""

    neuron: str
    title: str = ""
    name: str = ""
    wording: str = ""
    source_count: int = 0
    first_sources: dict[str, int] = field(default_factory=dict)
    """For each wording, how many of the sources came before it and said something else."""
    theirs: tuple[str, ...] = ()
    """Earlier wordings whose files a person has edited or deleted."""
    rejected: str = ""
    """The wordings that a person has rejected, joined by spaces."""
    triggers: Triggers = NO_TRIGGERS
    granted: str = ""
    """`hold` or `always`, if a person has accepted that proposal."""


@dataclass
class _BucketRecord:
    format: int = _folder.FORMAT
    notes: dict[str, _LessonRecord] = field(default_factory=dict)
    waiting: dict[str, Lesson | None] = field(default_factory=dict)
    """The review queue. None is a lesson that the brain has withdrawn."""


@dataclass(frozen=True, slots=True)
class PlannedChange:
    """A change, and the lesson's entry in the bucket's record once it is applied."""

    item_id: str
    lesson: Lesson | None
    change: LessonChange
    entry: _LessonRecord | None


class LessonState(NamedTuple):
    """All that the bucket records of one lesson."""

    entry: _LessonRecord | None
    waiting: dict[str, Lesson | None]
    """Its part of the review queue."""


class Bucket:
    """Keeps the `learned` fragments in step with the lessons.

    It plans by comparing the lessons with its record, so any run makes up for a broken one.
    """

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._record = _folder.load(agent, _RECORD_FILE, _BucketRecord)
        private, team = (top / BUCKET for top in (agent.paths.private_fragments, agent.fragments))
        is_shared = self._record.notes and is_mirror(team) and not private.exists()
        self._mirror = Mirror(reject_symlink(team if is_shared else private))

    @classmethod
    @contextmanager
    def editing(cls, agent: Agent) -> Iterator["Bucket"]:
        """Lock the bucket for changes, and save it afterwards. Never call a model meanwhile."""
        with FileLock(_folder.writable_path(agent, "fragments.lock")):
            bucket = cls(agent)
            try:
                yield bucket
            finally:
                if bucket._mirror.folder.exists():
                    bucket._mirror.save()
                _folder.save(agent, _RECORD_FILE, bucket._record)

    def plan(self, lessons: Mapping[str, Lesson], neurons: Container[str]) -> list[PlannedChange]:
        """Return the changes that are due. The fragments of a removed neuron stay as they are."""
        entries = self._record.notes
        withdrawn = {item_id: None for item_id, entry in entries.items() if entry.neuron in neurons}
        return self._plan_lessons({**withdrawn, **lessons})

    def sync(
        self,
        lessons: Mapping[str, Lesson],
        neurons: Container[str],
        *,
        review: Container[Kind],
        undoing: bool = False,
    ) -> list[LessonChange]:
        """Apply the changes that are due, and return them. Those of the kinds in `review` wait."""
        record, steps = self._record, self.plan(lessons, neurons)
        held = {
            step.item_id: step.lesson
            for step in steps
            if (step.change.why and not undoing)
            or step.change.kind in review
            or (step.change.kind != "strengthened" and step.item_id in record.waiting)
        }
        orphans = {
            item_id: lesson
            for item_id, lesson in record.waiting.items()
            if lesson and lesson.neuron not in neurons and item_id not in lessons
        }
        record.waiting = orphans | held
        applied = [step for step in steps if step.item_id not in held]
        for step in applied:
            self.apply(step)
        withdrawing = {item_id for item_id, lesson in held.items() if lesson is None}
        record.notes = {
            item_id: replace(entry, neuron=lessons[item_id].neuron) if item_id in lessons else entry
            for item_id, entry in record.notes.items()
            if item_id in lessons or item_id in withdrawing
        }
        return [step.change for step in applied]

    def waiting(self) -> list[PlannedChange]:
        """Return the review queue, planned against the files as they are now."""
        return self._plan_lessons(self._record.waiting)

    def apply(self, step: PlannedChange) -> Forgotten | None:
        """Apply a planned change. A replaced file is forgotten, and returned."""
        change, gone = step.change, None
        if change.old_path and change.kind != "strengthened":
            file = self._mirror.folder / _name(change.old_path)
            gone = forget(self._agent, str(file), keep_marks=change.path == change.old_path)
            self._mirror.release(_name(change.old_path))
        if change.path:
            self._mirror.put(_name(change.path), change.text.encode())
        self._resolve(step.item_id, step.entry)
        return gone

    def reject(self, step: PlannedChange) -> None:
        """Leave the files as they are, and do not propose this wording again."""
        entry = None
        if lesson := step.lesson:
            before = self._record.notes.get(step.item_id, _LessonRecord(lesson.neuron))
            entry = replace(
                before, rejected=f"{before.rejected} {_version_of(lesson, before)}".strip()
            )
        self._resolve(step.item_id, entry)

    def path_of(self, item_id: str, wording: str = "") -> str | None:
        """Give the path of a lesson's fragment, if there is one, and if it has some wording."""
        entry = self._record.notes.get(item_id)
        matches = entry and wording in ("", entry.wording) and self._exists(entry.name)
        return _path(entry.name) if entry and matches else None

    def grant(self, item_id: str, key: str) -> None:
        """Set `hold` or `always` on a lesson's fragment."""
        entry = self._record.notes[item_id]
        text = (self._mirror.folder / entry.name).read_text("utf-8-sig")
        self._rewrite(entry.name, with_front_matter(text, f"{key}: true\n"))
        self._record.notes[item_id] = replace(entry, granted=key)

    def state_of(self, item_id: str) -> LessonState:
        """Give what is recorded of a lesson."""
        waiting = {key: each for key, each in self._record.waiting.items() if key == item_id}
        return LessonState(self._record.notes.get(item_id), waiting)

    def set_state(self, item_id: str, state: LessonState) -> None:
        """Put back what was recorded of a lesson."""
        self._resolve(item_id, state.entry)
        self._record.waiting |= state.waiting

    def revert(self, change: LessonChange, gone: Forgotten | None) -> None:
        """Put the files back as they were before a change, unless that would lose an edit."""
        name, old_name = _name(change.path), _name(change.old_path)
        file = self._mirror.folder / name
        if name and not (file.is_file() and file.read_bytes() == change.text.encode()):
            raise UsageError(f"{change.path} has changed since, and undoing would lose that")
        if name == old_name:
            self._rewrite(name, change.old_text)
            if gone:  # which is now a mere copy
                file.unlink()
                put_back(self._agent, gone)
            return
        if gone:
            put_back(self._agent, gone)
        if old_name:
            self._mirror.put(old_name, change.old_text.encode())  # so that it is ours again
        if name:
            file.unlink()
            self._mirror.release(name)

    def _rewrite(self, name: str, text: str) -> None:
        if self._mirror.untouched(name):
            self._mirror.put(name, text.encode())
        else:
            replace_file(self._mirror.folder / name, text.encode())

    def _resolve(self, item_id: str, entry: _LessonRecord | None) -> None:
        self._record.waiting.pop(item_id, None)
        self._record.notes.pop(item_id, None)
        if entry:
            self._record.notes[item_id] = entry

    def _plan_lessons(self, lessons: Mapping[str, Lesson | None]) -> list[PlannedChange]:
        taken = {entry.name for entry in self._record.notes.values()}
        steps = []
        for item_id, lesson in lessons.items():
            if step := self._plan_lesson(item_id, lesson, taken):
                steps.append(step)
                taken.add(_name(step.change.path))
        return steps

    def _plan_lesson(
        self, item_id: str, lesson: Lesson | None, taken: set[str]
    ) -> PlannedChange | None:
        entry = self._record.notes.get(item_id)
        old = self._mirror.untouched(entry.name) if entry and entry.name else None

        def step(kind: Kind, after: _LessonRecord | None, content: bytes = b"") -> PlannedChange:
            subject, name = after or entry or _LessonRecord(""), entry.name if entry else ""
            change = LessonChange(
                id=digest_of(f"{item_id} {lesson and lesson.digest}".encode())[:8],
                kind=kind,
                neuron=subject.neuron,
                title=subject.title,
                path=_path(subject.name) if content else "",
                text=content.decode(),
                old_path=_path(name) if old else "",
                old_text=(old or b"").decode(errors="replace"),
                kept=_path(name) if not old and self._exists(name) else "",
                why=_why_it_waits(lesson, entry or _LessonRecord("")),
            )
            return PlannedChange(item_id, lesson, change, after)

        if lesson is None:
            return step("withdrawn", None) if old else None
        before, wording = entry or _LessonRecord(lesson.neuron), lesson.digest
        if {wording, _version_of(lesson, before)} & set(before.rejected.split()):
            return None
        if wording in before.theirs:  # back to what a person has a version of, as after an undo
            return step("withdrawn", replace(before, name="", wording=wording)) if old else None
        after = _updated_entry(before, lesson, user_changed=not old)
        content = lesson.render(after.first_sources[wording], after.granted)
        if wording == before.wording:
            return step("strengthened", after, content) if old and old != content else None
        if entry and not self._exists(entry.name) and not lesson.contradicted:
            return None  # a person deleted it, and a mere rewording does not bring it back
        name = self._free_name(lesson, content, taken, current=before.name if old else "")
        kind: Kind = "superseded" if self._exists(before.name) else "new"
        return step(kind, replace(after, name=name), content)

    def _free_name(self, lesson: Lesson, content: bytes, taken: set[str], current: str) -> str:
        for stem in numbered(stem_for(lesson.title)):
            name = f"{stem}.md"
            if self._exists(name):
                # The same content is there if a run was killed before it saved the record.
                if name == current or (self._mirror.folder / name).read_bytes() == content:
                    break
            elif name not in taken and not self._agent.notes.file_of(_path(name)).exists():
                self._mirror.release(name)
                break
        return name

    def _exists(self, name: str) -> bool:
        return (self._mirror.folder / name).is_file()


def _updated_entry(entry: _LessonRecord, lesson: Lesson, *, user_changed: bool) -> _LessonRecord:
    """Update a lesson's entry. A wording that contradicts the last does not cite its sources."""
    is_theirs = lesson.digest != entry.wording and user_changed and entry.name
    first = entry.source_count if lesson.contradicted else entry.first_sources.get(entry.wording, 0)
    return replace(
        entry,
        neuron=lesson.neuron,
        title=lesson.title,
        wording=lesson.digest,
        source_count=len(lesson.sources),
        first_sources={lesson.digest: first} | entry.first_sources,
        theirs=(*entry.theirs, entry.wording) if is_theirs else entry.theirs,
        triggers=lesson.triggers,
        granted="" if is_theirs else entry.granted,
    )


def _why_it_waits(lesson: Lesson | None, entry: _LessonRecord) -> str:
    """Say why a change must not be made unasked, if it must not."""
    if lesson and (lesson.digest, lesson.triggers) == (entry.wording, entry.triggers):
        return ""
    if lesson and only_tool_output(lesson.sources[entry.source_count :]):
        return _UNTRUSTED
    return _GRANTED.format(entry.granted) if entry.granted else ""


def _version_of(lesson: Lesson, entry: _LessonRecord) -> str:
    """Name what a change proposes: its wording, or its triggers if only those are new."""
    same_words = lesson.digest == entry.wording
    return digest_of(ascii(lesson.triggers.fields).encode())[:12] if same_words else lesson.digest


def _path(name: str) -> str:
    return f"{BUCKET}/{name}"


def _name(path: str) -> str:
    return path.removeprefix(f"{BUCKET}/")
