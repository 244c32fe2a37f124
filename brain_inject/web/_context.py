"""The context that each of the page's operations receives."""

from contextlib import suppress
from dataclasses import dataclass, field

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.errors import DaemonError
from brain_inject.learning.review import ReviewDecision
from brain_inject.protocol import operations
from brain_inject.protocol.client import Client


@dataclass(frozen=True, slots=True)
class Poll:
    """A view's request for news. The answer is None if there is none."""

    known: str | None
    """The version that the view shows."""
    start: bool
    """Whether to start a stopped daemon. Only what a person does may do that."""


@dataclass(frozen=True, slots=True)
class PageContext:
    """The one bank that the page shows. No request can name another."""

    client: Client
    decisions: dict[str, ReviewDecision] = field(default_factory=dict)
    """What was accepted or rejected here, by the change's id, so that it can be undone."""

    @property
    def agent(self) -> Agent:
        """The bank's agent, looked up each time since its collections can change."""
        return Registry(self.client.home).find(self.client.project)

    def reindex(self) -> None:
        """Tell the daemon of changed files. If it is down, the next one finds them."""
        with suppress(DaemonError):
            self.client.call(operations.REFRESH, None, start=False)
