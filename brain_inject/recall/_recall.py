"""The way of a prompt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from brain_inject._agent import BRAIN
from brain_inject._settings import Settings
from brain_inject.recall._block import Memory, fits, render, revision_mark
from brain_inject.recall._conversation import Conversation, file_mark, text_mark
from brain_inject.recall._cues import Cue
from brain_inject.recall._gate import Candidate
from brain_inject.recall._strategies import STRATEGIES
from brain_inject.walker import Walker
from fragments_indexer import Passage

_LONGEST_WHOLE_CHARS = 1200
_SHORTEST_EXCERPT_CHARS = 160


@dataclass(frozen=True, slots=True)
class Verdict:
    """What became of a candidate."""

    candidate: Candidate
    outcome: str
    """`shown`, or else `floor`, `gate`, `duplicate`, `in context`, `stale`, `top_k`, `budget`."""


@dataclass(frozen=True, slots=True)
class Recollection:
    """One turn's decision."""

    block: str = ""
    cues: Sequence[Cue] = ()
    verdicts: Sequence[Verdict] = ()
    due: bool = True
    """False if the cadence passed over this turn."""

    @property
    def shown(self) -> list[Passage]:
        """The passages of the fragments in the block."""
        return [each.candidate.passage for each in self.verdicts if each.outcome == "shown"]


def recall(
    conversation: Conversation, walker: Walker, settings: Settings, folder: Path
) -> Recollection:
    """Decide what surfaces. Repeats are dropped after the gate, so no runner-up inherits a lead."""
    if conversation.turn % (settings.every or 1):
        return Recollection(due=False)
    cues, candidates = STRATEGIES[settings.strategy](conversation, walker, settings)
    budget = min(settings.turn_tokens, settings.context_tokens - sum(conversation.held.values()))
    memories: list[Memory] = []

    def admit(passage: Passage) -> str:
        if not conversation.held.keys().isdisjoint(_marks(passage, walker)):
            return "in context"
        if len(memories) == settings.top_k:
            return "top_k"
        outcome = "stale"
        for memory in _presentations(passage, walker):
            if fits(render(folder, [*memories, memory]), budget):
                memories.append(memory)
                return "shown"
            outcome = "budget"
        return outcome

    verdicts = [Verdict(each, each.barred_by or admit(each.passage)) for each in candidates]
    return Recollection(render(folder, memories), cues, verdicts)


def prime(conversation: Conversation, walker: Walker, settings: Settings) -> None:
    """Search with the replies while the person types, so that Word Walker has them at hand."""
    if conversation.turn % (settings.every or 1) == 0:
        STRATEGIES[settings.strategy](replace(conversation, prompt=""), walker, settings)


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
    yield (memory := Memory.of(passage, folder, passage.text, whole=single))
    length = len(memory.text)
    while (length := length * 4 // 5) >= _SHORTEST_EXCERPT_CHARS:
        yield memory.cut_to(length)
