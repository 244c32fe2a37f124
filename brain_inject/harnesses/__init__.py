"""One module for each harness: read its payload and transcript, shape its output, install."""

from brain_inject.harnesses._claude_code import ClaudeCode
from brain_inject.harnesses._harness import Event, Harness, History

HARNESSES: dict[str, Harness] = {
    "claude-code": ClaudeCode(),
}

__all__ = ["HARNESSES", "Event", "Harness", "History"]
