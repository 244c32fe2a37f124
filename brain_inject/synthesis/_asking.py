"""Questions to a whole brain: ask, consult and inspect."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from brain_inject.synthesis._agent import AgentTool, make_tool, run_agent
from brain_inject.synthesis._context import BrainContext
from brain_inject.synthesis._errors import SpendingCapError, UsageError
from brain_inject.synthesis._events import new_id
from brain_inject.synthesis._injection import excerpt
from brain_inject.synthesis._llm import gather_all, track_usage
from brain_inject.synthesis._neuron_engine import NeuronEngine
from brain_inject.synthesis._outputs import NeuronSelection
from brain_inject.synthesis._prompts import item_for_prompt, most_similar
from brain_inject.synthesis._records import QueryResult, unique
from brain_inject.synthesis._runtime import Usage
from brain_inject.synthesis._stream import Sink
from brain_inject.synthesis._structure import neuron_for_prompt
from brain_inject.synthesis._validation import check_text

NOTHING_KNOWN = "Nothing that has been learned bears on this question."
READ_NEURON_TOKENS = 4000


@dataclass(frozen=True)
class Answer:
    """The result of `ask`, `consult` or `inspect`.

    `sources` are the neurons' own answers. `failures` holds the error of each neuron that failed.
    """

    insight: str
    sources: tuple[QueryResult, ...]
    gaps: tuple[str, ...]
    usage: Usage
    failures: dict[str, Exception]


@dataclass
class NeuronQuerier:
    """Queries neurons for one question, and collects their answers and failures.

    The first five methods are tools, so their names and docstrings are sent to the model.
    """

    context: BrainContext
    for_ask: bool = False  # only `Brain.ask` counts towards health and emits `brain:ask` events
    id: str = field(default_factory=new_id)
    sources: list[QueryResult] = field(default_factory=list)
    failures: dict[str, Exception] = field(default_factory=dict)

    async def query_neuron(self, neuron_id: str, question: str) -> object:
        """Put a question to one neuron. It sees nothing else, so make the question complete."""
        engine = self.context.registry.get(neuron_id)
        return await self._query_for_tool(engine, question)

    async def consult_internal(self, neuron_id: str, question: str) -> object:
        """Put a question to an internal neuron, which knows about the brain itself."""
        return await self._query_for_tool(_get_internal(self.context, neuron_id), question)

    def list_neurons(self) -> object:
        """List the neurons, with their instructions, status, health and recent gaps."""
        registry = self.context.registry
        return [
            neuron_for_prompt(engine)
            | {
                "status": registry.entries[engine.id].status,
                "pending_observations": len(engine.state.pending),
                "health": engine.state.health,
            }
            for engine in registry.engines.values()
        ]

    def read_neuron(self, neuron_id: str, topic: str = "") -> object:
        """Read a neuron's set-up and its knowledge, the pieces nearest to `topic` first."""
        engine = self.context.registry.get(neuron_id)
        items = most_similar(engine.state.items, topic, READ_NEURON_TOKENS)
        return neuron_for_prompt(engine) | {
            "item_schema": engine.state.config.item_schema,
            "knowledge": [item_for_prompt(item) for item in items],
        }

    def review_gaps(self) -> object:
        """Read the latest batches that every neuron dismissed, and the uncovered questions."""
        signal_tracker = self.context.signal_tracker
        return {
            "dismissed_batch_count": len(signal_tracker.dismissed),
            "dismissed": [
                {"subjects": batch.gaps, "data": excerpt(batch.items)}
                for batch in signal_tracker.dismissed[-10:]
            ],
            "questions": [
                question for question in signal_tracker.windows.get("questions", ()) if question
            ],
        }

    def read_only_tools(self) -> list[AgentTool]:
        """The tools that look at the brain without changing it."""
        methods = (self.list_neurons, self.read_neuron, self.review_gaps, self.consult_internal)
        return [make_tool(method) for method in methods]

    async def query_and_combine(
        self, engines: Sequence[NeuronEngine], question: str, sink: Sink | None
    ) -> str:
        """Query the neurons concurrently, and have a model combine their answers."""
        results = await gather_all(self._query(engine, question) for engine in engines)
        self.sources = [result for result in results if result]
        if not self.sources:
            self.raise_if_all_failed()
            return NOTHING_KNOWN
        if self.for_ask:
            self.context.events.emit(
                "brain:ask:synthesis:started", query_id=self.id, query=question
            )
        answers = [_result_for_prompt(source) for source in self.sources]
        request = self.context.request("answer", "query", answers=answers, question=question)
        return await self.context.llm.text(request, sink)

    def raise_if_all_failed(self) -> None:
        """Raise the first error if no neuron answered, so that an outage is not taken for a gap."""
        if self.failures and not self.sources:
            raise next(iter(self.failures.values()))

    def make_answer(self, insight: str, question: str, usage: Usage) -> Answer:
        """Build the `Answer` from the final text and the collected results."""
        gaps = unique(gap for source in self.sources for gap in source.gaps)
        gaps = (question,) if insight == NOTHING_KNOWN else gaps
        return Answer(insight, tuple(self.sources), gaps, usage, self.failures)

    async def _query(self, engine: NeuronEngine, question: str) -> QueryResult | None:
        try:
            return await engine.query(
                question, record_health=self.for_ask and not engine.internal_id
            )
        except SpendingCapError:
            raise
        except Exception as error:  # noqa: BLE001  the other neurons can still answer
            self.failures[engine.id] = error
            return None

    async def _query_for_tool(self, engine: NeuronEngine, question: str) -> object:
        check_text("A question", question)
        if not engine.has_knowledge:
            return "It has learned nothing yet."
        if result := await self._query(engine, question):
            self.sources.append(result)
            return _result_for_prompt(result)
        return "It could not be reached."


async def ask(
    context: BrainContext, question: str, mode: str, model: Any, sink: Sink | None
) -> Answer:
    """Answer from what the neurons know, and record whether they covered the question."""
    check_text("A question", question)
    if mode not in ("direct", "deep"):
        raise UsageError(f"The mode is 'direct' or 'deep', not {mode!r}.")
    querier = NeuronQuerier(context, for_ask=True)
    with (
        context.events.operation("brain:ask", query_id=querier.id, query=question),
        track_usage(model) as meter,
    ):
        candidates = [
            engine for engine in context.registry.engines.values() if engine.has_knowledge
        ]
        if mode == "deep" and candidates:
            insight = await _ask_deep(querier, candidates, question, sink)
        else:
            selected = await _select_neurons(context, candidates, question)
            insight = await querier.query_and_combine(selected, question, sink)
        answer = querier.make_answer(insight, question, meter.usage)
        _record_question(context, question, answer)
    context.events.emit("brain:ask:completed", query_id=querier.id, **vars(answer))
    return answer


async def consult(
    context: BrainContext, question: str, neuron_id: str | None, model: Any, sink: Sink | None
) -> Answer:
    """Answer from what one or all of the internal neurons know."""
    check_text("A question", question)
    engines = (
        context.internal.values() if neuron_id is None else [_get_internal(context, neuron_id)]
    )
    candidates = [engine for engine in engines if engine.has_knowledge]
    querier = NeuronQuerier(context)
    with track_usage(model) as meter:
        if len(candidates) == 1:
            querier.sources.append(await candidates[0].query(question, sink, record_health=False))
            insight = querier.sources[0].insight
        else:
            insight = await querier.query_and_combine(candidates, question, sink)
    return querier.make_answer(insight, question, meter.usage)


async def inspect(context: BrainContext, question: str, model: Any, sink: Sink | None) -> Answer:
    """Answer a question about the brain itself, changing nothing."""
    check_text("A question", question)
    querier = NeuronQuerier(context)
    request = context.request(
        "inspect", "query", internal_neurons=list(context.internal), question=question
    )
    with track_usage(model) as meter:
        insight = await run_agent(context.llm, request, querier.read_only_tools(), sink=sink)
    return querier.make_answer(insight, question, meter.usage)


def record_gap(context: BrainContext, question: str) -> None:
    """Record a question that no neuron could answer."""
    context.record_coverage("questions", question)
    context.notify_internal("query_gaps", {"unanswered_question": question})


async def _select_neurons(
    context: BrainContext, candidates: list[NeuronEngine], question: str
) -> list[NeuronEngine]:
    if len(candidates) < 2:
        return candidates
    request = context.request(
        "select", "query", neurons=list(map(neuron_for_prompt, candidates)), question=question
    )
    ids = (await context.llm.structured(request, NeuronSelection)).neuron_ids
    if not ids:
        return []
    # Ids that match no neuron are the model's mistake, so ask every neuron rather than none.
    return [engine for engine in candidates if engine.id in ids] or candidates


async def _ask_deep(
    querier: NeuronQuerier, candidates: list[NeuronEngine], question: str, sink: Sink | None
) -> str:
    context = querier.context
    request = context.request(
        "ask_deep",
        "query",
        neurons=list(map(neuron_for_prompt, candidates)),
        internal_neurons=[n.id for n in context.internal.values() if n.has_knowledge],
        question=question,
    )
    tools = [make_tool(querier.query_neuron), make_tool(querier.consult_internal)]
    context.events.emit("brain:ask:synthesis:started", query_id=querier.id, query=question)
    insight = await run_agent(context.llm, request, tools, sink=sink)
    querier.raise_if_all_failed()
    return insight


def _record_question(context: BrainContext, question: str, answer: Answer) -> None:
    threshold = context.config.evolution.coverage_gap.relevance_threshold
    helpful = unique(
        source.neuron_id
        for source in answer.sources
        if source.relevance >= threshold and source.neuron_id not in context.internal
    )
    context.notify_internal(
        "global_query_understanding", {"question": question, "answered_by": helpful}
    )
    if helpful:
        context.record_coverage("questions", None)
        if answer.gaps:
            context.notify_internal("query_gaps", {"question": question, "missing": answer.gaps})
    elif not answer.failures:
        record_gap(context, question)


def _get_internal(context: BrainContext, neuron_id: str) -> NeuronEngine:
    if neuron_id not in context.internal:
        known = ", ".join(context.internal) or "none"
        raise UsageError(f"{neuron_id!r} is not an internal neuron that is on. Those are: {known}.")
    return context.internal[neuron_id]


def _result_for_prompt(result: QueryResult) -> dict[str, object]:
    fields = ("neuron_id", "insight", "relevance", "confidence", "gaps")
    return {name: getattr(result, name) for name in fields}
