"""From what a model wrote to the value that was asked for."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import json_repair
from pydantic import BaseModel, ValidationError

M = TypeVar("M", bound=BaseModel)
_FENCED = re.compile(r"^```\w*[ \t]*\n(.*)\n```", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Misfit:
    """Output that is still wrong after repair. `retry(feedback)` asks the model once more."""

    text: str
    error: str
    schema: dict[str, Any]
    retry: Callable[[str], Awaitable[str]]


RepairHook = Callable[[Misfit], Awaitable[str]]


async def ask_again(misfit: Misfit) -> str:
    """The ready-made `repair_with_feedback`: show the model its error, once."""
    return await misfit.retry(
        f"That does not fit the schema: {misfit.error}\nReply with the corrected JSON alone."
    )


def repair(text: str, shape: type[M]) -> M:
    """Validate `text`, if need be without its fence and with its syntax mended."""
    try:
        return shape.model_validate_json(text)
    except ValidationError:
        fenced = _FENCED.search(text)
        # A model that has fallen into a loop can nest deeper than the mender goes.
        with suppress(RecursionError, ValueError):
            text = json_repair.repair_json(fenced[1] if fenced else text)
        return shape.model_validate_json(text)
