"""Parses a model's output into the requested type, repairing broken JSON."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import json_repair
from pydantic import BaseModel, ValidationError

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Misfit:
    """Model output that still fails validation after repair. `retry(feedback)` asks again."""

    text: str
    error: str
    schema: dict[str, Any]
    retry: Callable[[str], Awaitable[str]]


RepairHook = Callable[[Misfit], Awaitable[str]]


async def ask_again(misfit: Misfit) -> str:
    """Show the model its error and ask once more. Pass this as `repair_with_feedback`."""
    return await misfit.retry(
        f"That does not fit the schema: {misfit.error}\nReply with the corrected JSON alone."
    )


def repair(text: str, output_type: type[M]) -> M:
    """Parse `text` as `output_type`. If that fails, strip any prose, fix the JSON and retry."""
    with suppress(ValidationError):
        return output_type.model_validate_json(text)
    try:
        repaired = json_repair.loads(text)
    except (RecursionError, ValueError):  # a model in a loop can nest deeper than json_repair can
        return output_type.model_validate_json(text)
    # Brackets in the prose come back as values too, in one list with the answer.
    values = [v for v in repaired if isinstance(v, dict)] if isinstance(repaired, list) else []
    answers = [value for value in values if value.keys() & output_type.model_fields.keys()]
    return output_type.model_validate_json(
        json.dumps(answers[0] if len(answers) == 1 else repaired)
    )
