"""A bank that the daemon has open."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.marks import FeedbackFile
from brain_inject.daemon.core import DaemonCore
from brain_inject.daemon.no_holds_flag import NoHoldsFlag
from brain_inject.daemon.sidecar_reader import SidecarReader
from brain_inject.errors import UsageError
from brain_inject.harnesses.instructions import Instructions
from brain_inject.protocol.status import BankStatus
from brain_inject.recall.feedback import Feedback
from brain_inject.recall.pipeline import Sources
from brain_inject.system.git import is_on_a_branch
from brain_inject.walker.library import Library
from brain_inject.walker.removed_files import RemovedFiles
from brain_inject.walker.walker import Walker
from fragments_indexer import Collection, IndexerError, Refresher

if TYPE_CHECKING:
    from brain_inject.recall.store_entries import StoreEntries

_OPENING_GRACE_S = 0.5


class OpenBank:
    """One agent's index, kept fresh, and the Word Walker that searches it."""

    def __init__(self, agent: Agent, core: DaemonCore, index_folder: Path) -> None:
        self.agent, self._collections = agent, agent.all_collections
        self._index = core.open_index(index_folder)
        self.walker = Walker(self._index, agent.tiers)
        self._sidecar = SidecarReader(agent, self._index)
        self.removed_files = RemovedFiles(Path(agent.root))
        self.kept_everywhere: frozenset[str] = frozenset()
        """The paths of the notes that the person keeps for all their projects."""
        self.refresher = Refresher(
            self._index, list(self._collections.values()), core.scheduler, self._after_sync
        )
        self.library = Library(self._index, list(self._collections.values()), self.walker)
        self.no_holds = NoHoldsFlag(core.home.no_holds_flag(agent.id), self.refresher, self.walker)
        self.opened_at = time.monotonic()
        self._feedback: tuple[object, Feedback] = None, Feedback()
        self.feedback_problem: str | None = None

    def sources(
        self, entries: "StoreEntries | None" = None, letta_agent: str = "", harness: str = ""
    ) -> Sources:
        """Give all that recall may draw on in this bank."""
        return Sources(
            walker=self.walker,
            folder=self.agent.fragments,
            feedback=self.feedback(),
            entries=entries,
            instructions=Instructions(self.agent, letta_agent, harness),
            disputes=self._sidecar.disputes,
            removed_files=self.removed_files,
            root=Path(self.agent.root),
        )

    def feedback(self, *, reload: bool = False) -> Feedback:
        """Give the bank's feedback, reread if its file has changed. Damaged marks are left out."""
        stamp, broken = None, self._sidecar.broken
        with suppress(OSError):
            info = self.agent.paths.feedback.stat()
            stamp = info.st_ino, info.st_size, info.st_ctime_ns
        if reload or self.feedback_problem or (stamp, broken) != self._feedback[0]:
            try:
                marks, self.feedback_problem = FeedbackFile(self.agent).read(), None
            except UsageError as error:
                marks, self.feedback_problem = [], str(error)
            self._feedback = (stamp, broken), Feedback(marks, self._index.embedder.model, broken)
        return self._feedback[1]

    def wait_for_first_sync(self, timeout: float) -> None:
        """Wait briefly for a bank that has just been opened to catch up with its files."""
        if not self.refresher.has_synced:
            self.refresher.wait(min(timeout, self.opened_at + _OPENING_GRACE_S - time.monotonic()))

    def status(self) -> BankStatus:
        """Count what is indexed, and name what is not."""
        up_to_date = self.refresher.wait(0, vectors=True)
        census, root = self._index.census(), Path(self.agent.root)
        problems = [
            f"{self._collections[name].file_of(path)}: {cause}"
            for name, path, cause in census.problems
            if name in self._collections
        ]
        problems += [
            f"{added.path}: it is gone; `brain-inject collection remove {added.name}` drops it"
            for added in self.agent.collections
            if not (Path(added.path).is_dir() or is_on_a_branch(Path(added.path), root))
        ]
        return BankStatus(
            name=self.agent.name,
            folder=str(self.agent.fragments),
            private_folder=str(self.agent.paths.private),
            fragments=census.fragments,
            chunks=census.chunks,
            unembedded=census.unembedded,
            up_to_date=up_to_date,
            problems=(*problems, *filter(None, [self._sidecar.problem, self.refresher.failure])),
            failure=self.refresher.failure,
            unreadable_share=self._index.unreadable_share(),
        )

    def count_chunks(self) -> int:
        """Count the index's chunks. One that cannot be read counts as empty."""
        try:
            return self._index.census().chunks
        except IndexerError:
            return 0

    def close(self) -> None:
        """Stop refreshing, and save the index."""
        self.refresher.close()
        self.no_holds.clear()
        self._index.close()

    def _after_sync(self) -> None:
        self._sidecar.refresh()
        if self.agent.everywhere:
            self.kept_everywhere = frozenset(
                Collection(OWN, self.agent.paths.everywhere_fragments).scan()
            )
        self.walker.dates.refresh()
        self.removed_files.refresh()
