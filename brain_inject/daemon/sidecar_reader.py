"""Apply a bank's sidecar to its index: the kept triggers, what was broken, and the disputes."""

from collections import defaultdict
from collections.abc import Mapping

from brain_inject.bank.agent import Agent
from brain_inject.bank.notes import NoteFiles
from brain_inject.bank.sidecar import CurrentNotes, NoteVersion, Sidecar, read_sidecar
from brain_inject.errors import UsageError
from brain_inject.walker.addresses import address
from fragments_indexer import Filter, Index, Outline


class SidecarReader:
    """Reads the sidecar after each sync, so that no prompt has to."""

    def __init__(self, agent: Agent, index: Index) -> None:
        self._agent, self._index = agent, index
        self.broken: frozenset[str] = frozenset()
        """The addresses of the fragments whose lesson a conversation had to teach again."""
        self.disputes: dict[str, list[int]] = {}
        """For a fragment's address, the first chunk of each fragment that it disagrees with."""
        self.problem: str | None = None

    def refresh(self) -> None:
        """Read the file anew. One that cannot be read counts as empty, and recall goes on."""
        try:
            sidecar, self.problem = read_sidecar(self._agent), None
        except (UsageError, OSError) as error:
            sidecar, self.problem = Sidecar(), str(error)
        outlines = [] if sidecar == Sidecar() else self._index.outlines(Filter(()))
        files = {address(each): each for each in outlines}
        versions = {name: self._index.versions(name) for name in {f.collection for f in outlines}}
        notes = sidecar.follow(
            NoteVersion(name, each.title, versions[each.collection][each.path][1])
            for name, each in files.items()
        )
        kept = sidecar.triggers_by_address(notes)
        self._index.supply_triggers({files[name][:2]: each for name, each in kept.items()})
        self.broken = frozenset(sidecar.times_broken(notes))
        self.disputes = self._open_disputes(sidecar, notes, files) if sidecar.disputes else {}

    def _open_disputes(
        self, sidecar: Sidecar, notes: CurrentNotes, files: Mapping[str, Outline]
    ) -> dict[str, list[int]]:
        """Give the disputes whose notes are both there, and whose older one has the same words."""
        disputes, on_disk = defaultdict(list), NoteFiles(self._agent)
        for each in sidecar.disputes:
            other = notes.address_of(each.note) or each.note.address
            now = on_disk.get(other) if {each.learned, other} <= files.keys() else None
            if now and now.version.words == each.note.words:
                disputes[each.learned].append(files[other].chunks[0])
                disputes[other].append(files[each.learned].chunks[0])
        return dict(disputes)
