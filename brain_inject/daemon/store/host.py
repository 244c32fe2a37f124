"""The store inside the daemon: where its files are, and which agent a caller is."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.bank.caches import entries_folder
from brain_inject.bank.settings import bank_settings, user_settings
from brain_inject.daemon.core import DaemonCore
from brain_inject.errors import NoBankError
from brain_inject.store.access_tokens import AccessTokens
from brain_inject.store.engine.agent_store import AgentStore
from brain_inject.store.engine.stores import Stores
from brain_inject.store.engine.teammates import Teammates
from brain_inject.store.errors import ClosingError
from fragments_indexer import Index


class StoreHost:
    """Holds the open stores, and gives each caller its agent's view. It lives on the event loop."""

    def __init__(self, core: DaemonCore) -> None:
        self.core = core
        self.stores = Stores(core.settings, self._file_of, self._index_of)
        self.closing = asyncio.Event()
        self._tokens = AccessTokens(core.home)
        self._cache: dict[object, AgentStore] = {}

    async def close(self) -> None:
        """End every stream, and close every store."""
        self.closing.set()
        await self.stores.close()

    def in_project(self, project: str, build: int = 0) -> AgentStore:
        """Give the store as a project's agent may use it."""
        find = self.core.registry.find
        return self._agent_store((project, build), build, lambda: find(Path(project)).id)

    def with_token(self, token: str) -> AgentStore:
        """Give the store as a token's agent may use it."""
        return self._agent_store(token, build=0, identify=lambda: self._tokens.agent_of(token))

    def _agent_store(self, caller: object, build: int, identify: Callable[[], str]) -> AgentStore:
        """Build a caller's view. It is cached for one turn of the loop, to read the files once."""
        if store := self._cache.get(caller):
            return store
        core, me = self.core, identify()
        if not core.accepts(build):
            raise ClosingError
        agents, user = core.registry.agents().values(), user_settings(core.home)
        agent = next((agent for agent in agents if agent.id == me), None)
        settings = bank_settings(core.home, agent) if agent else user
        teammates = Teammates.of(me, user, agents)
        store = AgentStore(self.stores, teammates, settings, core.model.embedder)
        self._cache[caller] = store
        asyncio.get_running_loop().call_soon(self._cache.clear)
        return store

    def _file_of(self, agent_id: str) -> Path:
        return self._agent(agent_id).paths.store

    def _index_of(self, agent_id: str) -> Index:
        return self.core.open_index(entries_folder(self.core.home, agent_id))

    def _agent(self, agent_id: str) -> Agent:
        """Find an agent by its id, unless its folder has since become another agent's."""
        registry = self.core.registry
        agent = registry.agents().get(agent_id)
        if agent and (found := registry.find(Path(agent.root))).id == agent_id:
            return found
        raise NoBankError(f"the agent {agent_id} has no bank on this machine")
