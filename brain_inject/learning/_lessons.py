"""Lessons, which are the items of the brain's neurons, and their form as fragments."""

from dataclasses import dataclass
from typing import NamedTuple

from brain_inject.text.front_matter import render_fragment
from fragments_indexer import digest_of

_SOURCES_SHOWN = 10


class Citation(NamedTuple):
    """Where something was said. Written as one string, it is an item's id in the brain."""

    key: str
    """The same wherever the same turn or section is met again."""
    date: str
    place: str

    def __str__(self) -> str:
        return "|".join(self)


@dataclass(frozen=True, slots=True)
class Lesson:
    """One item of a neuron's list."""

    neuron: str
    title: str
    when: str
    """The situation in which it matters."""
    text: str
    sources: tuple[Citation, ...]
    """In the order in which they were learned, those of its earlier wordings included."""
    contradicted: bool = False

    @property
    def digest(self) -> str:
        """A hash of the wording: the title, the situation and the text."""
        return digest_of(ascii((self.title, self.when, self.text)).encode())[:12]

    def render(self, first_source: int = 0) -> bytes:
        """Render it as a fragment. `when` is the description, which is indexed like a title."""
        sources = self.sources[first_source:] or self.sources[-1:]
        places = tuple(dict.fromkeys(source.place for source in sources))
        return render_fragment(
            self.text,
            title=self.title,
            description=self.when,
            date=max((source.date for source in sources), default=""),
            neuron=self.neuron,
            source=places[-_SOURCES_SHOWN:],
            seen=f"{len(places)} times" if len(places) > 1 else "",
        )
