"""A neuron's first stage, which picks out of a batch what matters to it."""

from dataclasses import dataclass
from datetime import datetime

from brain_inject.synthesis._config import Learning, NeuronConfig
from brain_inject.synthesis._errors import TooLongForModelError
from brain_inject.synthesis._events import new_id
from brain_inject.synthesis._llm import LLMClient, build_request
from brain_inject.synthesis._outputs import ObservationOutput, ObserverOutput
from brain_inject.synthesis._prompts import as_json
from brain_inject.synthesis._records import Observation, cited_sources
from brain_inject.synthesis._validation import Batch


@dataclass(frozen=True)
class ObserveResult:
    """The observations and gaps that an observer found in a batch."""

    observations: tuple[Observation, ...]
    gaps: tuple[str, ...]
    reasoning: str

    def __add__(self, other: "ObserveResult") -> "ObserveResult":
        reasoning = f"{self.reasoning} {other.reasoning}".strip()
        return ObserveResult(
            self.observations + other.observations, self.gaps + other.gaps, reasoning
        )


async def observe(
    llm: LLMClient, config: NeuronConfig, settings: Learning, batch: Batch, now: datetime
) -> ObserveResult:
    """Extract observations from a batch. A batch too long for the model is split in halves."""
    try:
        answer = await _run_observer(llm, config, settings, batch)
    except TooLongForModelError:
        if len(batch) == 1:
            raise
        items, middle = list(batch.items()), len(batch) // 2
        first = await observe(llm, config, settings, dict(items[:middle]), now)
        return first + await observe(llm, config, settings, dict(items[middle:]), now)
    sources = [[item_id] for item_id in batch]
    observations = tuple(
        Observation(new_id(), o.text, o.importance, cited_sources(o.items, sources), now)
        for o in answer.observations
        if o.importance >= settings.understand.thresholds.min_importance
    )
    return ObserveResult(observations, tuple(answer.gaps), answer.reasoning)


async def _run_observer(
    llm: LLMClient, config: NeuronConfig, settings: Learning, batch: Batch
) -> ObserverOutput:
    """Call the observer, which is given the neuron's brief but never its knowledge."""
    if settings.skip_observation:
        texts = (item if isinstance(item, str) else as_json(item) for item in batch.values())
        observations = [
            ObservationOutput(text=text, importance=1, items=[number])
            for number, text in enumerate(texts, 1)
            if text.strip()
        ]
        return ObserverOutput(observations=observations)
    request = build_request(
        "observe",
        "learning.observer",
        settings.observer.model or settings.model,
        f"{config.instructions}\n\n{config.observe_prompt}",
        items=[{"number": n, "data": item} for n, item in enumerate(batch.values(), 1)],
    )
    return await llm.structured(request, ObserverOutput)
