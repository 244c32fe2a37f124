"""A neuron's first stage, which picks out of a batch what matters to it."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from brain_inject.synthesis._config import Learning, NeuronConfig
from brain_inject.synthesis._errors import TooLongForModelError
from brain_inject.synthesis._events import new_id
from brain_inject.synthesis._llm import LLMClient, build_request, schema_of
from brain_inject.synthesis._outputs import ObserverOutput, SharedObserverOutput
from brain_inject.synthesis._prompts import as_json, load_prompt
from brain_inject.synthesis._records import Observation, cited_sources
from brain_inject.synthesis._validation import Batch


@dataclass(frozen=True)
class ObserveResult:
    """The observations and gaps that an observer found in a batch, however minor."""

    observations: tuple[Observation, ...]
    gaps: tuple[str, ...]
    reasoning: str

    def __add__(self, other: "ObserveResult") -> "ObserveResult":
        reasoning = f"{self.reasoning} {other.reasoning}".strip()
        return ObserveResult(
            self.observations + other.observations, self.gaps + other.gaps, reasoning
        )


class BatchReader:
    """Reads one batch, once, for one neuron or for several. It never sees their knowledge."""

    def __init__(
        self,
        llm: LLMClient,
        neurons: Mapping[str, tuple[NeuronConfig, Learning]],
        batch: Batch,
        now: datetime,
    ) -> None:
        self._llm, self._neurons, self._batch, self._now = llm, neurons, batch, now
        self._reading: asyncio.Task[dict[str, ObserveResult]] | None = None

    async def result_for(self, neuron_id: str) -> ObserveResult:
        """Give one neuron's observations. The first neuron to ask starts the reading."""
        if self._neurons[neuron_id][1].skip_observation:
            return self._unobserved()
        self._reading = self._reading or asyncio.create_task(self._read(self._batch))
        return (await self._reading)[neuron_id]

    async def _read(self, batch: Batch) -> dict[str, ObserveResult]:
        """Read a batch. One that is too long for the model is split in halves."""
        try:
            answer = await self._ask(batch)
        except TooLongForModelError:
            if len(batch) == 1:
                raise
            items, middle = list(batch.items()), len(batch) // 2
            first = await self._read(dict(items[:middle]))
            second = await self._read(dict(items[middle:]))
            return {name: first[name] + second[name] for name in first}
        sources = [[item_id] for item_id in batch]
        found: dict[str, list[Observation]] = {name: [] for name in self._neurons}
        for o in answer.observations:
            cited = cited_sources(o.items, sources)
            owner = found.get(getattr(o, "neuron", ""), next(iter(found.values())))
            owner.append(Observation(new_id(), o.text, o.importance, cited, self._now))
        return {
            name: ObserveResult(tuple(observations), tuple(answer.gaps), answer.reasoning)
            for name, observations in found.items()
        }

    async def _ask(self, batch: Batch) -> ObserverOutput | SharedObserverOutput:
        briefs = {
            name: f"{config.instructions}\n\n{config.observe_prompt}"
            for name, (config, _) in self._neurons.items()
        }
        brief, *others = briefs.values()
        if others:
            sections = (f"## {name}\n\n{text}" for name, text in briefs.items())
            brief = "\n\n".join([load_prompt("observe_shared"), *sections])
        settings = [each for _, each in self._neurons.values()]
        if least := min(each.understand.thresholds.min_importance for each in settings):
            brief += f"\n\nAn observation with an `importance` under {least:g} is dropped."
        request = build_request(
            "observe",
            "learning.observer",
            settings[0].observer.model or settings[0].model,
            brief,
            items=[{"number": n, "data": item} for n, item in enumerate(batch.values(), 1)],
        )
        if not others:
            return await self._llm.structured(request, ObserverOutput)
        schema = schema_of(SharedObserverOutput)
        noticed = schema["$defs"]["Noticed"]
        noticed["properties"]["neuron"] = {"type": "string", "enum": list(briefs)}
        noticed["required"].append("neuron")
        return await self._llm.structured(replace(request, schema=schema), SharedObserverOutput)

    def _unobserved(self) -> ObserveResult:
        texts = {key: v if isinstance(v, str) else as_json(v) for key, v in self._batch.items()}
        observations = (
            Observation(new_id(), text.strip(), 1, (key,), self._now)
            for key, text in texts.items()
            if text.strip()
        )
        return ObserveResult(tuple(observations), (), "")
