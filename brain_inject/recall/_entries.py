"""An agent's own store entries, as recall sees them. Only an agent with a store loads this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from brain_inject._settings import Scope
from brain_inject.recall._block import Memory
from brain_inject.recall._gate import Candidate
from brain_inject.store import Entry
from brain_inject.store._assembly import ranking
from brain_inject.store._text import text_of
from brain_inject.walker import Walker
from fragments_indexer import Passage

_LONGEST_TASK_CHARS = 160


@dataclass(frozen=True, slots=True)
class Entries:
    """What one turn may draw on."""

    walker: Walker | None
    """Over the entries alone, so that however many there are, fragments are judged as ever."""
    current: Callable[[Passage], Entry | None]
    """Gives a passage's entry, unless that has changed since it was indexed."""
    tasks: Sequence[Entry] | None = None
    """Those under way, if the conversation is yet to hear of them and they could be read."""

    def brief(self) -> list[Memory]:
        """Give each task in a line."""
        whole = [_memory(task, text_of(task)) for task in self.tasks or ()]
        most = _LONGEST_TASK_CHARS
        return [task.cut_to(most) if len(task.text) > most else task for task in whole]

    def memory_of(self, passage: Passage) -> Memory | None:
        """Give all of a short entry, and the part that matched of a long one."""
        if (entry := self.current(passage)) is None:
            return None
        if passage.siblings > 1:
            return _memory(entry, passage.text, excerpt="true")
        return _memory(entry, text_of(entry).strip())

    @staticmethod
    def in_order(
        fragments: Sequence[Candidate], own: Sequence[Candidate], order: Sequence[Scope]
    ) -> list[Candidate]:
        """Merge by scope, and then by score. A fragment ranks as a lasting fact."""
        rank = {str(scope): at for scope, at in ranking(order).items()}
        ranked = [(rank["semantic"], each) for each in fragments]
        ranked += [(rank[each.passage.collection], each) for each in own]
        return [each for _, each in sorted(ranked, key=lambda pair: (pair[0], -pair[1].score))]


def _memory(entry: Entry, text: str, **attributes: str) -> Memory:
    if entry.scope == "episodic":
        attributes["date"] = entry.updated_at.date().isoformat()
    return Memory("entry", {"scope": entry.scope, "key": entry.key, **attributes}, text)
