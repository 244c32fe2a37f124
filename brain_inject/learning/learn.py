"""One run of learning: new turns go to the brain, and what it understands becomes fragments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from brain_inject.bank.agent import Agent
from brain_inject.bank.settings import UserSettings
from brain_inject.bank.sidecar import Sidecar, read_sidecar
from brain_inject.errors import DaemonError, ModelError, UsageError
from brain_inject.learning import _items
from brain_inject.learning._items import LearningItem
from brain_inject.learning._open_brain import (
    Access,
    OpenBrain,
    citations,
    open_brain,
    translate_error,
)
from brain_inject.learning.backlog import Backlog, Material
from brain_inject.learning.bucket import LessonChange
from brain_inject.learning.failures import RecurringFailure
from brain_inject.learning.kept_triggers import TriggerBook
from brain_inject.learning.trigger_writing import write_triggers
from brain_inject.synthesis import BrainError, Event, ModelOutputError, SpendingCapError, Usage
from brain_inject.text.secrets import redact

_CALLS_FOR_EACH_NEURON = 2
"""To work its observations in, and to mend a call that was refused."""
_MIN_RECURRENCES = 3
_MAX_FAILED_BATCHES = 3


@dataclass
class LearnReport:
    """The progress of a run, and at its end the result."""

    total: int = 0
    """The turns, steps and sections that were new."""
    done: int = 0
    usage: Usage = field(default_factory=Usage)
    changes: list[LessonChange] = field(default_factory=list)
    capped: bool = False
    failure: str = ""
    signals: int = 0
    minor: list[str] = field(default_factory=list)
    """The observations that were dropped, because the model rated them as unimportant."""
    recurring: list[RecurringFailure] = field(default_factory=list)
    retriggered: list[str] = field(default_factory=list)
    """The notes that had changed, and have been given their triggers anew."""


async def learn(
    agent: Agent,
    settings: UserSettings,
    material: Material,
    *,
    purpose: str = "",
    dry_run: bool = False,
    on_progress: Callable[[LearnReport], object] = lambda _: None,
) -> LearnReport:
    """Learn what is new. However the run ends, the next takes up from there."""
    access: Access = "scratch" if dry_run else "write"
    purpose, asked_for = redact(purpose).strip(), not material.in_background
    async with open_brain(
        agent, settings, access, purpose, overview=False, start_daemon=asked_for
    ) as opened:
        run = _LearningRun(opened, settings, on_progress)
        if not run.active_neurons:
            raise UsageError("no neuron is active; see `brain-inject neurons`")
        await run.execute(Backlog(material, opened.progress))
        if dry_run:
            run.report.changes = opened.preview()
    if not (dry_run or run.report.failure):
        await _renew_triggers(agent, settings, run.report)
    return run.report


async def estimate(agent: Agent, settings: UserSettings, material: Material) -> Backlog:
    """Find what a run would read, without calling a model or keeping anything."""
    async with open_brain(agent, settings, "scratch") as opened:
        return Backlog(material, opened.progress)


async def undo(agent: Agent, settings: UserSettings) -> list[LessonChange]:
    """Take back the last run that changed anything. The next that is asked for reads it again."""
    async with open_brain(agent, settings) as opened:
        opened.progress.end(opened.versions)
        if not (versions := opened.progress.before_last_run()):
            raise UsageError("there is no run to undo")
        sources: list[str] = []
        for neuron in opened.brain.get_neurons():
            undone = neuron.history()[(version := versions.get(neuron.id, neuron.version)) :]
            sources += [s for each in undone for o in each.observations for s in o.sources]
            await neuron.undo(to=version, discard=True)
        opened.progress.record_undone(citations(sources))
        changes = opened.publish(review=False, undoing=True)
        opened.progress.clear_undo()
        return changes


async def _renew_triggers(agent: Agent, settings: UserSettings, report: LearnReport) -> None:
    """Write the kept triggers again for the notes that have changed since."""
    if read_sidecar(agent) != Sidecar():
        book = TriggerBook(agent)
        renewed = await write_triggers(
            book.outdated(), settings, keep=book.keep, spent=report.usage
        )
        report.retriggered, report.usage = list(renewed.written), renewed.usage
        report.capped, report.failure = report.capped or renewed.capped, renewed.failure


class _LearningRun:
    def __init__(
        self,
        opened: OpenBrain,
        settings: UserSettings,
        on_progress: Callable[[LearnReport], object],
    ) -> None:
        self._opened, self._settings, self._on_progress = opened, settings, on_progress
        self._read_now: set[str] = set()
        self._failed_batches: list[Sequence[LearningItem]] = []
        self.report = LearnReport()
        self.active_neurons = sum(not neuron.paused for neuron in opened.state().neurons)

    async def execute(self, backlog: Backlog) -> None:
        opened, report, items = self._opened, self.report, backlog.items
        report.total, report.recurring = len(items), backlog.counts.recurring(_MIN_RECURRENCES)
        opened.progress.record_faults(backlog.counts.met_in)
        opened.progress.begin(opened.versions)
        opened.log_event("learn:started", text=f"{report.total} new")
        opened.brain.on("*", lambda _: self._report_progress())
        opened.brain.on("neuron:observe:dropped", self._on_dropped)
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
        opened.progress.record_finished(backlog.finished(self._read_now))
        self._report_progress()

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
        except (BrainError, ModelError, DaemonError) as error:
            self.report.failure = str(translate_error(error))

    async def _inject(self, batch: Sequence[LearningItem]) -> None:
        """Inject a batch. An empty one makes the neurons process their pending observations."""
        opened, report, before = self._opened, self.report, self._opened.versions
        try:
            result = await opened.brain.inject(
                _items.as_data(batch),
                item_ids=[opened.progress.item_id(each.source) for each in batch],
                force_synthesis=not batch,
                skip_seen_ids=True,  # an item is laid out anew for each batch that it is tried in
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
            self._read_now.update(keys)
            report.done += len(batch)
        if opened.versions != before:
            self._publish()
        opened.log_event("learn:progress", text=f"{report.done} of {report.total}")

    def _near_cap(self) -> bool:
        """Say whether to stop now, leaving enough budget to process what was observed."""
        usage, settings = self._opened.brain.usage, self._settings
        calls = 1 + _CALLS_FOR_EACH_NEURON * self.active_neurons
        tokens = calls * usage.tokens // max(usage.calls, 1)
        return (
            usage.calls + calls > settings.learn_max_calls
            or usage.tokens + tokens > settings.learn_max_tokens
        )

    def _publish(self) -> None:
        self.report.changes += self._opened.publish(review=self._settings.learn_review)

    def _on_dropped(self, event: Event) -> None:
        self.report.minor += [redact(each.text) for each in event.payload["output"]]

    def _report_progress(self) -> None:
        self.report.usage = self._opened.brain.usage
        self.report.signals = len(self._opened.brain.signals)
        self._on_progress(self.report)
