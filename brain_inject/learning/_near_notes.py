"""Find the notes of the whole bank that new observations may repeat or contradict."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path

from brain_inject.bank.agent import Agent, address_of
from brain_inject.bank.notes import NoteFiles
from brain_inject.bank.settings import bank_settings
from brain_inject.errors import DaemonError
from brain_inject.learning.bucket import Bucket
from brain_inject.protocol import operations
from brain_inject.protocol.client import Client
from brain_inject.protocol.search import Query
from brain_inject.system.daemon_lock import daemon_pid
from brain_inject.system.home import Home
from brain_inject.text.secrets import redact

_FEW_NOTES = 5
"""A bank of so few short notes is shown whole, and needs no search."""
_NOTE_CHARS = 1200
_HITS_FOR_EACH, _MIN_SCORE = 3, 0.3
_MAX_CHARS = 16_000


class NearNotes:
    """Searches what passive recall reads, since a note anywhere else would never surface."""

    def __init__(self, agent: Agent, *, start_daemon: bool) -> None:
        self._agent, self._start_daemon = agent, start_daemon
        self._home = Home.find()

    @cached_property
    def _tiers(self) -> tuple[str, ...]:
        return bank_settings(self._home, self._agent).tiers

    def to(self, texts: Sequence[str], shown_items: Sequence[str]) -> list[dict[str, str]]:
        """Give the nearest notes, apart from those of the lessons that the model sees anyway."""
        files, bucket = NoteFiles(self._agent, self._tiers), Bucket(self._agent)
        left_out = {bucket.path_of(item_id) for item_id in shown_items}
        others = [each for each in files.addresses if each not in left_out]
        notes = [n for n in map(files.get, others) if n] if len(others) <= _FEW_NOTES else None
        if notes is not None and all(len(each.fragment.body) <= _NOTE_CHARS for each in notes):
            found = {each.address: (each.fragment.title, each.fragment.body) for each in notes}
        else:
            found = self._search(texts, files.collections, left_out)
        shown, chars = [], 0
        for address, (title, text) in found.items():
            if (chars := chars + len(text)) <= _MAX_CHARS:
                shown.append({"address": address, "title": redact(title), "text": redact(text)})
        return shown

    def _search(
        self, texts: Sequence[str], collections: tuple[str, ...], left_out: set[str | None]
    ) -> dict[str, tuple[str, str]]:
        """Give titles and passages by address: each text's best hit first, then its second."""
        if not (self._start_daemon or daemon_pid(self._home)):
            raise DaemonError("the daemon has been stopped, so the bank cannot be searched")
        client, rankings = Client(self._home, Path(self._agent.root)), []
        client.call(operations.REFRESH, None)
        for text in texts:
            query = Query(text, (), 4 * _HITS_FOR_EACH, _MIN_SCORE, collections=collections)
            hits = client.call(operations.SEARCH_WHILE_TYPING, query)  # which records no gap
            named = ((address_of(hit.collection, hit.path), hit) for hit in hits)
            rankings.append([pair for pair in named if pair[0] not in left_out][:_HITS_FOR_EACH])
        found: dict[str, tuple[str, str]] = {}
        for address, hit in filter(None, chain.from_iterable(zip_longest(*rankings))):
            found.setdefault(address, (hit.title, hit.text))
        return found
