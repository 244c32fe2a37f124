"""Whose entries an agent may see."""

from collections.abc import Iterable
from dataclasses import dataclass

from brain_inject.bank.agent import Agent
from brain_inject.bank.identity import is_in_place
from brain_inject.bank.settings import UserSettings
from brain_inject.errors import UsageError
from brain_inject.store.errors import ForbiddenError


@dataclass(frozen=True, slots=True)
class Teammates:
    """An agent and all who share a team with it. A teammate's other teams are not its own."""

    me: str
    names: dict[str, str]
    """Each one's name by its id, the agent's own first. One on another machine goes by its id."""

    @classmethod
    def of(cls, me: str, settings: UserSettings, registered: Iterable[Agent]) -> "Teammates":
        """Read the user's teams. Only a shared database has entries of agents from elsewhere."""
        mates = [mate for team in settings.teams if me in team.agents for mate in team.agents]
        known = {
            agent.id: agent.name
            for agent in registered
            if agent.id == me or (agent.id in mates and (settings.store_url or is_in_place(agent)))
        }
        reachable = [mate for mate in mates if mate in known or settings.store_url]
        return cls(me, {agent: known.get(agent, agent) for agent in [me, *reachable]})

    def resolve(self, owner: str | None) -> str:
        """Give the id of the agent that a request names, by default the asker's."""
        if owner is None or owner in self.names:
            return owner or self.me
        named = [agent for agent, name in self.names.items() if name == owner]
        if not named:
            raise ForbiddenError(f"{owner!r:.80} is in no team with this agent")
        if len(named) > 1:
            raise UsageError(f"{len(named)} agents are named {owner!r}; use {' or '.join(named)}")
        return named[0]
