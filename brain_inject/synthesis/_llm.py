"""The client that makes every model call, with usage counting, limits, streaming and repair."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from brain_inject.synthesis._config import Limits
from brain_inject.synthesis._errors import ModelOutputError, SpendingCapError, TooLongForModelError
from brain_inject.synthesis._prompts import load_prompt, tagged_json
from brain_inject.synthesis._pydantic_ai import PydanticAIRuntime
from brain_inject.synthesis._repair import M, Misfit, RepairHook, repair
from brain_inject.synthesis._runtime import Request, Response, Runtime, Usage
from brain_inject.synthesis._settings import ModelReference, SettingsGroup, describe_errors, flatten
from brain_inject.synthesis._stream import Sink, StreamPart

T = TypeVar("T")


@dataclass
class UsageMeter:
    """The usage of one public call, and the `model=` override that it was given."""

    model: Any = None
    usage: Usage = field(default_factory=Usage)


active_meters: ContextVar[tuple[UsageMeter, ...]] = ContextVar("meters", default=())


@contextmanager
def track_usage(model: Any = None) -> Iterator[UsageMeter]:
    """Count the model calls made inside the block, and send them to `model` if one is given."""
    meter = UsageMeter(model)
    token = active_meters.set((meter, *active_meters.get()))
    try:
        yield meter
    finally:
        active_meters.reset(token)


async def gather_all(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Run jobs concurrently. If one fails, wait for the others before raising its error."""
    results = []
    for result in await asyncio.gather(*jobs, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


def build_request(
    purpose: str, slot: str, model: Any, brief: str = "", /, **data: object
) -> Request:
    """Build a request from the prompt file named `purpose`.

    The prompt and the neuron's brief become the system prompt. `data` becomes tagged JSON.
    """
    system = [
        load_prompt(purpose),
        f"# Your brief\n\n{brief}" if brief else "",
        load_prompt("data"),
    ]
    prompt, messages = "\n\n".join(filter(None, system)), (tagged_json(**data),)
    return Request(model, slot, purpose, prompt, messages, brief=brief, data=data)


class LLMClient:
    """Calls a runtime, enforces the limits and counts usage."""

    def __init__(
        self, runtime: Runtime | None, repair_hook: RepairHook | None, limits: Limits
    ) -> None:
        self._runtime = runtime or PydanticAIRuntime()
        self._repair_hook = repair_hook
        self._limits = limits
        self._semaphore = asyncio.Semaphore(limits.max_concurrency)
        self._model_objects: dict[ModelReference, Any] = {}
        self.by_slot: dict[str, Usage] = {}

    @property
    def usage(self) -> Usage:
        """The total usage of all slots."""
        return sum(self.by_slot.values(), Usage())

    def set_limits(self, limits: Limits) -> None:
        """Apply new limits to later calls."""
        if limits.max_concurrency != self._limits.max_concurrency:
            self._semaphore = asyncio.Semaphore(limits.max_concurrency)
        self._limits = limits

    def register_models(self, settings: SettingsGroup) -> None:
        """Remember the model objects in `settings`, to resolve saved references to them."""
        for name, model in flatten(settings):
            if name.endswith("model") and not isinstance(model, str | ModelReference | None):
                self._model_objects[ModelReference.to(model)] = model

    async def call(
        self, request: Request, on_text: Callable[[str], None] | None = None
    ) -> Response:
        """Make one call, within the limits."""
        model = next((meter.model for meter in active_meters.get() if meter.model), request.model)
        if isinstance(model, ModelReference):
            model = self._model_objects.get(model, model)
        async with self._semaphore:
            self._check_caps()
            self._record_usage(request.slot, Usage(calls=1))
            response = await self._runtime.call(replace(request, model=model, on_text=on_text))
        tokens = Usage(input_tokens=response.input_tokens, output_tokens=response.output_tokens)
        self._record_usage(request.slot, tokens)
        if response.truncated:  # repair would make half of an answer look whole
            raise TooLongForModelError(
                f"The model's answer to {request.purpose!r} was cut short, by its limit on output "
                "tokens, a content filter or a lost connection."
            )
        return response

    async def text(self, request: Request, sink: Sink | None = None) -> str:
        """Call the model and return its text, which must not be empty."""
        text = (await self.call(request, text_callback(sink))).text.strip()
        if not text:
            raise ModelOutputError(f"The model's answer to {request.purpose!r} was empty.")
        return text

    async def structured(
        self, request: Request, output_type: type[M], sink: Sink | None = None
    ) -> M:
        """Call the model and parse its answer. With a sink, the `insight` field is streamed."""
        schema = request.schema or schema_of(output_type)
        request = replace(request, schema=schema)
        response = await self.call(request, _insight_callback(sink) if sink else None)

        async def retry(feedback: str) -> str:
            messages = (*request.messages, response, feedback)
            return (await self.call(replace(request, messages=messages))).text

        try:
            try:
                return repair(response.text, output_type)
            except ValidationError as error:
                if self._repair_hook is None:
                    raise
                misfit = Misfit(response.text, describe_errors(error), schema, retry)
            return repair(await self._repair_hook(misfit), output_type)
        except ValidationError as error:
            raise ModelOutputError(
                f"The model's answer to {request.purpose!r} does not fit: {describe_errors(error)}"
            ) from None

    def _check_caps(self) -> None:
        usage, limits = self.usage, self._limits
        for unit, spent, cap in (
            ("calls", usage.calls, limits.max_calls),
            ("tokens", usage.tokens, limits.max_tokens),
        ):
            if cap is not None and spent >= cap:
                raise SpendingCapError(f"Spent {spent} {unit}, and limits.max_{unit} is {cap}.")

    def _record_usage(self, slot: str, usage: Usage) -> None:
        self.by_slot[slot] = self.by_slot.get(slot, Usage()) + usage
        for meter in active_meters.get():
            meter.usage += usage


def schema_of(output_type: type[BaseModel]) -> dict[str, Any]:
    """Return the JSON Schema of an output type, as a copy that the caller may change."""
    return deepcopy(_cached_schema(output_type))


@cache
def _cached_schema(output_type: type[BaseModel]) -> dict[str, Any]:
    schema = output_type.model_json_schema()
    # pydantic keys a nested type by its class name. Use its title, so that renaming a class
    # does not change what the model reads.
    for class_name, definition in schema.get("$defs", {}).items():
        schema = json.loads(re.sub(rf"\b{class_name}\b", definition["title"], json.dumps(schema)))
    return schema


def text_callback(sink: Sink | None) -> Callable[[str], None] | None:
    """Return an `on_text` callback that sends text to `sink`, or `None` without a sink."""
    if sink is None:
        return None
    return lambda text: sink(StreamPart("text-delta", text)) if text else None


def _insight_callback(sink: Sink) -> Callable[[str], None]:
    received = sent = ""

    def on_text(text: str) -> None:
        nonlocal received, sent
        received += text
        with suppress(ValueError):
            match from_json(received, allow_partial="trailing-strings"):
                case {"insight": str(insight)} if len(insight) > len(sent):
                    sink(StreamPart("text-delta", insight[len(sent) :]))
                    sent = insight

    return on_text
