"""What each of the page's operations is handed."""

from contextlib import suppress
from dataclasses import dataclass
from types import NoneType

from brain_inject._agent import Agent, Registry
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

    def reindex(self) -> None:
        """Tell the daemon of changed files. If it is down, the next one finds them."""
        with suppress(DaemonError):
            self.client.call("refresh", None, NoneType)
