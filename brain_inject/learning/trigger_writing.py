"""Have the user's model write triggers, for many notes in each call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import json_repair

from brain_inject.bank.notes import Note
from brain_inject.bank.settings import UserSettings
from brain_inject.errors import ModelError
from brain_inject.learning._model import ConfiguredModel
from brain_inject.learning._model_triggers import TRIGGER_PROPERTIES, checked_triggers
from brain_inject.learning._prompts import prompt, tagged
from brain_inject.learning.kept_triggers import batches_of, described
from brain_inject.synthesis import Request, TooLongForModelError, Usage
from fragments_indexer import Triggers

_TOKENS_PER_CALL, _TOKENS_PER_ANSWER = 700, 80
_ANSWER = {
    "type": "object",
    "properties": {"address": {"type": "string"}, **TRIGGER_PROPERTIES},
    "required": ["address", *TRIGGER_PROPERTIES],
    "additionalProperties": False,
}
_SCHEMA = {
    "type": "object",
    "properties": {"notes": {"type": "array", "items": _ANSWER}},
    "required": ["notes"],
    "additionalProperties": False,
}


@dataclass
class TriggerReport:
    """The progress of a run, and at its end the result."""

    written: dict[str, Triggers] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    capped: bool = False
    failure: str = ""


def tokens_for(notes: Sequence[Note]) -> int:
    """Estimate the tokens that writing triggers for some notes takes."""
    calls = len(list(batches_of(notes)))
    chars = sum(len(text) for note in notes for text in described(note).values())
    return chars // 4 + calls * _TOKENS_PER_CALL + len(notes) * _TOKENS_PER_ANSWER


async def write_triggers(
    notes: Sequence[Note],
    settings: UserSettings,
    *,
    keep: Callable[[dict[str, dict[str, object]]], object] | None,
    spent: Usage | None = None,
    on_progress: Callable[[TriggerReport], object] = lambda _: None,
) -> TriggerReport:
    """Write triggers, and `keep` those of each batch at once. `spent` counts towards the caps."""
    model, report = ConfiguredModel(settings), TriggerReport(usage=spent or Usage())
    waiting = list(batches_of(notes))
    while waiting and not report.failure:
        usage = report.usage
        if usage.calls >= settings.learn_max_calls or usage.tokens >= settings.learn_max_tokens:
            report.capped = True
            break
        batch = waiting.pop(0)
        try:
            answers = await _ask(model, batch, report)
            if keep:
                keep(answers)
            report.written |= {name: checked_triggers(each) for name, each in answers.items()}
        except TooLongForModelError as error:
            half = len(batch) // 2
            waiting[:0] = [batch[:half], batch[half:]]
            report.failure = "" if half else f"{batch[0].address}: {error}"
        except ModelError as error:
            report.failure = str(error)
        on_progress(report)
    return report


async def _ask(
    model: ConfiguredModel, batch: Sequence[Note], report: TriggerReport
) -> dict[str, dict[str, object]]:
    """Give the answers for a batch's notes. One that the model has passed over stays lacking."""
    system = prompt("write_triggers", "triggers", "data")
    message = tagged("notes", [described(note) for note in batch])
    report.usage += Usage(calls=1)
    response = await model.call(Request("", "triggers", "triggers", system, (message,), _SCHEMA))
    report.usage += Usage(0, response.input_tokens, response.output_tokens)
    if response.truncated:
        raise TooLongForModelError("the model's answer was cut short")
    asked = [note.address for note in batch]
    match json_repair.loads(response.text):
        case {"notes": [*answers]}:
            by_note = {
                a["address"]: a
                for a in answers
                if isinstance(a, dict) and a.get("address") in asked
            }
            if by_note:
                return by_note
    raise ModelError("the model's answer holds no triggers for these notes")
