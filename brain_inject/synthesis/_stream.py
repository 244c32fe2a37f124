"""An answer that can be read while it is being made."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, Self, TypeVar

from brain_inject.synthesis._runtime import ToolCall, Usage


@dataclass(frozen=True)
class StreamPart:
    """A piece of text, a tool call, or a tool's result (in `text`)."""

    type: Literal["text-delta", "tool-call", "tool-result"]
    text: str = ""
    tool_call: ToolCall | None = None


Sink = Callable[[StreamPart], None]


class _HasUsage(Protocol):
    @property
    def usage(self) -> Usage: ...


R = TypeVar("R", bound=_HasUsage)


class Stream(Generic[R]):
    """A running call whose output can be read as it arrives.

    The call starts when the stream is made. Every reader gets every part, and any error.
    """

    def __init__(
        self, run: Callable[[Sink], Coroutine[Any, Any, R]], text_of: Callable[[R], str]
    ) -> None:
        self._parts: list[StreamPart] = []
        self._updated = asyncio.Event()
        self._text_of = text_of
        self._task = asyncio.create_task(self._run(run))
        self._task.add_done_callback(lambda _: self._updated.set())

    async def _run(self, run: Callable[[Sink], Coroutine[Any, Any, R]]) -> R:
        result = await run(self._add)
        if not (self._parts and self._parts[-1].type == "text-delta"):
            self._add(StreamPart("text-delta", self._text_of(result)))
        return result

    def _add(self, part: StreamPart) -> None:
        self._parts.append(part)
        self._updated.set()

    @property
    async def full_stream(self) -> AsyncIterator[StreamPart]:
        """Text, tool calls and tool results, as they come."""
        position = 0
        while position < len(self._parts) or not self._task.done():
            if position < len(self._parts):
                yield self._parts[position]
                position += 1
            else:
                self._updated.clear()
                await self._updated.wait()
        self._task.result()

    @property
    async def text_stream(self) -> AsyncIterator[str]:
        """The pieces of text as they come, without tool calls and results."""
        async for part in self.full_stream:
            if part.type == "text-delta":
                yield part.text

    @property
    def result(self) -> Awaitable[R]:
        """The result that the call would have returned without streaming."""
        return self._task

    @property
    async def text(self) -> str:
        """The final text."""
        return self._text_of(await self._task)

    @property
    async def usage(self) -> Usage:
        """The usage of the whole call."""
        return (await self._task).usage

    @property
    async def tool_calls(self) -> list[ToolCall]:
        """Every tool call, in order."""
        await self._task
        return [p.tool_call for p in self._parts if p.type == "tool-call" and p.tool_call]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        """Stop the model if the reader leaves early."""
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)
