"""The library's exceptions. A provider's own errors pass through as they are."""


class BrainError(Exception):
    """The base of this package's errors. The message names the cause."""


class UsageError(BrainError, ValueError):
    """The caller asked for something that cannot be done. Nothing was changed."""


class StoreError(BrainError):
    """The store is empty, taken, damaged, too new, or was changed by someone else."""


class ModelOutputError(BrainError):
    """The model's answer was cut short or beyond repair, or the request was too long for it."""


class TooLongForModelError(ModelOutputError):
    """The request was too long or the answer was cut short. Callers retry with half the input."""


class ToolsUnsupportedError(BrainError):
    """The work needs tool calling, and the model does not do it."""

    def __init__(self, purpose: str) -> None:
        super().__init__(
            f"The step {purpose!r} needs a model that can call tools, and this one did not. "
            "Choose another model for it, or wrap the runtime in EmulatedTools. "
            "Text neurons and direct questions work without tools."
        )


class SpendingCapError(BrainError):
    """The next model call would pass `limits.max_calls` or `limits.max_tokens`."""


def missing_extra(error: ModuleNotFoundError) -> ModuleNotFoundError:
    """Return a copy of an import error whose message gives the install command."""
    return ModuleNotFoundError(
        f"This model needs an extra for {error.name}: in the brain-inject checkout, run "
        'pipx install --force ".[synthesis]", or without pipx, pip install ".[synthesis]"',
        name=error.name,
    )
