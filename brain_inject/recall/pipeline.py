"""Decide what surfaces at a prompt. `recall` runs the stages in order."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from brain_inject.bank.settings import Settings
from brain_inject.protocol.conversation import Conversation, InContext
from brain_inject.recall._block_builder import BlockBuilder, Offer
from brain_inject.recall._gate import Candidate
from brain_inject.recall._reading import read_fragment
from brain_inject.recall._strategies import STRATEGIES
from brain_inject.recall.feedback import Feedback
from brain_inject.walker.walker import Walker
from fragments_indexer import Passage

if TYPE_CHECKING:
    from brain_inject.recall.store_entries import StoreEntries


@dataclass(frozen=True, slots=True)
class Sources:
    """What one agent's recall draws on."""

    walker: Walker
    folder: Path
    """The bank's folder of fragments, which the block names."""
    feedback: Feedback = field(default_factory=Feedback)
    entries: "StoreEntries | None" = None
    """The agent's own store, if it has one."""
    instructions: Container[Path] = ()
    """The files that a harness loads by itself, which recall would only repeat."""

    @property
    def tasks(self) -> Sequence[Offer]:
        """The tasks under way, if the conversation has not been told of them yet."""
        return (self.entries and self.entries.tasks) or ()


@dataclass(frozen=True, slots=True)
class RecallResult:
    """What recall decided in one turn."""

    block: str
    entries: Sequence[str]
    """The scope and key of each store entry in the block."""
    outcomes: Sequence[tuple[Candidate, str]] = ()
    """Each candidate fragment, with `shown` or else a key of `history.decisions.REASONS`."""
    due: bool = True
    """False if the setting `every` skipped this turn."""

    @property
    def shown(self) -> list[Passage]:
        """The passages of the fragments in the block."""
        return [candidate.passage for candidate, outcome in self.outcomes if outcome == "shown"]


def recall(conversation: Conversation, sources: Sources, settings: Settings) -> RecallResult:
    """Decide what surfaces at a conversation's latest prompt.

    What the context holds already is dropped last, by the block. If it were dropped before the
    gate, the runner-up would inherit a lead that it did not earn.
    """
    strategy, walker, feedback = STRATEGIES[settings.strategy], sources.walker, sources.feedback
    block = BlockBuilder(sources.folder, conversation.in_context, settings, sources.tasks)
    if not is_due(conversation.turn, settings):
        return RecallResult(block.text, block.entries, due=False)

    cues = strategy.cues(conversation, settings)
    pool = strategy.search(cues, walker, settings, feedback.muted)
    candidates = strategy.judge(pool, settings) if pool else []
    candidates = feedback.rescore(candidates, cues, walker, settings)
    offers = [read_fragment(each, walker, sources.instructions) for each in candidates]
    if sources.entries:
        offers = sources.entries.merged_with(offers, cues, settings)
    added = [(offer.candidate, block.add(offer)) for offer in offers]

    outcomes = [(candidate, outcome) for candidate, outcome in added if candidate]
    return RecallResult(block.text, block.entries, outcomes)


def recall_tasks(in_context: InContext, sources: Sources, settings: Settings) -> RecallResult:
    """Make a block of only the tasks under way, for a conversation that has no prompt yet."""
    block = BlockBuilder(sources.folder, in_context, settings, sources.tasks)
    return RecallResult(block.text, block.entries)


def prime(conversation: Conversation, sources: Sources, settings: Settings) -> None:
    """Search with the replies while the user types, so that the next prompt finds them cached."""
    if not is_due(conversation.turn, settings):
        return
    strategy = STRATEGIES[settings.strategy]
    cues = strategy.cues(msgspec.structs.replace(conversation, prompt=""), settings)
    strategy.search(cues, sources.walker, settings, frozenset())
    if sources.entries and sources.entries.walker:
        strategy.search(cues, sources.entries.walker, settings, frozenset())


def is_due(turn: int, settings: Settings) -> bool:
    """Say whether recall searches on this turn, given the setting `every`."""
    return turn % (settings.every or 1) == 0
