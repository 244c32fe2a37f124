"""Open an agent's brain, together with its bucket and its journal."""

import json
import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack, asynccontextmanager
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any, Literal

from filelock import FileLock, Timeout

from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.settings import UserSettings
from brain_inject.errors import ModelError, UsageError
from brain_inject.learning import _default_brain, _folder
from brain_inject.learning._lesson_runtime import LessonRuntime
from brain_inject.learning._lessons import Citation, Lesson, only_tool_output
from brain_inject.learning._links import Links
from brain_inject.learning._model import ConfiguredModel
from brain_inject.learning._model_triggers import checked_triggers
from brain_inject.learning._near_notes import NearNotes
from brain_inject.learning._progress import LearningProgress
from brain_inject.learning.bucket import Bucket, Kind, LessonChange
from brain_inject.learning.gaps import drop_gaps, gaps
from brain_inject.learning.journal import BrainState, Journal, NeuronState
from brain_inject.synthesis import (
    Brain,
    BrainError,
    Event,
    Item,
    MemoryStore,
    ModelOutputError,
    SpendingCapError,
    SQLiteStore,
    Store,
    ask_again,
)
from brain_inject.text.secrets import redact
from fragments_indexer import Triggers

Access = Literal["write", "scratch", "either"]
"""How to open the brain. `scratch` saves nothing; `either` is that only while another writes."""

_STORE_FILE = "brain.sqlite"
_LOCK_TIMEOUT_S = 5

# A neuron's failure comes back as a result, and we report it from there.
logging.getLogger("brain_inject.synthesis").addHandler(logging.NullHandler())


class OpenBrain:
    """An agent's brain while it is open. `open_brain` makes one; a scratch copy has no journal."""

    def __init__(self, agent: Agent, brain: Brain, store: Store, journal: Journal | None) -> None:
        self.agent, self.brain = agent, brain
        self.progress = LearningProgress(store)
        self._journal = journal
        self._read_tool_output = False
        """Whether a neuron has worked in an observation that rests on a tool's output alone."""
        brain.on("*", self._on_event)

    @property
    def versions(self) -> dict[str, int]:
        """Each neuron's current version."""
        return {neuron.id: neuron.version for neuron in self.brain.get_neurons()}

    def log_event(self, kind: str, neuron: str = "", text: str = "") -> None:
        """Add an event to the journal, unless this is a scratch copy."""
        if self._journal:
            self._journal.append(kind, neuron, text)

    async def record_gaps(self) -> None:
        """Pass the searches that found nothing to the brain, and take them off their queue."""
        for question in (questions := gaps(self.agent)):
            await self.brain.record_gap(question)
        if questions and self._journal:
            drop_gaps(self.agent, questions)

    def preview(self) -> list[LessonChange]:
        """Return the changes that `publish` would make."""
        bucket, links = Bucket(self.agent), Links(self.agent)
        lessons, repeats = links.update(self._lessons(), bucket)
        return [*(step.change for step in bucket.plan(lessons, self.versions)), *repeats]

    def publish(self, *, review: bool, undoing: bool = False) -> list[LessonChange]:
        """Update the fragments to match the neurons. A scratch copy changes nothing."""
        if not self._journal:
            return []
        held: set[Kind] = {"new", "superseded", "withdrawn"} if review else set()
        held |= {"withdrawn"} if self._read_tool_output else set()
        with Bucket.editing(self.agent) as bucket:
            links = Links(self.agent)
            lessons, repeats = links.update(self._lessons(), bucket)
            changes = [*bucket.sync(lessons, self.versions, review=held, undoing=undoing), *repeats]
            links.save(bucket)
        for change in changes:
            self.log_event(f"fragment:{change.kind}", change.neuron, change.path or change.old_path)
        self._journal.save_state(self.state())
        return changes

    def state(self) -> BrainState:
        """Describe the neurons."""
        neurons = tuple(
            NeuronState(
                id=each.id,
                name=each.config.name,
                instructions=each.config.instructions,
                paused=self.brain.get_neuron_status(each.id) == "inactive",
                lessons=len(each.items),
                pending=len(each.pending),
                activation=each.health.activation,
            )
            for each in self.brain.get_neurons()
        )
        return BrainState(self.brain.config.prompt, neurons, len(self.brain.signals))

    def _lessons(self) -> dict[str, Lesson]:
        neurons = self.brain.get_neurons()
        return {item.id: _to_lesson(each.id, item) for each in neurons for item in each.items}

    def _on_event(self, event: Event) -> None:
        payload = event.payload
        if revision := payload.get("revision"):
            text = revision.summary
            cited = (citations(each.sources) for each in revision.observations)
            self._read_tool_output |= any(map(only_tool_output, cited))
        elif event.type in ("neuron:observed", "neuron:observe:dropped"):
            text = " ".join(observation.text for observation in payload["output"])
        else:
            text = next(filter(None, map(payload.get, ("error", "thoughts", "description"))), "")
        self.log_event(event.type, payload.get("neuron_id") or "", redact(str(text)))


@asynccontextmanager
async def open_brain(
    agent: Agent,
    settings: UserSettings,
    access: Access = "write",
    purpose: str = "",
    *,
    overview: bool = True,
    start_daemon: bool = True,
) -> AsyncIterator[OpenBrain]:
    """Open the brain, creating it if there is none. A purpose replaces the one that it has.

    Without `overview`, what it learns costs no calls for its global understanding.
    """
    runtime = LessonRuntime(ConfiguredModel(settings), NearNotes(agent, start_daemon=start_daemon))
    options = {"llm": runtime, "internal_neurons": {"global_understanding": overview}}
    with ExitStack() as stack:
        store: Store = SQLiteStore(_folder.path(agent, _STORE_FILE))
        writing = access != "scratch" and _acquire_lock(agent, stack, required=access == "write")
        try:
            store = store if writing else MemoryStore(store.read())
            async with await _restore_or_create(store, settings, purpose, options) as brain:
                opened = OpenBrain(agent, brain, store, Journal(agent) if writing else None)
                if purpose and purpose != brain.config.prompt:
                    opened.progress.clear_undo()
                    await brain.update(prompt=purpose)
                await _default_brain.normalise_neurons(brain)
                yield opened
        except BrainError as error:
            raise translate_error(error) from error


def limits_of(settings: UserSettings) -> dict[str, int]:
    """Give the user's caps as the library's limits."""
    calls, tokens = settings.learn_max_calls, settings.learn_max_tokens
    return {"max_calls": calls, "max_tokens": tokens, "max_concurrency": 4}


def translate_error(error: Exception) -> Exception:
    """Turn one of the library's errors into one of ours."""
    if isinstance(error, SpendingCapError):
        return UsageError("the cap was reached; raise learn_max_calls or learn_max_tokens")
    if isinstance(error, ModelOutputError):
        return ModelError(str(error))
    return UsageError(str(error)) if isinstance(error, BrainError) else error


def _acquire_lock(agent: Agent, stack: ExitStack, *, required: bool) -> bool:
    lock = FileLock(_folder.writable_path(agent, "brain.lock"))
    try:
        stack.enter_context(lock.acquire(_LOCK_TIMEOUT_S if required else 0))
    except Timeout:
        if required:
            raise UsageError("another run is changing this brain; try again when it ends") from None
    return lock.is_locked


async def _restore_or_create(
    store: Store, settings: UserSettings, purpose: str, options: dict[str, Any]
) -> Brain:
    options = options | {"repair_with_feedback": ask_again, "limits": limits_of(settings)}
    if store.read("brain/config"):
        return await Brain.restore(store, **options, **_default_brain.SETTINGS)
    return await Brain.create(
        store=store,
        prompt=purpose or _default_brain.PURPOSE,
        neurons=() if purpose else _default_brain.NEURONS,
        **options,
        **_default_brain.SETTINGS,
    )


def citations(item_ids: Iterable[str]) -> tuple[Citation, ...]:
    """Read the ids of the items that an observation or a lesson rests on."""
    return tuple(Citation(*each.split("|", 2)) for each in item_ids if each.count("|") > 1)


def _to_lesson(neuron: str, item: Item) -> Lesson:
    title, when, text = (_redacted(item.data.get(name, "")) for name in ("title", "when", "text"))
    return Lesson(
        neuron,
        title,
        when,
        text,
        citations(item.sources),
        contradicted="contradicted" in item.signals,
        triggers=_triggers(json.dumps(item.data.get("triggers", {}))),
        repeats=_address(item.data.get("repeats", "")),
        contradicts=_address(item.data.get("contradicts", "")),
        proposes=item.data.get("proposes", ""),
    )


def _address(written: str) -> str:
    """Mend an address to which a model has added the bank's name, or left out `.md`."""
    name = written.strip().removeprefix(f"{OWN}:")
    return f"{name}.md" if name and not PurePosixPath(name).suffix else name


@lru_cache(16_384)
def _triggers(written: str) -> Triggers:
    return checked_triggers(json.loads(written))


@lru_cache(16_384)  # every lesson is looked at again after each batch
def _redacted(text: str) -> str:
    return redact(text).strip()
