"""The implementation of one neuron: observing, synthesizing, answering and reconfiguring."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

from brain_inject.synthesis import _health
from brain_inject.synthesis._blueprint import complete_config
from brain_inject.synthesis._config import Learning, NeuronConfig
from brain_inject.synthesis._draft import RevisionDraft
from brain_inject.synthesis._errors import TooLongForModelError, UsageError
from brain_inject.synthesis._events import EventEmitter, log
from brain_inject.synthesis._list import check_item, revise_list
from brain_inject.synthesis._llm import LLMClient, build_request, track_usage
from brain_inject.synthesis._neuron_state import StoredNeuronState
from brain_inject.synthesis._observing import BatchReader
from brain_inject.synthesis._outputs import Adjustment, QueryOutput
from brain_inject.synthesis._prompts import as_json, estimate_tokens, item_for_prompt, most_similar
from brain_inject.synthesis._records import LearnResult, Observation, QueryResult
from brain_inject.synthesis._settings import changed_fields, overlay
from brain_inject.synthesis._stream import Sink
from brain_inject.synthesis._text import render_text, revise_text
from brain_inject.synthesis._validation import Batch, check_text, digests_of

QUERY_TOKENS = 32_000  # the most understanding that is sent with a question
BACKLOG_TOKENS = 16_000  # one synthesis takes this much of the buffer, or 2 x max_tokens if more


@dataclass(eq=False)
class NeuronEngine:
    """The implementation behind a public `Neuron`, and behind each internal neuron.

    Changes run one at a time, under a lock. Queries do not wait for that lock.
    """

    state: StoredNeuronState
    llm: LLMClient
    events: EventEmitter
    inherited: Callable[[], Learning] = Learning
    on_signal: Callable[[str, str], None] | None = None
    internal_id: str = ""
    removed: bool = False
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def id(self) -> str:
        """The neuron's id."""
        return self.internal_id or self.state.config.id or ""

    @property
    def settings(self) -> Learning:
        """The settings in force: the neuron's own over its brain's."""
        return overlay(self.inherited(), self.state.config.learning())

    @property
    def has_knowledge(self) -> bool:
        """Whether it has anything to answer from. An internal neuron's buffer counts too."""
        return bool(self.state.items or (self.internal_id and self.state.pending))

    @property
    def understanding(self) -> str:
        """All that the neuron knows, as text."""
        if self.state.config.type == "text":
            return render_text(self.state.items, self.settings)
        return as_json([item.data for item in self.state.items]) if self.state.items else ""

    def emit(self, name: str, /, **payload: Any) -> None:
        """Emit one of this neuron's events."""
        self.events.emit(f"neuron:{name}", neuron_id=self.id, **payload)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Hold the lock for changing this neuron. Raises `UsageError` if it has been removed."""
        async with self._lock:
            if self.removed:
                raise UsageError(f"The neuron {self.id!r} is no longer part of its brain.")
            yield

    async def learn(
        self,
        batch: Batch,
        *,
        force: bool = False,
        by_id: bool = False,
        reader: BatchReader | None = None,
    ) -> LearnResult:
        """Observe a batch's unseen items, then synthesize if due. Errors go in the result.

        A `reader` is one that other neurons share.
        """
        async with self.locked():
            result = LearnResult(self.id, "duplicate")
            phase: Any = "observe"
            try:
                self.state.adopt_contents({} if by_id else batch)
                if unseen := self.state.unseen(batch, by_id=by_id):
                    result = await self._observe(unseen, reader)
                phase = "synthesize"
                while self._synthesis_due(force=force):
                    changed = await self._synthesize() or result.status == "synthesized"
                    result = replace(
                        result, status="synthesized" if changed else "synthesize:dismissed"
                    )
                self._check_health()
            except Exception as error:  # noqa: BLE001  one neuron must not stop the others
                log.warning("The neuron %r failed to %s: %s", self.id, phase, error)
                self.emit(f"{phase}:error", error=error)
                self.emit("learn:failed", error=error)
                return replace(result, status=phase + ":error", error=error)
            return result

    async def _observe(self, batch: Batch, reader: BatchReader | None) -> LearnResult:
        state, settings = self.state, self.settings
        self.emit("observe:started", item_count=len(batch))
        alone = {self.id: (state.config, settings)}
        reader = reader or BatchReader(self.llm, alone, batch, self.events.now())
        observed = await reader.result_for(self.id)
        self.emit("observe:thinking", thoughts=observed.reasoning)
        new = [o for o in observed.observations if not batch.keys().isdisjoint(o.sources)]
        least = settings.understand.thresholds.min_importance
        observations = tuple(o for o in new if o.importance >= least)
        if minor := tuple(o for o in new if o.importance < least):
            self.emit("observe:dropped", output=minor, min_importance=least)
        health = _health.after_batch(state.health, dismissed=not observations)
        state.add_observations(observations, digests_of(batch), health)
        if not observations:
            self.emit("observe:dismissed", gaps=observed.gaps)
            return LearnResult(self.id, "observe:dismissed", dismissed=True, gaps=observed.gaps)
        importance = max(o.importance for o in observations)
        self.emit(
            "observed", output=observations, importance=importance, buffer_count=len(state.pending)
        )
        return LearnResult(self.id, "observed", observations, gaps=observed.gaps)

    def _synthesis_due(self, *, force: bool) -> bool:
        pending, settings = self.state.pending, self.settings
        limits = settings.understand.thresholds
        if not pending or settings.skip_understand:
            return False
        size = sum(estimate_tokens(o.text) for o in pending)
        return force or len(pending) >= limits.max_observations or size > limits.max_tokens

    async def _synthesize(self) -> bool:
        state = self.state
        budget = max(BACKLOG_TOKENS, 2 * self.settings.understand.thresholds.max_tokens)
        running_totals = accumulate(estimate_tokens(o.text) for o in state.pending)
        fitting = sum(total <= budget for total in running_totals)
        observations = state.pending[: max(1, fitting)]
        self.emit("synthesize:started", observation_count=len(observations))
        draft = await self._draft_from(observations)
        self.emit("synthesize:thinking", thoughts=draft.reasoning)
        if draft.items == {item.id: item for item in state.items}:
            state.commit(draft, state.config, state.health)
            self.emit("synthesize:dismissed", output=draft.summary)
            return False
        revision = state.commit(draft, state.config, _health.after_synthesis(state.health))
        self.emit(
            "synthesized",
            new_understanding=self.understanding,
            significance=revision.significance,
            revision=revision,
        )
        self._check_health()
        health = state.health
        self.emit(
            "health:updated", activation=health.activation, status=health.status, metrics=health
        )
        return True

    async def _draft_from(self, observations: Sequence[Observation]) -> RevisionDraft:
        draft = RevisionDraft(self.state.items, self.events.now(), observations)
        try:
            await self._revise(self.state.config, draft)
        except TooLongForModelError:
            # The buffer only grows, so a portion too large for one answer would block it for ever.
            if len(observations) == 1:
                raise
            return await self._draft_from(observations[: len(observations) // 2])
        return draft

    async def _revise(self, config: NeuronConfig, draft: RevisionDraft) -> None:
        revise = revise_text if config.type == "text" else revise_list
        await revise(self.llm, config, self.settings, draft)

    def _check_health(self) -> None:
        settings = self.settings
        max_observations = (
            None if settings.skip_understand else settings.understand.thresholds.max_observations
        )
        health, signals = _health.due_signals(self.state.health, max_observations)
        for description in signals:
            self.emit("signal", description=description, metrics=self.state.health)
            if self.on_signal:
                self.on_signal(self.id, description)
        if signals:
            self.state.save_health(health)

    async def query(
        self, question: str, sink: Sink | None = None, *, record_health: bool = True
    ) -> QueryResult:
        """Answer a question from the neuron's understanding."""
        check_text("A question", question)
        with self.events.operation("neuron:query", neuron_id=self.id, query=question):
            result = QueryResult(self.id)
            if self.has_knowledge:
                result = await self._answer(question, sink)
                if record_health:
                    self.state.save_health(_health.after_query(self.state.health, result))
                    self._check_health()
        self.emit("query:completed", **{k: v for k, v in vars(result).items() if k != "neuron_id"})
        return result

    async def _answer(self, question: str, sink: Sink | None) -> QueryResult:
        state, settings = self.state, self.settings
        items = most_similar(state.items, question, QUERY_TOKENS)
        recent = {"recent_notes": [o.text for o in state.pending]} if self.internal_id else {}
        request = build_request(
            "query",
            "learning.query",
            settings.query.model or settings.model,
            state.config.instructions,
            knowledge=[item_for_prompt(item) for item in items],
            **recent,
            question=question,
        )
        with track_usage() as meter:
            reply = await self.llm.structured(request, QueryOutput, sink)
        self.emit("query:thinking", thoughts=reply.reasoning)
        return QueryResult(
            neuron_id=self.id,
            insight=reply.insight,
            relevance=reply.relevance,
            confidence=reply.confidence,
            gaps=tuple(reply.gaps),
            items=tuple(item for item in items if item.id in reply.item_ids),
            usage=meter.usage,
        )

    async def adjust(self, directive: str) -> tuple[str, ...]:
        """Apply a directive to the neuron's instructions and, if it asks for that, to its items."""
        check_text("A directive", directive)
        async with self.locked():
            old, settings = self.state.config, self.settings
            request = build_request(
                "adjust",
                "blueprint",
                settings.blueprint_model or settings.model,
                neuron=old.model_dump(include={"name", "description", "type", "instructions"}),
                knowledge=[i.data for i in most_similar(self.state.items, directive, 2000)],
                directive=directive,
            )
            answer = await self.llm.structured(request, Adjustment)
            text_fields = answer.model_dump(exclude={"rewrite_understanding"})
            config = await self._updated_config({k: v for k, v in text_fields.items() if v})
            draft = RevisionDraft(self.state.items, self.events.now(), directive=directive)
            if answer.rewrite_understanding and draft.items:
                await self._revise(config, draft)
            return self._commit_change(config, draft)

    async def update(self, changes: Mapping[str, Any]) -> tuple[str, ...]:
        """Replace settings. New instructions make a model write the briefs again."""
        async with self.locked():
            draft = RevisionDraft(
                self.state.items, self.events.now(), directive="Settings were updated."
            )
            return self._commit_change(await self._updated_config(changes), draft)

    async def _updated_config(self, changes: Mapping[str, Any]) -> NeuronConfig:
        old = self.state.config
        config = overlay(old, changes)
        if (config.id, config.type) != (old.id, old.type):
            raise UsageError("A neuron's id and type cannot be changed.")
        if config.item_schema != old.item_schema:
            for item in self.state.items:
                check_item(item.data, config.item_schema)
        if config.instructions != old.instructions:
            stale = {"observe_prompt", "understand_prompt"} - set(changes)
            config = overlay(config, dict.fromkeys(stale, ""))
        elif config.item_schema == old.item_schema:
            return config
        return await complete_config(self.llm, config, self.inherited())

    def _commit_change(self, config: NeuronConfig, draft: RevisionDraft) -> tuple[str, ...]:
        changed = changed_fields(self.state.config, config)
        # A setting pinned to its default changes no value, but stops following the brain's.
        reconfigured = changed or config.saved() != self.state.config.saved()
        rewritten = draft.items != {item.id: item for item in self.state.items}
        if reconfigured or rewritten:
            self.llm.register_models(self.state.config)
            self.state.commit(draft, config, self.state.health)
        if reconfigured:
            self.emit("config:updated", changed_fields=changed)
        if "instructions" in changed:
            prompts = config.model_dump(include={"observe_prompt", "understand_prompt"})
            self.emit("prompts:regenerated", **prompts)
        if rewritten:
            self.emit("understanding:adjusted", new_understanding=self.understanding)
        return changed
