"""The way of a prompt."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from brain_inject._agent import BRAIN
from brain_inject._settings import Settings
from brain_inject.recall._block import Memory, revision_mark
from brain_inject.recall._conversation import Conversation, Held, file_mark, text_mark
from brain_inject.recall._cues import Cue
from brain_inject.recall._draft import Draft, ever_shorter
from brain_inject.recall._gate import Candidate
from brain_inject.recall._strategies import STRATEGIES
from brain_inject.walker import Walker
from fragments_indexer import Passage

if TYPE_CHECKING:
    from brain_inject.recall._entries import Entries
    from brain_inject.recall._feedback import Feedback

_LONGEST_WHOLE_CHARS = 1200


@dataclass(frozen=True, slots=True)
class Verdict:
    """What became of a candidate."""

    candidate: Candidate
    outcome: str
    """`shown`, or else what held it back: a key of `_decisions.REASONS`."""


@dataclass(frozen=True, slots=True)
class Recollection:
    """One turn's decision."""

    block: str = ""
    cues: Sequence[Cue] = ()
    verdicts: Sequence[Verdict] = ()
    due: bool = True
    """False if the cadence passed over this turn."""
    entries: Sequence[str] = ()
    """The scope and key of each store entry in the block."""

    @property
    def shown(self) -> list[Passage]:
        """The passages of the fragments in the block."""
        return [each.candidate.passage for each in self.verdicts if each.outcome == "shown"]


def recall(
    conversation: Conversation,
    walker: Walker,
    settings: Settings,
    folder: Path,
    entries: "Entries | None" = None,
    feedback: "Feedback | None" = None,
    instructions: Container[Path] = (),
) -> Recollection:
    """Decide what surfaces. Repeats are dropped after the gate, so no runner-up inherits a lead.

    `instructions` are the files that a harness loads by itself.
    """
    block = Draft(folder, conversation.held, settings, entries.brief() if entries else ())
    if conversation.turn % (settings.every or 1):
        return Recollection(str(block), due=False, entries=block.entries)
    strategy = STRATEGIES[settings.strategy]
    cues, candidates = strategy(
        conversation, walker, settings, feedback.muted if feedback else set()
    )
    if feedback:
        candidates = feedback.applied(candidates, cues, walker, settings)
    verdicts, in_order = [], candidates
    if entries and entries.walker:
        own = [c for c in strategy(conversation, entries.walker, settings)[1] if not c.barred_by]
        in_order = entries.in_order(candidates, own, settings.scope_order)
    fragments = set(map(id, candidates))
    for each in in_order:
        if id(each) in fragments:
            ways = _marks(each.passage, walker), _presentations(each.passage, walker)
            barred_by = each.barred_by or _among(instructions, each.passage, walker)
            verdicts.append(Verdict(each, barred_by or block.admit(*ways)))
        elif entries and block.has_place and (memory := entries.memory_of(each.passage)):
            block.admit_entry(memory)
    return Recollection(str(block), cues, verdicts, entries=block.entries)


def brief(held: Held, settings: Settings, folder: Path, entries: "Entries") -> Recollection:
    """Tell a conversation that has no prompt yet of the tasks under way."""
    block = Draft(folder, held, settings, entries.brief())
    return Recollection(str(block), entries=block.entries)


def prime(conversation: Conversation, walker: Walker, settings: Settings) -> None:
    """Search with the replies while the person types, so that Word Walker has them at hand."""
    if conversation.turn % (settings.every or 1) == 0:
        STRATEGIES[settings.strategy](replace(conversation, prompt=""), walker, settings)


def _among(instructions: Container[Path], passage: Passage, walker: Walker) -> str | None:
    if passage.collection != BRAIN and walker.folder_of(passage) / passage.path in instructions:
        return "instructions"
    return None


def _marks(passage: Passage, walker: Walker) -> Iterator[str]:
    yield revision_mark(passage.digest)
    yield file_mark(f"{walker.folder_of(passage)}/{passage.path}")
    yield text_mark(passage.text)
    if passage.collection == BRAIN:
        yield file_mark(passage.path)


def _presentations(passage: Passage, walker: Walker) -> Iterator[Memory]:
    """Give ever shorter ways to show a fragment, or none if its file has changed."""
    folder, single = walker.folder_of(passage), passage.siblings == 1
    if not walker.is_current(passage):
        return
    if 1 < passage.siblings <= 8:  # more could not be short, and parsing a long one takes time
        fragment = walker.fragment_of(passage)
        if fragment and len(fragment.body) <= _LONGEST_WHOLE_CHARS:
            yield Memory.of(passage, folder, fragment.body, whole=True)
    yield from ever_shorter(Memory.of(passage, folder, passage.text, whole=single))
