"""The public `Brain` class, which delegates its work to the other modules."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, Literal, Self

from brain_inject.synthesis import _asking, _evolution, _injection, _structure
from brain_inject.synthesis._asking import Answer
from brain_inject.synthesis._config import BrainConfig, NeuronConfig
from brain_inject.synthesis._context import BrainContext
from brain_inject.synthesis._errors import StoreError, UsageError
from brain_inject.synthesis._events import Clock, EventEmitter, Listener, new_id
from brain_inject.synthesis._evolution import Decision, Evaluation
from brain_inject.synthesis._injection import InjectResult
from brain_inject.synthesis._llm import LLMClient
from brain_inject.synthesis._neuron import Neuron, as_neuron
from brain_inject.synthesis._registry import NeuronStatus, NeuronStoreFactory
from brain_inject.synthesis._repair import RepairHook
from brain_inject.synthesis._runtime import Runtime, Usage
from brain_inject.synthesis._settings import (
    SettingsInput,
    changed_fields,
    explicit_values,
    overlay,
    parse,
)
from brain_inject.synthesis._signals import DismissedBatch, Signal
from brain_inject.synthesis._store import PrefixedRecords, StoreOrPath
from brain_inject.synthesis._stream import Stream
from brain_inject.synthesis._validation import check_text, items_by_id

Mode = Literal["direct", "deep"]
_insight = attrgetter("insight")


@dataclass(frozen=True)
class UpdateResult:
    """The result of `Brain.update`: the settings that changed, and any evaluation that it ran."""

    changed_fields: tuple[str, ...]
    evaluation: Evaluation | None = None


class Brain:
    """A set of neurons that learn from the same data, each about its own subject.

    Get one from `Brain.create` or `Brain.restore`.
    """

    def __init__(self, context: BrainContext) -> None:
        self._context = context
        context.after_signal = partial(_evolution.evaluate_if_due, context)

    @classmethod
    async def create(
        cls,
        *,
        neurons: Sequence[SettingsInput] = (),
        auto_setup: bool = True,
        store: StoreOrPath | None = None,
        neuron_store: NeuronStoreFactory | None = None,
        llm: Runtime | None = None,
        repair_with_feedback: RepairHook | None = None,
        on_event: Listener | None = None,
        clock: Clock | None = None,
        **settings: Any,
    ) -> Self:
        """Create a brain. `settings` are those of `BrainConfig`, and need `prompt` and `model`."""
        config = parse(BrainConfig, settings)
        configs = [parse(NeuronConfig, neuron) for neuron in neurons]
        records = PrefixedRecords(store, "brain/")
        if records.all("config", object):
            raise StoreError("The store already holds a brain. Restore it, or use another store.")
        client = LLMClient(llm, repair_with_feedback, config.limits)
        context = BrainContext(config, records, neuron_store, client, EventEmitter(on_event, clock))
        await _structure.initialize(context, configs, decompose=auto_setup and not configs)
        return cls(context)

    @classmethod
    async def restore(
        cls,
        store: StoreOrPath,
        *,
        neuron_store: NeuronStoreFactory | None = None,
        llm: Runtime | None = None,
        repair_with_feedback: RepairHook | None = None,
        on_event: Listener | None = None,
        clock: Clock | None = None,
        **settings: Any,
    ) -> Self:
        """Load a brain without calling a model. `settings` apply, but are not saved."""
        records = PrefixedRecords(store, "brain/")
        if not (saved := records.get("config", dict[str, Any], {})):
            raise StoreError("The store holds no brain. Create one first.")
        config = overlay(parse(BrainConfig, saved), settings)
        if config.prompt != saved["prompt"]:
            raise UsageError("The prompt differs from the saved one. Change it with update().")
        client = LLMClient(llm, repair_with_feedback, config.limits)
        client.register_models(config)
        return cls(
            BrainContext(config, records, neuron_store, client, EventEmitter(on_event, clock))
        )

    @property
    def config(self) -> BrainConfig:
        """The settings in force."""
        return self._context.config

    @property
    def usage(self) -> Usage:
        """The calls and tokens spent since `create` or `restore`, background work included."""
        return self._context.llm.usage

    @property
    def usage_by_slot(self) -> dict[str, Usage]:
        """The calls and tokens spent by each model slot, such as `learning.observer`."""
        return dict(self._context.llm.by_slot)

    @property
    def signals(self) -> tuple[Signal, ...]:
        """The signals that wait for the evaluator."""
        return self._context.signal_tracker.signals

    @property
    def dismissed_batches(self) -> tuple[DismissedBatch, ...]:
        """The latest batches that no neuron wanted."""
        return self._context.signal_tracker.dismissed

    def on(self, name: str, listener: Listener) -> Callable[[], None]:
        """Add a listener for one event name, or for `*`. Returns a function that removes it."""
        return self._context.events.on(name, listener)

    async def inject(
        self,
        data: object,
        *,
        id: str | None = None,  # noqa: A002
        item_ids: Sequence[str] | None = None,
        force_synthesis: bool = False,
        skip_seen_ids: bool = False,
        model: Any = None,
    ) -> InjectResult:
        """Learn from an item or a list of items. A neuron skips what it has seen under an id.

        With `skip_seen_ids`, it skips a seen id even if the content differs. Raises at the spending
        cap, or when every neuron fails on a batch. Other failures are in the result.
        """
        inject_id = new_id() if id is None else id
        items = items_by_id(data, inject_id, item_ids)
        return await _injection.inject(
            self._context, inject_id, items, force=force_synthesis, by_id=skip_seen_ids, model=model
        )

    async def synthesize(self, *, model: Any = None) -> InjectResult:
        """Make every active neuron synthesize its pending observations, whatever the thresholds."""
        return await self.inject([], force_synthesis=True, model=model)

    async def update_overview(self) -> None:
        """Bring the global understanding up to date, after it has been switched off for a time."""
        await _injection.update_overview(self._context)

    async def ask(self, question: str, *, mode: Mode = "direct", model: Any = None) -> Answer:
        """Answer from what the neurons know. In `deep` mode a model chooses what to ask them."""
        return await _asking.ask(self._context, question, mode, model, sink=None)

    async def ask_stream(
        self, question: str, *, mode: Mode = "direct", model: Any = None
    ) -> Stream[Answer]:
        """Start `ask`, and return its answer as a stream."""
        return Stream(partial(_asking.ask, self._context, question, mode, model), _insight)

    async def consult(
        self, question: str, *, neuron: str | None = None, model: Any = None
    ) -> Answer:
        """Ask the internal neurons, or one of them by its id."""
        return await _asking.consult(self._context, question, neuron, model, sink=None)

    async def consult_stream(
        self, question: str, *, neuron: str | None = None, model: Any = None
    ) -> Stream[Answer]:
        """Start `consult`, and return its answer as a stream."""
        return Stream(partial(_asking.consult, self._context, question, neuron, model), _insight)

    async def inspect(self, question: str, *, model: Any = None) -> Answer:
        """Answer a question about the brain's structure and knowledge, changing nothing."""
        return await _asking.inspect(self._context, question, model, sink=None)

    async def inspect_stream(self, question: str, *, model: Any = None) -> Stream[Answer]:
        """Start `inspect`, and return its answer as a stream."""
        return Stream(partial(_asking.inspect, self._context, question, model), _insight)

    def get_neurons(self) -> list[Neuron]:
        """Return every neuron except the internal ones."""
        return [as_neuron(engine) for engine in self._context.registry.engines.values()]

    def get_neuron(self, neuron_id: str) -> Neuron:
        """Return one neuron. An unknown id raises a `UsageError` that lists the known ones."""
        return as_neuron(self._context.registry.get(neuron_id))

    def get_neuron_status(self, neuron_id: str) -> NeuronStatus:
        """Return `inactive` if the neuron is paused, and otherwise `active`."""
        return self._context.registry.entries[self.get_neuron(neuron_id).id].status

    async def add_neuron(self, config: SettingsInput | None = None, /, **settings: Any) -> Neuron:
        """Add a neuron from a `NeuronConfig`, or from its fields."""
        (engine,) = await _structure.add(self._context, explicit_values(config or {}) | settings)
        return as_neuron(engine)

    async def adjust_neuron(self, neuron_id: str, directive: str) -> tuple[str, ...]:
        """Change a neuron by a directive in plain words. Returns the fields that changed."""
        return await self.get_neuron(neuron_id).adjust(directive)

    async def remove_neuron(self, neuron_id: str) -> None:
        """Remove a neuron. Its data stays in the store, for `undo`."""
        await _structure.remove(self._context, [neuron_id])

    async def pause_neuron(self, neuron_id: str) -> None:
        """Leave a neuron out of `inject`. It still answers questions."""
        self._set_status(neuron_id, "inactive")

    async def resume_neuron(self, neuron_id: str) -> None:
        """Include a paused neuron in `inject` again."""
        self._set_status(neuron_id, "active")

    def _set_status(self, neuron_id: str, status: NeuronStatus) -> None:
        if (previous := self._context.registry.set_status(neuron_id, status)) != status:
            self._context.events.emit(
                "brain:neuron:status:changed",
                neuron_id=neuron_id,
                previous_status=previous,
                new_status=status,
            )

    async def update(self, **settings: Any) -> UpdateResult:
        """Change and save the brain's settings. A new `prompt` also runs the evaluator."""
        context, old = self._context, self.config
        config = overlay(old, settings)
        changed = changed_fields(old, config)
        # Not `config`, which also holds what was given to `restore` for this run only.
        before = parse(BrainConfig, context.records.get("config", dict[str, Any], {}))
        saved = overlay(before, settings).saved()
        needs_evaluation = "prompt" in changed and config.evolution.enabled
        if needs_evaluation:
            description = f"The brain's purpose has changed. It used to be: {old.prompt}"
            context.signal_tracker.signal("update", description, bypass=True, config=saved)
        else:
            context.records.put({"config": saved})
        context.config = config
        context.llm.set_limits(config.limits)
        context.llm.register_models(config)
        if changed:
            context.events.emit("brain:config:updated", changed_fields=changed)
        return UpdateResult(changed, await self.evaluate() if needs_evaluation else None)

    async def signal(self, source: str, description: str, *, bypass: bool = False) -> None:
        """Add a signal for the evaluator. With `bypass` it starts at once, in the background."""
        check_text("A signal's source", source)
        check_text("A signal's description", description)
        self._context.signal(source, description, bypass=bypass)

    async def record_gap(self, question: str) -> None:
        """Record a question that found nothing elsewhere, as if no neuron had covered it."""
        check_text("A question", question)
        _asking.record_gap(self._context, question)

    async def evaluate(self, *, dry_run: bool = False, model: Any = None) -> Evaluation:
        """Run the evaluator now. A dry run decides, and changes nothing."""
        return await _evolution.evaluate(self._context, model, sink=None, dry_run=dry_run)

    async def evaluate_stream(
        self, *, dry_run: bool = False, model: Any = None
    ) -> Stream[Evaluation]:
        """Start `evaluate`, and return it as a stream whose final text is the reasoning."""
        run = partial(_evolution.evaluate, self._context, model, dry_run=dry_run)
        return Stream(run, attrgetter("reasoning"))

    async def create_neuron(self, guidance: str) -> Neuron:
        """Add a neuron that a model designs from the guidance."""
        return (await self._evolve(Decision("create", (), guidance)))[0]

    async def merge_neurons(self, neuron_ids: Sequence[str], guidance: str) -> Neuron:
        """Replace neurons with one that knows all that they knew."""
        return (await self._evolve(Decision("merge", tuple(neuron_ids), guidance)))[0]

    async def split_neuron(self, neuron_id: str, guidance: str) -> list[Neuron]:
        """Replace a neuron with several that share out its knowledge."""
        return await self._evolve(Decision("split", (neuron_id,), guidance))

    async def update_neuron(self, neuron_id: str, guidance: str) -> Neuron:
        """Adjust a neuron, as a step of evolution."""
        return (await self._evolve(Decision("update", (neuron_id,), guidance)))[0]

    async def delete_neuron(self, neuron_id: str) -> None:
        """Remove a neuron, as a step of evolution."""
        await self._evolve(Decision("delete", (neuron_id,)))

    async def _evolve(self, decision: Decision) -> list[Neuron]:
        return [
            as_neuron(engine) for engine in await _evolution.apply_decision(self._context, decision)
        ]

    async def undo(self) -> list[Neuron]:
        """Reverse the last add, removal, merge or split. Returns the neurons that came back."""
        return [as_neuron(engine) for engine in await _structure.undo(self._context)]

    async def settle(self) -> None:
        """Wait for the background work: the internal neurons and the evaluator."""
        while tasks := [task for task in self._context.tasks if not task.done()]:
            await asyncio.wait(tasks)

    async def close(self) -> None:
        """Cancel the background work. Everything else is already in the store."""
        for task in self._context.tasks:
            task.cancel()
        await self.settle()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, *_: object) -> None:
        """Let the background work finish, unless the block failed."""
        try:
            if kind is None:
                await self.settle()
        finally:
            await self.close()
