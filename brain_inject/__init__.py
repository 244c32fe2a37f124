"""Passive recall for AI agents."""

__version__ = "0.1.0"
__all__ = ["Bank", "BrainInjectError", "DaemonError", "Hit", "NoBankError", "UsageError"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brain_inject._api import Bank
    from brain_inject.errors import BrainInjectError, DaemonError, NoBankError, UsageError
    from brain_inject.protocol.search import Hit
else:

    def __getattr__(name: str) -> object:
        """Import on first use, since every command and the daemon begin by importing this."""
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = {"Bank": "_api", "Hit": "protocol.search"}.get(name, "errors")
        return getattr(import_module(f"{__name__}.{module}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
