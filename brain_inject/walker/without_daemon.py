"""Answer one request from a throwaway keyword index, where the daemon is out of reach."""

import tempfile
from contextlib import closing
from pathlib import Path

from brain_inject.bank.agent import ALL, Agent
from brain_inject.bank.settings import user_settings
from brain_inject.protocol.browsing import Selection, Walk
from brain_inject.protocol.search import Query
from brain_inject.system.home import Home
from brain_inject.walker.library import Library
from brain_inject.walker.walk import walk
from brain_inject.walker.walker import Walker
from fragments_indexer import Embedder, Index, sync


def answer(home: Home, agent: Agent, request: object) -> object:
    """Answer a `Query`, a `Selection`, a `Walk`, or else the name of a fragment to show."""
    settings = user_settings(home)
    embedder = Embedder(settings.model, home.models)  # which is never loaded
    with (
        tempfile.TemporaryDirectory(dir=_scratch_folder(agent)) as folder,
        closing(Index(Path(folder, "index"), embedder, settings.chunk_chars)) as index,
    ):
        walker = Walker(index, agent.tiers)
        is_narrow = isinstance(request, Query | Selection) and request
        for name in walker.filter_for(is_narrow or Selection((ALL,))).collections:
            sync(index, agent.all_collections[name])
        library = Library(index, agent.tiers[ALL], walker)
        match request:
            case Query():
                return library.search(request)
            case Selection():
                return library.listing(request)
            case Walk():
                return walk(library, request)
        return library.show(str(request))


def _scratch_folder(agent: Agent) -> Path:
    """Python's last resort is the current folder, where git would see the private notes' text."""
    if not (folder := Path(tempfile.gettempdir())).is_relative_to(agent.root):
        return folder
    agent.paths.folder.mkdir(exist_ok=True)
    return agent.paths.folder
