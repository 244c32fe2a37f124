"""The default runtime, built on pydantic-ai. That is slow to import, so the first call loads it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from brain_inject.synthesis._errors import (
    TooLongForModelError,
    ToolsUnsupportedError,
    UsageError,
    missing_extra,
)
from brain_inject.synthesis._runtime import Request, Response, ToolCall, ToolResult
from brain_inject.synthesis._settings import ModelReference

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelMessage, ModelResponse
    from pydantic_ai.models import Model, ModelRequestParameters

# How Ollama, OpenRouter, vLLM and llama.cpp turn down a request with tools.
_NO_TOOLS = re.compile(r"supports? tool|tool choice requires|tools param requires")
_TOO_LONG = "exceed_context_size_error"  # llama.cpp's refusal, which pydantic-ai does not know
_TRUNCATED_REASONS = ("length", "content_filter", "error")


class PydanticAIRuntime:
    """Runs pydantic-ai models, given as objects or as `provider:name`.

    `providers` maps a provider's name to a pydantic-ai provider with its key and address. It
    serves strings, and brings back the model objects of a restored brain. `settings` are
    pydantic-ai's model settings for every call, such as `max_tokens` and `timeout`.
    """

    def __init__(
        self, providers: Mapping[str, Any] | None = None, settings: Mapping[str, Any] | None = None
    ) -> None:
        self._providers = dict(providers or {})
        if "openai" in self._providers:
            self._providers.setdefault("openai-chat", self._providers["openai"])
        self._settings = dict(settings or {})
        self._models: dict[str, Model] = {}

    async def call(self, request: Request) -> Response:
        """Make one request, streamed if `request.on_text` is set."""
        try:
            from pydantic_ai import ModelAPIError, TextPart
        except ModuleNotFoundError as error:
            raise missing_extra(error) from error

        model = self._resolve(request.model)
        try:
            # Leaving closes the provider's connections, which would die with this event loop.
            async with model:
                reply = await _send(model, request, self._settings)
        except ModelAPIError as error:
            _translate_error(error, request)
            raise
        return Response(
            text="".join(part.content for part in reply.parts if isinstance(part, TextPart)),
            tool_calls=tuple(
                ToolCall(call.tool_name, call.args or {}, call.tool_call_id)
                for call in reply.tool_calls
            ),
            input_tokens=reply.usage.input_tokens,
            output_tokens=reply.usage.output_tokens,
            truncated=reply.finish_reason in _TRUNCATED_REASONS or reply.state != "complete",
            raw=reply,
        )

    def _resolve(self, model: Any) -> "Model":
        from pydantic_ai.models import infer_model
        from pydantic_ai.providers import infer_provider

        if isinstance(model, ModelReference):
            # Guessing from the name could send a local model's data to a public provider.
            if model.name.partition(":")[0] not in self._providers:
                raise UsageError(
                    f"The model {model.name} was given as an object, and only its name was saved. "
                    "Pass it to restore() again, or register its provider with "
                    "llm=PydanticAIRuntime(providers={...})."
                )
            model = model.name
        if not isinstance(model, str):
            return infer_model(model)
        if model not in self._models:
            self._models[model] = infer_model(
                model, lambda name: self._providers.get(name) or infer_provider(name)
            )
        return self._models[model]


def _translate_error(error: Exception, request: Request) -> None:
    """Raise this library's error if the request was too long or its tools were refused."""
    from pydantic_ai import ModelContextWindowExceededError, ModelFeatureUnsupportedError

    if isinstance(error, ModelContextWindowExceededError) or _TOO_LONG in str(error):
        raise TooLongForModelError(
            f"The request {request.purpose!r} is too long for the model's context window."
        ) from error
    known = isinstance(error, ModelFeatureUnsupportedError) and error.feature == "function_tools"
    if known or (request.tools and _NO_TOOLS.search(str(error))):
        raise ToolsUnsupportedError(request.purpose) from error


async def _send(model: "Model", request: Request, settings: Any) -> "ModelResponse":
    from pydantic_ai import direct
    from pydantic_ai import messages as m

    history, parameters = _history(request), _parameters(model, request)
    if request.on_text is None:
        return await direct.model_request(
            model, history, model_settings=settings, model_request_parameters=parameters
        )
    async with direct.model_request_stream(
        model, history, model_settings=settings, model_request_parameters=parameters
    ) as stream:
        async for event in stream:
            match event:
                case (
                    m.PartStartEvent(part=m.TextPart(content=text))
                    | m.PartDeltaEvent(delta=m.TextPartDelta(content_delta=text))
                ):
                    request.on_text(text)
        reply = stream.get()
    # pydantic-ai takes a Chat Completions stream that just ends for one that has finished.
    chat = any(kind.__name__ == "OpenAIStreamedResponse" for kind in type(stream).__mro__)
    if chat and "finish_reason" not in (reply.provider_details or {}):
        reply.state = "incomplete"
    return reply


def _history(request: Request) -> list["ModelMessage"]:
    """Convert a request to pydantic-ai messages.

    Everything between two of the model's turns becomes one message, as Gemini requires.
    """
    from pydantic_ai import messages as m

    history: list[ModelMessage] = []
    parts: list[m.ModelRequestPart] = [m.SystemPromptPart(request.system)]
    for message in request.messages:
        if isinstance(message, str):
            parts.append(m.UserPromptPart(message))
        elif isinstance(message, ToolResult):
            parts.append(m.ToolReturnPart(message.call.name, message.content, message.call.id))
        else:
            # The provider's own message carries the signatures that thinking models want back.
            reply = message.raw or m.ModelResponse([m.TextPart(message.text)])
            history += [m.ModelRequest(parts), reply]
            parts = []
    return [*history, m.ModelRequest(parts)]


def _parameters(model: "Model", request: Request) -> "ModelRequestParameters":
    from pydantic_ai.models import ModelRequestParameters
    from pydantic_ai.output import OutputObjectDefinition
    from pydantic_ai.tools import ToolDefinition

    if request.schema is not None:
        native = False
        with suppress(NotImplementedError):  # a FallbackModel has no profile of its own
            native = model.profile.get("supports_json_schema_output", False)
        return ModelRequestParameters(
            output_mode="native" if native else "prompted",
            output_object=OutputObjectDefinition(request.schema, name=request.purpose),
        )
    return ModelRequestParameters(
        function_tools=[
            ToolDefinition(
                name=t.name, description=t.description, parameters_json_schema=t.parameters
            )
            for t in request.tools
        ]
    )
