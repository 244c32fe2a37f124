"""Lessons, which are the items of the brain's neurons, and their form as fragments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from brain_inject.text.front_matter import render_fragment
from fragments_indexer import NO_TRIGGERS, Triggers, digest_of

TOOL_OUTPUT = ", tool output"
"""Ends the place of an item that holds a tool's output."""
_SOURCES_SHOWN = 10


class Citation(NamedTuple):
    """Where something was said. Written as one string, it is an item's id in the brain."""

    key: str
    """The same wherever the same turn or section is met again."""
    date: str
    place: str

    def __str__(self) -> str:
        return "|".join(self)

    @property
    def conversation(self) -> str:
        """The conversation or the file, without the place in it."""
        return self.place.partition(", turn ")[0].partition(" > ")[0]


def only_tool_output(sources: Sequence[Citation]) -> bool:
    """Say whether there are sources, and anyone may have written all of them."""
    return bool(sources) and all(each.place.endswith(TOOL_OUTPUT) for each in sources)


@dataclass(frozen=True, slots=True)
class Lesson:
    """One item of a neuron's list."""

    neuron: str
    title: str
    when: str
    """The situation in which it matters, in one sentence. Triggers take its place."""
    text: str
    sources: tuple[Citation, ...]
    """In the order in which they were learned, those of its earlier wordings included."""
    contradicted: bool = False
    triggers: Triggers = NO_TRIGGERS
    repeats: str = ""
    """The address of a fragment that says the same."""
    contradicts: str = ""
    """The address of a fragment that cannot be true as well."""
    proposes: str = ""
    """`hold` or `always`, which only the person can grant."""

    @property
    def digest(self) -> str:
        """A hash of the wording: the title, the situation and the text."""
        return digest_of(ascii((self.title, self.when, self.text)).encode())[:12]

    def render(self, first_source: int = 0, granted: str = "") -> bytes:
        """Render it as a fragment, with `hold` or `always` if the person has granted one."""
        sources = self.sources[first_source:] or self.sources[-1:]
        places = tuple(dict.fromkeys(each.place.removesuffix(TOOL_OUTPUT) for each in sources))
        conversations = len({source.conversation for source in sources})
        return render_fragment(
            self.text,
            title=self.title,
            description="" if self.triggers.when else self.when,
            **self.triggers.fields,
            date=max((source.date for source in sources), default=""),
            neuron=self.neuron,
            source=places[-_SOURCES_SHOWN:],
            seen=f"{conversations} times" if conversations > 1 else "",
            **dict.fromkeys([granted], bool(granted)),
        )
