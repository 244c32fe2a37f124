"""The table of harnesses. Beside its own module, a new harness needs only one line here."""

from importlib import import_module

from brain_inject.harnesses.base import Harness

_MODULES = [
    "claude_code.harness",
    "codex",
    "gemini",
    "letta",
]
"""Each is in this package, and has an instance of its `Harness` named `HARNESS`."""

HARNESSES: dict[str, Harness] = {
    harness.name: harness
    for harness in (import_module(f"{__package__}.{module}").HARNESS for module in _MODULES)
}
