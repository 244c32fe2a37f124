"""The language model that the user has configured, as a runtime for the brain."""

import json
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from brain_inject.bank.settings import UserSettings
from brain_inject.errors import ModelError
from brain_inject.learning.claude_runtime import ClaudeRuntime
from brain_inject.learning.prerequisites import CLAUDE_CODE
from brain_inject.synthesis import (
    BrainError,
    EmulatedTools,
    PydanticAIRuntime,
    Request,
    Response,
    Runtime,
)
from brain_inject.system.proxies import settle_proxies
from brain_inject.text.secrets import redact

_OUTPUT_TOKENS = 8000


class ConfiguredModel:
    """Calls the model that the user's settings name."""

    def __init__(self, settings: UserSettings) -> None:
        self._settings = settings

    @cached_property
    def _runtime_and_model(self) -> tuple[Runtime, Any]:
        # Built on first use: a provider takes seconds to import, and most background runs call
        # none.
        return runtime_for(self._settings)

    async def call(self, request: Request) -> Response:
        """Call the model. However a provider fails, the error is one line without secrets."""
        try:
            runtime, model = self._runtime_and_model
            return await runtime.call(replace(request, model=model))
        except BrainError:
            raise
        except Exception as error:
            cause = " ".join(redact(str(error) or type(error).__name__).split())[:400]
            name = self._settings.learn_model
            raise ModelError(f"the model {name} cannot be used: {cause}") from error


def runtime_for(settings: UserSettings) -> tuple[Runtime, Any]:
    """Return the runtime and the model that the settings name."""
    settle_proxies(settings.learn_url)
    name = settings.learn_model or ""
    limit = {"max_tokens": _OUTPUT_TOKENS}
    if settings.learn_url:
        # A server can hold any model to a schema, while few small models can call tools.
        runtime = EmulatedTools(_FractionsAsEnums(PydanticAIRuntime(settings=limit)))
        return runtime, _self_hosted_model(name, settings.learn_url)
    provider, _, variant = name.partition(":")
    if provider == CLAUDE_CODE:
        return EmulatedTools(ClaudeRuntime()), variant
    # OpenAI's Responses API keeps each request for later reading, unless it is told not to.
    no_storage = {"openai_store": False} if provider in ("openai", "openai-responses") else {}
    return PydanticAIRuntime(settings=limit | no_storage), name


def _self_hosted_model(name: str, url: str) -> object:
    if not find_spec("pydantic_ai"):
        raise ModelError(
            "learn_url needs an extra: in the brain-inject checkout, run"
            ' pipx install --force ".[synthesis]", or without pipx, pip install ".[synthesis]"'
        )
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    profile = OpenAIModelProfile(
        supports_json_schema_output=True,
        openai_chat_supports_max_completion_tokens=False,  # Ollama reads only `max_tokens`
    )
    return OpenAIChatModel(name, provider=OpenAIProvider(url, api_key="none"), profile=profile)


class _FractionsAsEnums:
    """Turns a schema's 0-to-1 numbers into enums, since llama.cpp cannot enforce their range."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    async def call(self, request: Request) -> Response:
        schema = json.loads(json.dumps(request.schema), object_hook=_fraction_as_enum)
        return await self._runtime.call(replace(request, schema=schema))


def _fraction_as_enum(part: dict[str, Any]) -> dict[str, Any]:
    if (part.get("type"), part.get("minimum"), part.get("maximum")) == ("number", 0, 1):
        return {"type": "number", "enum": [tenths / 10 for tenths in range(11)]}
    return part
