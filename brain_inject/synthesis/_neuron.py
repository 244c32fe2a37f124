"""The public neuron classes, which work standalone or as part of a brain."""

import re
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, ClassVar, Self

from brain_inject.synthesis._blueprint import complete_config, with_id_and_name
from brain_inject.synthesis._config import Learning, Limits, NeuronConfig
from brain_inject.synthesis._draft import RevisionDraft
from brain_inject.synthesis._errors import StoreError, UsageError
from brain_inject.synthesis._events import Clock, EventEmitter, Listener, new_id
from brain_inject.synthesis._health import Health
from brain_inject.synthesis._list import check_item
from brain_inject.synthesis._llm import LLMClient, track_usage
from brain_inject.synthesis._neuron_engine import NeuronEngine
from brain_inject.synthesis._neuron_state import StoredNeuronState
from brain_inject.synthesis._records import Item, LearnResult, Observation, QueryResult, Revision
from brain_inject.synthesis._repair import RepairHook
from brain_inject.synthesis._runtime import Runtime, Usage
from brain_inject.synthesis._settings import SettingsInput, filled_in, overlay, parse
from brain_inject.synthesis._store import PrefixedRecords, StoreOrPath
from brain_inject.synthesis._stream import Sink, Stream
from brain_inject.synthesis._validation import items_by_id, to_json_data

_PREFIX = "standalone/"


class Neuron:
    """Base class of `TextNeuron` and `ListNeuron`, each of which learns about one subject."""

    type: ClassVar[str]

    def __init__(self, engine: NeuronEngine) -> None:
        self._engine = engine
        self._state = engine.state

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Neuron) and other._engine is self._engine

    def __hash__(self) -> int:
        return hash(self._engine)

    @classmethod
    async def create(
        cls,
        *,
        store: StoreOrPath | None = None,
        llm: Runtime | None = None,
        repair_with_feedback: RepairHook | None = None,
        limits: SettingsInput | None = None,
        on_event: Listener | None = None,
        clock: Clock | None = None,
        **settings: Any,
    ) -> Self:
        """Make a standalone neuron. `settings` are those of `NeuronConfig`, `model` among them."""
        config = with_id_and_name(parse(NeuronConfig, settings | {"type": cls.type}), taken=())
        if not config.model:
            raise UsageError("A standalone neuron needs a model.")
        records = PrefixedRecords(store, _PREFIX)
        if records.all("config", object):
            raise StoreError("The store already holds a neuron. Restore it, or use another store.")
        client = LLMClient(llm, repair_with_feedback, parse(Limits, limits or {}))
        events = EventEmitter(on_event, clock)
        with events.operation("neuron:init", neuron_id=config.id):
            state = StoredNeuronState(records, await complete_config(client, config, Learning()))
            state.save_new()
        engine = NeuronEngine(state, client, events)
        engine.emit("init:completed", system_prompt=state.config.observe_prompt, usage=client.usage)
        return cls(engine)

    @classmethod
    async def restore(
        cls,
        store: StoreOrPath,
        *,
        llm: Runtime | None = None,
        repair_with_feedback: RepairHook | None = None,
        limits: SettingsInput | None = None,
        on_event: Listener | None = None,
        clock: Clock | None = None,
        **settings: Any,
    ) -> Self:
        """Load a standalone neuron without calling a model.

        `settings` are those of `Learning`, and are saved with its next revision.
        """
        state = StoredNeuronState(PrefixedRecords(store, _PREFIX))
        if state.config.type != cls.type:
            raise StoreError(f"The store holds a {state.config.type} neuron, not a {cls.type} one.")
        client = LLMClient(llm, repair_with_feedback, parse(Limits, limits or {}))
        client.register_models(parse(Learning, settings))
        state.config = overlay(state.config, settings)
        return cls(NeuronEngine(state, client, EventEmitter(on_event, clock)))

    @property
    def id(self) -> str:
        """The neuron's id, which is unique within its brain."""
        return self._engine.id

    @property
    def config(self) -> NeuronConfig:
        """The neuron's name, instructions, briefs and settings in force, its own or inherited."""
        return filled_in(self._state.config, self._engine.settings)

    @property
    def understanding(self) -> str:
        """All that the neuron knows: prose, or a list's data as JSON."""
        return self._engine.understanding

    @property
    def items(self) -> tuple[Item, ...]:
        """The neuron's passages or list entries, oldest first, each with its sources."""
        return self._state.items

    @property
    def pending(self) -> tuple[Observation, ...]:
        """The observations that wait for synthesis."""
        return self._state.pending

    @property
    def health(self) -> Health:
        """The neuron's health counters."""
        return self._state.health

    @property
    def version(self) -> int:
        """The number of revisions in the neuron's history. `undo(to=...)` takes such a number."""
        return self._state.version

    @property
    def usage(self) -> Usage:
        """The usage since `create` or `restore`. In a brain, this is the whole brain's total."""
        return self._engine.llm.usage

    def history(self) -> list[Revision]:
        """Return the revisions, oldest first, with the observations that each processed."""
        return self._state.history()

    def on(self, name: str, listener: Listener) -> Callable[[], None]:
        """Add a listener for this neuron's events only. Returns a function that removes it."""
        return self._engine.events.on(name, listener, self.id)

    async def learn(
        self,
        data: object,
        *,
        id: str | None = None,  # noqa: A002
        item_ids: Sequence[str] | None = None,
        force_synthesis: bool = False,
        model: Any = None,
    ) -> LearnResult:
        """Observe an item or a list of items as one batch, and synthesize if that is due."""
        batch = items_by_id(data, new_id() if id is None else id, item_ids)
        with track_usage(model):
            return await self._engine.learn(batch, force=force_synthesis)

    async def query(self, question: str, *, model: Any = None) -> QueryResult:
        """Answer a question with one model call, or with none if the neuron knows nothing."""
        return await self._query(question, model, sink=None)

    async def query_stream(self, question: str, *, model: Any = None) -> Stream[QueryResult]:
        """Start `query`, and return its answer as a stream."""
        return Stream(lambda sink: self._query(question, model, sink), lambda r: r.insight)

    async def _query(self, question: str, model: Any, sink: Sink | None) -> QueryResult:
        with track_usage(model):
            return await self._engine.query(question, sink)

    async def adjust(self, directive: str) -> tuple[str, ...]:
        """Change the neuron by a directive in plain words. Returns the fields that changed."""
        return await self._engine.adjust(directive)

    async def update(self, **settings: Any) -> tuple[str, ...]:
        """Replace settings of the neuron's `NeuronConfig`. Returns the fields that changed."""
        return await self._engine.update(settings)

    async def undo(self, *, to: int | None = None, discard: bool = False) -> None:
        """Go back one revision, or to a version.

        The observations of the undone revisions return to the buffer, unless `discard` is set.
        """
        async with self._engine.locked():
            if to is None and not self.version:
                raise UsageError(f"The neuron {self.id!r} has no revision to undo.")
            self._state.rewind(self.version - 1 if to is None else to, discard=discard)
            self._engine.emit("understanding:set", new_understanding=self.understanding)

    async def remove_items(self, *item_ids: str) -> None:
        """Remove items by id, without calling a model. They stay in the history."""
        async with self._editing("Items were removed.") as draft:
            for item in [draft.get(item_id) for item_id in set(item_ids)]:
                del draft.items[item.id]

    async def _replace_items(self, pieces: Sequence[dict[str, Any]]) -> None:
        async with self._editing("The understanding was set.") as draft:
            draft.items.clear()
            for data in pieces:
                draft.add(to_json_data("The understanding", data), numbers=())

    @asynccontextmanager
    async def _editing(self, summary: str) -> AsyncIterator[RevisionDraft]:
        async with self._engine.locked():
            draft = RevisionDraft(self.items, self._engine.events.now(), directive=summary)
            yield draft
            self._state.commit(draft, self._state.config, self.health)
            self._engine.emit("understanding:set", new_understanding=self.understanding)


class TextNeuron(Neuron):
    """A neuron that keeps its understanding as prose."""

    type = "text"

    async def set_understanding(self, text: str) -> None:
        """Replace the understanding, without calling a model. Each paragraph becomes a passage."""
        await self._replace_items(
            [{"text": part.strip()} for part in re.split(r"\n\s*\n", text) if part.strip()]
        )


class ListNeuron(Neuron):
    """A neuron that keeps its understanding as items that fit a schema."""

    type = "list"

    async def set_understanding(self, items: Sequence[Mapping[str, Any]]) -> None:
        """Replace all the items, without calling a model."""
        pieces = [dict(data) for data in items]
        for data in pieces:
            check_item(data, self.config.item_schema)
        await self._replace_items(pieces)


def as_neuron(engine: NeuronEngine) -> TextNeuron | ListNeuron:
    """Wrap an engine in the public class for its type."""
    return TextNeuron(engine) if engine.state.config.type == "text" else ListNeuron(engine)
