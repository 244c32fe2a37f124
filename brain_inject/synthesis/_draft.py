"""A working copy of a neuron's understanding, which takes effect only when it is committed."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from brain_inject.synthesis._errors import UsageError
from brain_inject.synthesis._events import new_id
from brain_inject.synthesis._records import Item, Observation, Significance, cited_sources, unique


class RevisionDraft:
    """A copy of a neuron's items, being edited to apply some observations or a directive."""

    def __init__(
        self,
        items: Iterable[Item],
        now: datetime,
        observations: Sequence[Observation] = (),
        directive: str = "",
    ) -> None:
        self.items = {item.id: item for item in items}
        self.now = now
        self.observations = tuple(observations)
        self.directive = directive
        self.reasoning = ""
        self.summary = directive
        self.significance: Significance = "routine"

    def prompt_data(self) -> dict[str, object]:
        """Return the directive or the numbered observations, as data for the model's prompt."""
        if self.directive:
            return {"directive": self.directive}
        return {
            "observations": [
                {"number": number, "text": o.text, "importance": o.importance, "noted": o.at}
                for number, o in enumerate(self.observations, 1)
            ]
        }

    def get(self, item_id: str) -> Item:
        """Return an item, or raise `UsageError` if there is none with this id."""
        if item_id not in self.items:
            raise UsageError(f"There is no item {item_id!r}.")
        return self.items[item_id]

    def add(self, data: dict[str, Any], numbers: Sequence[int]) -> Item:
        """Add an item. `numbers` are those of the observations that it is based on."""
        item = Item(new_id(), data, self._sources(numbers), self.now, self.now)
        self.items[item.id] = item
        return item

    def touch(
        self, item: Item, data: dict[str, Any], numbers: Sequence[int], signal: str = ""
    ) -> Item:
        """Set an item's data, and record that the numbered observations mention it."""
        self.items[item.id] = replace(
            item,
            data=data,
            sources=unique(item.sources + self._sources(numbers)),
            last_updated=self.now,
            touch_count=item.touch_count + bool(self.observations),
            signals=unique([*item.signals, signal]) if signal else item.signals,
        )
        return self.items[item.id]

    def _sources(self, numbers: Sequence[int]) -> tuple[str, ...]:
        return cited_sources(numbers, [o.sources for o in self.observations])


def with_confidence(items: Iterable[Item]) -> tuple[Item, ...]:
    """Return the items oldest first, with `confidence` set to touch count / highest touch count."""
    ordered = sorted(items, key=lambda item: item.first_seen)
    highest = max((item.touch_count for item in ordered), default=1)
    return tuple(replace(item, confidence=item.touch_count / highest) for item in ordered)
