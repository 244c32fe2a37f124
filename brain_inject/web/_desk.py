"""What each of the page's operations is handed."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import NoneType

from brain_inject._agent import BRAIN, Agent, Registry
from brain_inject.daemon._client import Client
from brain_inject.errors import DaemonError


@dataclass(frozen=True, slots=True)
class Desk:
    """One bank. No request can name another."""

    client: Client

    @property
    def agent(self) -> Agent:
        """Looked up each time, since collections come and go while the page is open."""
        return Registry(self.client.home).find(self.client.project)

    def folders(self) -> dict[str, Path]:
        """Give each collection's folder."""
        agent = self.agent
        return {BRAIN: agent.fragments} | {each.name: Path(each.path) for each in agent.collections}

    def reindex(self) -> None:
        """Tell the daemon of changed files. If it is down, the next one finds them."""
        with suppress(DaemonError):
            self.client.call("refresh", None, NoneType)
