"""The context that each of the page's operations receives."""

from contextlib import suppress
from dataclasses import dataclass

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.errors import DaemonError
from brain_inject.protocol import operations
from brain_inject.protocol.client import Client


@dataclass(frozen=True, slots=True)
class PageContext:
    """The one bank that the page shows. No request can name another."""

    client: Client

    @property
    def agent(self) -> Agent:
        """The bank's agent, looked up each time since its collections can change."""
        return Registry(self.client.home).find(self.client.project)

    def reindex(self) -> None:
        """Tell the daemon of changed files. If it is down, the next one finds them."""
        with suppress(DaemonError):
            self.client.call(operations.REFRESH, None)
