"""One run of learning: new turns go to the brain, and what it understands becomes fragments."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.bank.settings import UserSettings
from brain_inject.errors import ModelError, UsageError
from brain_inject.harnesses.claude_code.past import read_turns
from brain_inject.harnesses.transcripts.past import TranscriptFile
from brain_inject.learning import _items
from brain_inject.learning._items import LearningItem
from brain_inject.learning._open_brain import Access, OpenBrain, open_brain, translate_error
from brain_inject.learning.bucket import LessonChange
from brain_inject.synthesis import BrainError, ModelOutputError, SpendingCapError, Usage
from brain_inject.text.secrets import redact

_CALLS_TO_FINISH = 4
"""For each neuron: to observe a batch, process it, repair a bad answer and update the overview."""
_MAX_FAILED_BATCHES = 3


@dataclass
class LearnReport:
    """The progress of a run, and at its end the result."""

    total: int = 0
    """The turns and sections that were new."""
    done: int = 0
    usage: Usage = field(default_factory=Usage)
    changes: list[LessonChange] = field(default_factory=list)
    capped: bool = False
    failure: str = ""
    signals: int = 0


async def learn(
    agent: Agent,
    settings: UserSettings,
    *,
    transcripts: Sequence[TranscriptFile],
    files: Sequence[Path],
    purpose: str = "",
    dry_run: bool = False,
    on_progress: Callable[[LearnReport], object] = lambda _: None,
) -> LearnReport:
    """Learn what is new. However the run ends, the next takes up from there."""
    file_items = [item for file in files for item in _read_file(file)]
    access: Access = "scratch" if dry_run else "write"
    async with open_brain(agent, settings, access, redact(purpose).strip()) as opened:
        run = _LearningRun(opened, settings, on_progress)
        if not run.active_neurons:
            raise UsageError("no neuron is active; see `brain-inject neurons`")
        await run.execute(transcripts, file_items)
        if dry_run:
            run.report.changes = opened.preview()
        return run.report


async def undo(agent: Agent, settings: UserSettings) -> list[LessonChange]:
    """Take back the last run that changed anything. What it read is not read again."""
    async with open_brain(agent, settings) as opened:
        opened.progress.end(opened.versions)
        if not (versions := opened.progress.before_last_run()):
            raise UsageError("there is no run to undo")
        for neuron in opened.brain.get_neurons():
            await neuron.undo(to=versions.get(neuron.id, neuron.version), discard=True)
        changes = opened.publish(review=False)
        opened.progress.clear_undo()
        return changes


class _LearningRun:
    def __init__(
        self,
        opened: OpenBrain,
        settings: UserSettings,
        on_progress: Callable[[LearnReport], object],
    ) -> None:
        self._opened, self._settings, self._on_progress = opened, settings, on_progress
        self._read_keys = opened.progress.read_keys()
        self._failed_batches: list[Sequence[LearningItem]] = []
        self.report = LearnReport()
        self.active_neurons = sum(not neuron.paused for neuron in opened.state().neurons)

    async def execute(
        self, transcripts: Sequence[TranscriptFile], file_items: Sequence[LearningItem]
    ) -> None:
        opened, report = self._opened, self.report
        conversations = self._read_changed_transcripts(transcripts)
        found = [*(each for turns in conversations.values() for each in turns), *file_items]
        items = self._unread(found)
        report.total = len(items)
        opened.progress.begin(opened.versions)
        opened.log_event("learn:started", text=f"{report.total} new")
        opened.brain.on("*", lambda _: self._report_progress())
        problem = "it was interrupted"
        try:
            self._publish()  # whatever a killed run had understood
            await self._feed(items)
            await opened.record_gaps()
            await opened.brain.settle()
            problem = report.failure
        finally:
            self._publish()
            opened.progress.end(opened.versions)
            opened.log_event("learn:failed" if problem else "learn:completed", text=problem)
        opened.progress.record_finished(
            {
                transcript.session: transcript.stamp
                for transcript, turns in conversations.items()
                if all(turn.source.key in self._read_keys for turn in turns)
            }
        )
        self._report_progress()

    def _read_changed_transcripts(
        self, transcripts: Sequence[TranscriptFile]
    ) -> dict[TranscriptFile, list[LearningItem]]:
        """Read the transcripts that have changed, the latest last."""
        stamps, found = self._opened.progress.stamps(), []
        for each in transcripts:
            if stamps.get(each.session) != each.stamp:
                with suppress(FileNotFoundError):  # the harness clears out old ones
                    turns = list(_items.from_turns(each, read_turns(each)))
                    found.append((each.file.stat().st_mtime_ns, each, turns))
        return {each: turns for _, each, turns in sorted(found, key=lambda row: row[0])}

    def _unread(self, items: Sequence[LearningItem]) -> list[LearningItem]:
        """Return the unread items, oldest first so that the last word on a subject stands."""
        new: dict[str, LearningItem] = {}
        for item in sorted(items, key=lambda each: each.source.date):
            if item.source.key not in self._read_keys:
                new.setdefault(item.source.key, item)
        return list(new.values())

    async def _feed(self, items: Sequence[LearningItem]) -> None:
        """Inject the items. Earlier failures go last and apart, or they would end every run."""
        failed = self._opened.progress.failed_keys()
        new = [each for each in items if each.source.key not in failed]
        retries = [each for each in items if each.source.key in failed]
        try:
            for number, batch in enumerate([*_items.batches(new), *_items.batches(retries)]):
                if number and self._near_cap():
                    self.report.capped = True
                    break
                await self._inject(batch)
            await self._inject(())
        except SpendingCapError:
            self.report.capped = True
        except (BrainError, ModelError) as error:
            self.report.failure = str(translate_error(error))

    async def _inject(self, batch: Sequence[LearningItem]) -> None:
        """Inject a batch. An empty one makes the neurons process their pending observations."""
        opened, report, before = self._opened, self.report, self._opened.versions
        try:
            result = await opened.brain.inject(
                _items.as_data(batch),
                item_ids=[str(each.source) for each in batch],
                force_synthesis=not batch,
            )
            if error := next((each.error for each in result.failures), None):
                raise error
        except ModelOutputError as output_error:
            # One batch that a model cannot answer must not hold up the rest for ever.
            report.failure = str(output_error)
            self._failed_batches.append(batch)
            if len(self._failed_batches) == _MAX_FAILED_BATCHES:
                raise
        else:
            keys = [each.source.key for each in batch]
            # Only an answered batch shows that the fault lay with the others, not with the model.
            failed = [each.source.key for bad in self._failed_batches for each in bad if batch]
            opened.progress.record_read(keys, failed)
            self._read_keys.update(keys)
            report.done += len(batch)
        if opened.versions != before:
            self._publish()
        opened.log_event("learn:progress", text=f"{report.done} of {report.total}")

    def _near_cap(self) -> bool:
        """Say whether to stop now, leaving enough budget to process what was observed."""
        usage, settings = self._opened.brain.usage, self._settings
        calls = _CALLS_TO_FINISH * self.active_neurons
        tokens = calls * usage.tokens // max(usage.calls, 1)
        return (
            usage.calls + calls > settings.learn_max_calls
            or usage.tokens + tokens > settings.learn_max_tokens
        )

    def _publish(self) -> None:
        self.report.changes += self._opened.publish(review=self._settings.learn_review)

    def _report_progress(self) -> None:
        self.report.usage = self._opened.brain.usage
        self.report.signals = len(self._opened.brain.signals)
        self._on_progress(self.report)


def _read_file(file: Path) -> list[LearningItem]:
    if not file.is_file():
        raise UsageError(f"{file} is not a file; give transcripts, or Markdown or text files")
    if file.suffix != ".jsonl":
        return list(_items.from_file(file.resolve()))
    transcript = TranscriptFile(file, session=file.stem, lineage="", stamp="")
    if not (turns := read_turns(transcript)):
        raise UsageError(f"{file} holds no turn of a Claude Code conversation")
    return list(_items.from_turns(transcript, turns))
