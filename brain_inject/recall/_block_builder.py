"""Fill a block with what the context lacks and the budget has room for."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from brain_inject.bank.settings import Settings
from brain_inject.protocol.conversation import InContext
from brain_inject.recall._budget import Budget
from brain_inject.recall._gate import Candidate
from brain_inject.recall.block import BlockItem, fits, keys_in_block, render
from brain_inject.text.tokens import estimate_tokens

_MIN_EXCERPT_CHARS = 160
_FRAME_TOKENS = 40
"""What each of two items leaves for the block's opening lines."""


@dataclass(frozen=True, slots=True)
class Offer:
    """A fragment or a store entry, read and ready to go into a block."""

    candidate: Candidate | None
    """What the gate made of the fragment. A store entry has none."""
    keys: Collection[str] = ()
    """The memory's keys. If the context holds any of them, it holds this memory."""
    forms: Sequence[BlockItem] = ()
    """The ways to show it, the longest first. A file that has changed since indexing has none."""
    entry_score: float = 1
    """The gate's score for a store entry. A task under way needs none."""

    @classmethod
    def of_entry(cls, entry: BlockItem, score: float = 1) -> "Offer":
        """Make an offer of a store entry. Its keys come from its rendered text."""
        forms = with_excerpts(entry)
        keys = keys_in_block("".join(map(str, forms)))
        return cls(candidate=None, keys=keys, forms=forms, entry_score=score)

    @property
    def score(self) -> float:
        """How surely the memory is needed."""
        return self.candidate.score if self.candidate else self.entry_score


class BlockBuilder:
    """Builds one turn's block from fragments and entries, in the order in which they are added."""

    def __init__(
        self, folder: Path, in_context: InContext, settings: Settings, tasks: Iterable[Offer]
    ) -> None:
        """Open the block with `tasks`, which draw on the budget but do not count for `top_k`."""
        self._folder, self._in_context = folder, set(in_context)
        self._budget, self._turn_tokens = Budget.of(in_context, settings), settings.turn_tokens
        self._extra_tokens = 0
        self.binds = False
        """Whether `context_tokens` has kept something out, cut it short, or been overdrawn."""
        self._items: list[BlockItem] = []
        self._max_items: int | None = None
        for task in tasks:
            self.add(task)
        self._max_items = len(self._items) + self._budget.max_items

    @property
    def text(self) -> str:
        """The block as the model gets it, or "" while it is empty."""
        return render(self._folder, self._items)

    @property
    def entries(self) -> list[str]:
        """The scope and key of each store entry so far."""
        labels = (each.attributes for each in self._items if each.tag == "entry")
        return [f"{label['scope']} {label['key']}" for label in labels]

    @contextmanager
    def extra_room(self, tokens: int) -> Iterator[None]:
        """Let offers take up to so many tokens that count for neither `turn_tokens` nor `top_k`."""
        budget, max_items = self._budget, self._max_items or 0
        items_before, tokens_before = len(self._items), estimate_tokens(self.text)
        self._budget, self._max_items = replace(budget, gives_titles=False), None
        self._extra_tokens = tokens_before + tokens - budget.tokens
        yield
        self._extra_tokens = estimate_tokens(self.text) - tokens_before
        self._budget, self._max_items = budget, max_items + len(self._items) - items_before

    def add(self, offer: Offer) -> str:
        """Add an offer's longest form that fits. Give `shown`, or else what kept it out."""
        if offer.candidate and offer.candidate.barred_by:
            return offer.candidate.barred_by
        if not self._in_context.isdisjoint(offer.keys):
            return "in context"
        if len(self._items) == self._max_items:
            return "reserved" if self._budget.is_overdrawn else "top_k"
        if not offer.forms:
            return "stale"
        if offer.score < self._budget.min_score:
            self.binds = True
            return "reserved"
        usual = self._longest_within(offer.forms, self._turn_tokens + self._extra_tokens)
        tokens = min(self._budget.tokens + self._extra_tokens, self._budget.ceiling)
        form = usual and self._longest_within(self._forms_of(offer), tokens)
        self.binds |= form != usual or self._budget.is_overdrawn
        if form is None:
            return "budget"
        self._items.append(form)
        # A task or an `always` note may be offered again, because it also matches.
        self._in_context.update(offer.keys)
        return "shown"

    def add_together(self, offers: Sequence[Offer]) -> list[str]:
        """Add an offer and then those that belong with it, which do not count for `top_k`.

        They pass whatever their own scores, and share a turn's tokens if they cannot come whole.
        """
        if len(offers) == 1:
            return [self.add(offers[0])]
        share = (self._turn_tokens - estimate_tokens(self.text)) // len(offers) - _FRAME_TOKENS
        first, *others = (
            replace(each, forms=[f for f in each.forms if fits(str(f), share)] or each.forms[-1:])
            for each in offers
        )
        if (outcome := self.add(first)) not in ("shown", "in context"):
            return [outcome] * len(offers)
        max_items, before = self._max_items, len(self._items)
        self._max_items = None
        outcomes = [outcome, *map(self.add, others)]
        self._max_items = max_items and max_items + len(self._items) - before
        return outcomes

    def _forms_of(self, offer: Offer) -> Sequence[BlockItem]:
        if not (offer.candidate and self._budget.gives_titles):
            return offer.forms
        shortest, title = offer.forms[-1], offer.candidate.passage.title
        attributes = {name: text for name, text in shortest.attributes.items() if name != "title"}
        title_only = replace(shortest, attributes=attributes | shortest.if_cut, text=title)
        return [*offer.forms, title_only]

    def _longest_within(self, forms: Iterable[BlockItem], tokens: int) -> BlockItem | None:
        blocks = ((form, render(self._folder, [*self._items, form])) for form in forms)
        return next((form for form, block in blocks if fits(block, tokens)), None)


def with_excerpts(item: BlockItem) -> list[BlockItem]:
    """Give an item, and then ever shorter excerpts of it, down to the shortest that is of use."""
    forms, length = [item], len(item.text)
    while (length := length * 4 // 5) >= _MIN_EXCERPT_CHARS:
        forms.append(item.cut_to(length))
    return forms
