"""An agent's brain while it is open, tied to its bucket and its journal."""

import logging
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from functools import lru_cache
from typing import Any, Literal

from filelock import FileLock, Timeout

from brain_inject._agent import Agent
from brain_inject._secrets import redact
from brain_inject._settings import UserSettings
from brain_inject.errors import ModelError, UsageError
from brain_inject.learning import _design, _folder
from brain_inject.learning._bucket import Bucket, Change
from brain_inject.learning._gaps import drop_gaps, gaps
from brain_inject.learning._journal import BrainState, Journal, NeuronState
from brain_inject.learning._lessons import Lesson, Source
from brain_inject.learning._model import ChosenModel
from brain_inject.learning._progress import Progress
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

Access = Literal["write", "scratch", "either"]
"""A scratch copy leaves no trace. `either` takes one when another process is writing."""

_STORE = "brain.sqlite"
_LOCK_PATIENCE_S = 5

# A neuron's failure comes back as a result, and we report it from there.
logging.getLogger("brain_inject.synthesis").addHandler(logging.NullHandler())


class Mind:
    """See `open_mind`."""

    def __init__(self, agent: Agent, brain: Brain, store: Store, journal: Journal | None) -> None:
        self.agent, self.brain = agent, brain
        self.progress = Progress(store)
        self._journal = journal
        brain.on("*", self._hear)

    @property
    def versions(self) -> dict[str, int]:
        """Where each neuron stands in its history."""
        return {neuron.id: neuron.version for neuron in self.brain.get_neurons()}

    def note(self, kind: str, neuron: str = "", text: str = "") -> None:
        """Tell whoever follows the journal."""
        if self._journal:
            self._journal.note(kind, neuron, text)

    async def hear_gaps(self) -> None:
        """Tell the brain of the searches that have found nothing since it last heard."""
        for question in (heard := gaps(self.agent)):
            await self.brain.record_gap(question)
        if heard and self._journal:
            drop_gaps(self.agent, heard)

    def preview(self) -> list[Change]:
        """Say what `publish` would do."""
        return [step.change for step in Bucket(self.agent).plan(self._lessons(), self.versions)]

    def publish(self, *, review: bool) -> list[Change]:
        """Bring the fragments into step with the neurons. A scratch copy changes nothing."""
        if not self._journal:
            return []
        with Bucket.editing(self.agent) as bucket:
            changes = bucket.follow(self._lessons(), self.versions, review=review)
        for change in changes:
            self.note(f"fragment:{change.kind}", change.neuron, change.path or change.old_path)
        self._journal.show(self.state())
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
        return {item.id: _lesson(each.id, item) for each in neurons for item in each.items}

    def _hear(self, event: Event) -> None:
        payload = event.payload
        if revision := payload.get("revision"):
            text = revision.summary
        elif event.type == "neuron:observed":
            text = " ".join(observation.text for observation in payload["output"])
        else:
            text = next(filter(None, map(payload.get, ("error", "thoughts", "description"))), "")
        self.note(event.type, payload.get("neuron_id") or "", redact(str(text)))


@asynccontextmanager
async def open_mind(
    agent: Agent, settings: UserSettings, access: Access = "write", purpose: str = ""
) -> AsyncIterator[Mind]:
    """Lend the brain, making it if there is none. A purpose replaces the one that it has."""
    with ExitStack() as held:
        store: Store = SQLiteStore(_folder.file_of(agent, _STORE))
        writing = access != "scratch" and _lock(agent, held, required=access == "write")
        try:
            store = store if writing else MemoryStore(store.read())
            async with await _load(store, settings, purpose) as brain:
                mind = Mind(agent, brain, store, Journal(agent) if writing else None)
                if purpose and purpose != brain.config.prompt:
                    mind.progress.close_history()
                    await brain.update(prompt=purpose)
                await _design.conform(brain)
                yield mind
        except BrainError as error:
            raise in_our_words(error) from error


def in_our_words(error: Exception) -> Exception:
    """Turn one of the library's errors into one of ours."""
    if isinstance(error, SpendingCapError):
        return UsageError("the cap was reached; raise learn_max_calls or learn_max_tokens")
    if isinstance(error, ModelOutputError):
        return ModelError(str(error))
    return UsageError(str(error)) if isinstance(error, BrainError) else error


def _lock(agent: Agent, held: ExitStack, *, required: bool) -> bool:
    lock = FileLock(_folder.place_for(agent, "brain.lock"))
    try:
        held.enter_context(lock.acquire(_LOCK_PATIENCE_S if required else 0))
    except Timeout:
        if required:
            raise UsageError("another run is changing this brain; try again when it ends") from None
    return lock.is_locked


async def _load(store: Store, settings: UserSettings, purpose: str) -> Brain:
    limits = {
        "max_calls": settings.learn_max_calls,
        "max_tokens": settings.learn_max_tokens,
        "max_concurrency": 4,
    }
    options: dict[str, Any] = {
        "llm": ChosenModel(settings),
        "repair_with_feedback": ask_again,
        "limits": limits,
    }
    if store.read("brain/config"):
        return await Brain.restore(store, **options, **_design.SETTINGS)
    return await Brain.create(
        store=store,
        prompt=purpose or _design.PURPOSE,
        neurons=() if purpose else _design.NEURONS,
        **options,
        **_design.SETTINGS,
    )


def _lesson(neuron: str, item: Item) -> Lesson:
    title, when, text = (_cleaned(item.data[name]) for name in ("title", "when", "text"))
    sources = tuple(Source(*source.split("|", 2)) for source in item.sources)
    return Lesson(neuron, title, when, text, sources, "contradicted" in item.signals)


@lru_cache(16_384)  # every lesson is looked at again after each batch
def _cleaned(text: str) -> str:
    return redact(text).strip()
