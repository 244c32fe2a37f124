"""The pieces of a conversation that memory is searched with."""

from collections.abc import Sequence
from dataclasses import dataclass

from brain_inject.recall._block import without_blocks
from brain_inject.recall._conversation import Exchange
from fragments_indexer import plain

_CUE_CHARS = 600


@dataclass(frozen=True, slots=True)
class Cue:
    """A passage of the conversation."""

    text: str
    age: int
    """0 for the new prompt, 1 for the last exchange, and so on."""


def cues_of(prompt: str, exchanges: Sequence[Exchange]) -> list[Cue]:
    """Make a cue of the prompt and of each exchange."""
    texts = [prompt, *(f"{each.prompt}\n{each.reply}" for each in reversed(exchanges))]
    cues = [Cue(plain(without_blocks(text)[-_CUE_CHARS:]), age) for age, text in enumerate(texts)]
    return [cue for cue in cues if cue.text]
