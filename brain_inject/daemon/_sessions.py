"""What is known of each conversation beyond the end of its transcript."""

import hashlib
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from cachetools import LRUCache, TTLCache

from brain_inject._files import replace_file
from brain_inject.harnesses import History
from brain_inject.recall import Held

_KEPT_S = 30 * 24 * 3600
_LONGEST_SILENCE_S = 12 * 3600
_LATEST_ECHO_S = 30


@dataclass
class Ledger:
    """A conversation's turn count, and what its model's context holds."""

    turns: int = 0
    held: Held = field(default_factory=dict)
    compaction: str | None = None
    warned: bool = False
    briefed: bool = False
    """Whether this context has been told of the tasks under way, if there were any."""
    emptied: bool = False
    """Whether a hook has announced a compaction that the transcript is yet to show."""

    def empty(self) -> None:
        """Hear that the context has been compacted or cleared."""
        self.held, self.briefed, self.emptied = {}, False, True

    def absorb(self, history: History) -> None:
        """Follow the transcript through compactions and rewinds."""
        if history.compaction not in (None, self.compaction):
            self.held, self.compaction = {}, history.compaction
            self.briefed &= self.emptied
        self.emptied = False
        kept = {mark: cost for mark, cost in self.held.items() if mark not in history.abandoned}
        self.held = kept | history.held
        self.turns = self.turns or len(history.exchanges)


class Sessions:
    """Ledgers, which outlive the daemon, and which conversations are open."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._ledgers: LRUCache[str, Ledger] = LRUCache(256)
        self._open: LRUCache[str, tuple[int | None, float]] = LRUCache(256)
        self._heard: TTLCache[int, bool] = TTLCache(256, _LATEST_ECHO_S)

    def is_echo(self, payload: bytes, *, by_plugin: bool) -> bool:
        """Say whether this event has come the other way already: by the plugin, or by settings."""
        key = hash(payload)
        with self._lock:
            if self._heard.pop(key, by_plugin) != by_plugin:
                return True
            self._heard[key] = by_plugin
            return False

    def ledger(self, key: str) -> Ledger:
        """Give a conversation's ledger, which starts empty."""
        with self._lock:
            if key not in self._ledgers:
                self._ledgers[key] = Ledger()
                with suppress(OSError, msgspec.DecodeError):  # at worst, a fragment is repeated
                    self._ledgers[key] = msgspec.json.decode(
                        self._file(key).read_bytes(), type=Ledger
                    )
            return self._ledgers[key]

    def save(self, key: str) -> None:
        """Write a ledger out."""
        replace_file(self._file(key), msgspec.json.encode(self.ledger(key)), durable=False)

    def note_open(self, key: str, harness_pid: int | None) -> None:
        """Count a conversation as open until it ends, its harness dies or half a day passes."""
        with self._lock:
            self._open[key] = harness_pid, time.time()

    def note_ended(self, key: str) -> None:
        """Count a conversation as over. It can still be resumed."""
        with self._lock:
            self._open.pop(key, None)

    def count_open(self) -> int:
        """Count the conversations that may yet send a prompt."""
        with self._lock:
            return sum(_may_go_on(*each) for each in self._open.values())

    def is_open(self, key: str) -> bool:
        """Say whether a conversation may yet send a prompt."""
        with self._lock:
            return key in self._open and _may_go_on(*self._open[key])

    def open_in(self, harness_pid: int, prefix: str) -> str:
        """Give the key that a process was last heard in, or else the only one that names none."""
        with self._lock:
            found = [(*how, key) for key, how in self._open.items() if key.startswith(prefix)]
        if own := [(seen, key) for pid, seen, key in found if pid == harness_pid]:
            return max(own)[1]
        unowned = [key for pid, _, key in found if pid is None]
        return unowned[0] if len(unowned) == 1 else ""

    def prune(self, hook_folder: Path) -> None:
        """Drop the ledgers, and the hook's marks, of conversations that nobody has come back to."""
        for file in [*self._folder.glob("*"), *hook_folder.glob("told-*")]:
            if file.stat().st_mtime < time.time() - _KEPT_S:
                file.unlink()

    def _file(self, key: str) -> Path:
        return self._folder / f"{hashlib.sha256(ascii(key).encode()).hexdigest()[:32]}.json"


def _may_go_on(harness_pid: int | None, seen: float) -> bool:
    return _is_alive(harness_pid) if harness_pid else time.time() - seen < _LONGEST_SILENCE_S


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError):
        return False
    return True
