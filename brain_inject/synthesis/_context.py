"""The state that all the operations of one brain share."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from brain_inject.synthesis._config import BrainConfig, InternalNeurons, Learning, NeuronConfig
from brain_inject.synthesis._events import EventEmitter, log, new_id
from brain_inject.synthesis._llm import LLMClient, active_meters, build_request
from brain_inject.synthesis._neuron_engine import NeuronEngine
from brain_inject.synthesis._neuron_state import StoredNeuronState
from brain_inject.synthesis._prompts import load_prompt
from brain_inject.synthesis._registry import NeuronRegistry, NeuronStoreFactory
from brain_inject.synthesis._runtime import Request
from brain_inject.synthesis._settings import overlay
from brain_inject.synthesis._signals import SignalTracker
from brain_inject.synthesis._store import PrefixedRecords

INTERNAL_PREFIX = "__internal_"


class BrainContext:
    """One brain's settings, model client, neurons, signals and background tasks."""

    def __init__(
        self,
        config: BrainConfig,
        records: PrefixedRecords,
        neuron_store: NeuronStoreFactory | None,
        llm: LLMClient,
        events: EventEmitter,
    ) -> None:
        self.config = config
        self.records = records
        self.llm = llm
        self.events = events
        self.signal_tracker = SignalTracker(records, events, lambda: self.config)
        self.registry = NeuronRegistry(records, neuron_store, self._make_engine)
        # Held for a batch or a change of structure, so no batch reaches a neuron being removed.
        self.structure_lock = asyncio.Lock()
        self.evaluation_lock = asyncio.Lock()
        self.after_signal: Callable[[], None] = lambda: None
        self.tasks: set[asyncio.Task[None]] = set()
        self._internal = {
            name: self._make_internal_engine(name) for name in InternalNeurons.model_fields
        }

    @property
    def internal(self) -> dict[str, NeuronEngine]:
        """The internal neurons that are switched on, by id."""
        switches = self.config.internal_neurons
        return {n.id: n for name, n in self._internal.items() if getattr(switches, name)}

    def request(self, name: str, slot: str, /, **data: object) -> Request:
        """Build a request that states the brain's purpose, for the model of one of its slots."""
        config = self.config
        model = {
            "init": config.init.model or config.blueprint_model,
            "blueprint": config.blueprint_model,
            "query": config.query.model,
            "evolution": config.evolution.model,
        }[slot]
        return build_request(name, slot, model or config.model, purpose=config.prompt, **data)

    def signal(self, source: str, description: str, *, bypass: bool = False) -> None:
        """Buffer a signal, and evaluate in the background if that is now due."""
        self.signal_tracker.signal(source, description, bypass=bypass)
        self.after_signal()

    def record_coverage(self, kind: str, gap: str | None) -> None:
        """Count a question or batch towards the coverage signal. `gap` is `None` if covered."""
        self.signal_tracker.record_coverage(kind, gap)
        if gap:
            self.after_signal()

    def notify_internal(self, name: str, note: object) -> None:
        """Have an internal neuron learn from a note in the background, if it is switched on."""
        if engine := self.internal.get(INTERNAL_PREFIX + name):
            self.spawn(partial(engine.learn, {new_id(): note}))

    def spawn(self, job: Callable[[], Awaitable[object]]) -> None:
        """Run a job in the background, without the caller's usage meter and model override."""

        async def run() -> None:
            active_meters.set(())
            try:
                await job()
            except Exception:  # noqa: BLE001  nobody awaits this job
                log.exception("The brain's background work failed")

        task = asyncio.create_task(run())
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    def _make_engine(self, state: StoredNeuronState) -> NeuronEngine:
        self.llm.register_models(state.config)
        return NeuronEngine(state, self.llm, self.events, self._inherited, self.signal)

    def _inherited(self) -> Learning:
        return self.config.inherited()

    def _make_internal_engine(self, name: str) -> NeuronEngine:
        def settings() -> Learning:
            # The brain writes these notes itself, so an observer would have nothing to filter.
            base = overlay(self._inherited(), {"skip_observation": True, "skip_understand": False})
            if name == "global_understanding":
                base = overlay(base, {"understand": {"thresholds": {"max_observations": 1}}})
            own = getattr(self.config.internal_neurons, name)
            return overlay(base, own) if isinstance(own, Learning) else base

        config = NeuronConfig(name=name, instructions=load_prompt(f"internal_{name}"))
        state = StoredNeuronState(PrefixedRecords(self.records.store, f"internal/{name}/"), config)
        return NeuronEngine(
            state, self.llm, self.events, settings, internal_id=INTERNAL_PREFIX + name
        )
