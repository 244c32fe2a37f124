"""Join tool requests with their results, and gather them into batches."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

import msgspec

from brain_inject.harnesses.transcripts.records import Record
from brain_inject.harnesses.transcripts.tool_calls import ToolUse
from brain_inject.harnesses.transcripts.unknown_tools import as_known_tool
from brain_inject.protocol.chat import ToolAnswer, ToolEvent, ToolRequest

_R = TypeVar("_R")


class Batches:
    """Follows a conversation's tool calls. A batch is what has finished since it was last taken."""

    def __init__(self) -> None:
        self._waiting: dict[str, ToolRequest] = {}
        self._finished: list[ToolUse] = []

    def add(self, events: Iterable[ToolEvent]) -> None:
        """Take note of requests and results. A result that answers no request is passed over."""
        for event in events:
            if isinstance(event, ToolRequest):
                self._waiting[event.id] = event
            elif request := self._waiting.pop(event.id, None):
                self._finished.append(tool_use(request, event))

    def take(self) -> list[ToolUse]:
        """Give the batch, and begin the next."""
        batch, self._finished = self._finished, []
        return batch


def tool_use(request: ToolRequest, result: ToolAnswer | None = None) -> ToolUse:
    """Join a request and its result, if it has one yet."""
    use = ToolUse(request.tool, request.arguments)
    use = replace(use, result=result.text, failed=result.failed) if result else use
    return use if request.of_harness else as_known_tool(use)


def with_tools(
    parse: Callable[[Any], _R], tool_events: Callable[[Any], Iterable[object]]
) -> Callable[[Any], _R | Record]:
    """Extend a harness's parser of lines, so that its records carry their tool calls.

    The hook does without them: it keeps records in memory, where results would take too much.
    """

    def parse_with_tools(line: Any) -> _R | Record:
        if not isinstance(record := parse(line), Record):
            return record
        tools = [
            msgspec.structs.replace(each, of_harness=True)
            if isinstance(each, ToolRequest)
            else each
            for each in tool_events(line)
            if isinstance(each, ToolEvent)
        ]
        return replace(record, tools=tuple(tools)) if tools else record

    return parse_with_tools
