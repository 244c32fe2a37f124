"""One module for each harness: read its payload and transcript, shape its output, install."""

from brain_inject.harnesses._claude_code import ClaudeCode
from brain_inject.harnesses._codex import Codex
from brain_inject.harnesses._gemini import Gemini
from brain_inject.harnesses._harness import Event, Harness, History
from brain_inject.harnesses._letta import Letta

HARNESSES: dict[str, Harness] = {
    "claude-code": ClaudeCode(),
    "codex": Codex(),
    "gemini": Gemini(),
    "letta": Letta(),
}

__all__ = ["HARNESSES", "Event", "Harness", "History"]
