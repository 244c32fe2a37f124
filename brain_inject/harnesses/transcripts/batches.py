"""Join tool requests with their results, and gather them into batches."""

from collections.abc import Iterable

from brain_inject.harnesses.transcripts.tool_calls import ToolUse
from brain_inject.protocol.chat import ToolEvent, ToolRequest


class Batches:
    """Follows a conversation's tool calls. A batch is what has finished since it was last taken."""

    def __init__(self) -> None:
        self._waiting: dict[str, ToolRequest] = {}
        self._finished: list[ToolUse] = []

    def add(self, events: Iterable[ToolEvent]) -> None:
        """Take note of requests and results. A result without a request is of a nameless tool."""
        for event in events:
            if isinstance(event, ToolRequest):
                self._waiting[event.id] = event
                continue
            request = self._waiting.pop(event.id, None) or ToolRequest(event.id, "tool", "")
            self._finished.append(
                ToolUse(request.tool, request.arguments, event.text, event.failed)
            )

    def take(self) -> list[ToolUse]:
        """Give the batch, and begin the next."""
        batch, self._finished = self._finished, []
        return batch
