"""Decide what surfaces at one moment. `recall` runs the stages in order."""

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from brain_inject.bank.settings import Settings
from brain_inject.protocol.conversation import Conversation, InContext
from brain_inject.recall._block_builder import BlockBuilder, Offer
from brain_inject.recall._caveats import DISAGREES_WITH, with_caveats
from brain_inject.recall._chosen import always_offers, always_tokens, hold_offers
from brain_inject.recall._cues import Cue
from brain_inject.recall._gate import Candidate
from brain_inject.recall._reading import read_fragment
from brain_inject.recall._strategies import STRATEGIES
from brain_inject.recall.feedback import Feedback
from brain_inject.recall.packages import of_other_packages
from brain_inject.walker.addresses import address
from brain_inject.walker.removed_files import RemovedFiles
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
    disputes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """For a fragment's address, the first chunk of each fragment that it disagrees with."""
    removed_files: RemovedFiles | None = None
    root: Path = Path()
    """The project's root."""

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
    budget_binds: bool = False
    """Whether `context_tokens` kept something out, cut it short, or was overdrawn for it."""
    find_muted: Callable[[], list[Candidate]] = field(default=list, compare=False)
    """Finds the fragments that only a mute kept out. That is for the log, so no prompt waits."""

    @property
    def shown(self) -> list[Passage]:
        """The passages of the fragments in the block."""
        return [candidate.passage for candidate, outcome in self.outcomes if outcome == "shown"]

    @property
    def has_dispute(self) -> bool:
        """Whether the block has a fragment that disagrees with another."""
        return bool(re.search(f'<fragment [^<>]* {DISAGREES_WITH}="', self.block))


def recall(conversation: Conversation, sources: Sources, settings: Settings) -> RecallResult:
    """Decide what surfaces at a conversation's latest prompt, or after its latest tool calls.

    What the context holds already is dropped last, by the block. If it were dropped before the
    gate, the runner-up would inherit a lead that it did not earn.
    """
    strategy, walker, muted = STRATEGIES[settings.strategy], sources.walker, sources.feedback.muted
    block = BlockBuilder(sources.folder, conversation.in_context, settings, sources.tasks)
    always = _add_always(block, conversation.in_context, sources, settings)
    if not (
        listens_in_turn(settings) if conversation.calls else is_due(conversation.turn, settings)
    ):
        return RecallResult(block.text, block.entries, always, due=False)

    cues = strategy.cues(conversation, settings)
    elsewhere = of_other_packages(conversation, walker.triggers, sources.root)
    judge_without = partial(_search_and_judge, conversation, cues, sources, settings)
    candidates = judge_without(muted | elsewhere)
    offers = [read_fragment(each, walker, sources.instructions) for each in candidates]
    if sources.entries:
        offers = sources.entries.merged_with(offers, cues, settings)
    outcomes = [*always, *_add_all(block, offers, sources)]
    outcomes.sort(key=lambda pair: pair[1] == "always share")  # which explains no silence

    def find_muted() -> list[Candidate]:
        unmuted = judge_without(elsewhere) if muted else []
        return [each for each in unmuted if address(each.passage) in muted and not each.barred_by]

    return RecallResult(
        block.text, block.entries, outcomes, budget_binds=block.binds, find_muted=find_muted
    )


def recall_at_start(in_context: InContext, sources: Sources, settings: Settings) -> RecallResult:
    """Give the tasks under way and the `always` notes, to a context that has no prompt yet."""
    block = BlockBuilder(sources.folder, in_context, settings, sources.tasks)
    always = _add_always(block, in_context, sources, settings)
    return RecallResult(block.text, block.entries, always)


def recall_hold(conversation: Conversation, sources: Sources, settings: Settings) -> RecallResult:
    """Give the `hold` notes that the context lacks, for calls that have not run yet."""
    block = BlockBuilder(sources.folder, conversation.in_context, settings, tasks=())
    offers = hold_offers(conversation, sources.walker, settings, sources.feedback.muted)
    outcomes = _add_all(block, offers if listens_in_turn(settings) else [], sources)
    return RecallResult(block.text, block.entries, outcomes)


def prime(conversation: Conversation, sources: Sources, settings: Settings) -> None:
    """Search with the replies while the user types, so that the next prompt finds them cached."""
    if not is_due(conversation.turn, settings):
        return
    strategy = STRATEGIES[settings.strategy]
    cues = strategy.cues(msgspec.structs.replace(conversation, prompt=""), settings)
    if pool := strategy.search(cues, sources.walker, settings, frozenset()):
        strategy.judge(pool, settings)  # which reads the wording of what was found
    if sources.entries and sources.entries.walker:
        strategy.search(cues, sources.entries.walker, settings, frozenset())


def is_due(turn: int, settings: Settings) -> bool:
    """Say whether recall searches on this turn, given the setting `every`."""
    return turn % (settings.every or 1) == 0


def listens_in_turn(settings: Settings) -> bool:
    """Say whether recall runs inside a turn: at tool calls, and for subagents."""
    return settings.mid_turn and settings.strategy == "drift"


def _search_and_judge(
    conversation: Conversation,
    cues: Sequence[Cue],
    sources: Sources,
    settings: Settings,
    left_out: Set[str],
) -> list[Candidate]:
    """Search with the cues, let the gate score what was found, and apply the feedback."""
    strategy = STRATEGIES[settings.strategy]
    pool = strategy.search(cues, sources.walker, settings, left_out)
    candidates = strategy.judge(pool, settings) if pool else []
    return sources.feedback.rescore(candidates, conversation, sources.walker, settings)


def _add_always(
    block: BlockBuilder, in_context: InContext, sources: Sources, settings: Settings
) -> list[tuple[Candidate, str]]:
    offers = always_offers(in_context, sources.walker, settings, sources.feedback.muted)
    with block.extra_room(always_tokens(settings)):
        return _add_all(block, offers, sources)


def _add_all(
    block: BlockBuilder, offers: Iterable[Offer], sources: Sources
) -> list[tuple[Candidate, str]]:
    """Add the offers. A fragment that disagrees with one of them comes with it."""
    outcomes: dict[tuple[str, str], tuple[Candidate, str]] = {}
    for offer in offers:
        group = with_caveats(
            offer, sources.walker, sources.disputes, sources.removed_files, sources.feedback.muted
        )
        for each, outcome in zip(group, block.add_together(group), strict=True):
            if candidate := each.candidate:
                file = candidate.passage.collection, candidate.passage.path
                if outcome == "shown" or file not in outcomes:
                    outcomes[file] = candidate, outcome
    return list(outcomes.values())
