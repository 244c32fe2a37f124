"""Track which conversations are open, and save the state of each."""

import hashlib
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from cachetools import LRUCache, TTLCache

from brain_inject.daemon.delegations import Delegations
from brain_inject.recall.session import SessionState
from brain_inject.system.files import replace_file

_RETENTION_S = 30 * 24 * 3600
_MAX_SILENCE_S = 12 * 3600
_DUPLICATE_WINDOW_S = 30


@dataclass(slots=True)
class Context:
    """What the daemon holds for one model's context: a conversation's, or a subagent's."""

    state: SessionState
    file: Path
    """Where the state is saved. Nothing else here outlives the daemon."""
    saved: bytes
    """The state as it was last saved."""
    lock: threading.Lock = field(default_factory=threading.Lock)
    """Held by whoever reads or changes the context."""
    events: int = 0
    """How many events it has had. Priming gives way to a later one."""
    prompt: str = ""
    """The latest prompt, or the subagent's task."""
    heard_by: LRUCache[tuple[str, str], tuple[str, bool]] = field(
        default_factory=lambda: LRUCache(256)
    )
    """For the id and subject of each recent tool call, the hook that reported it first."""
    chosen: frozenset[tuple[str, str]] | None = None
    """The bank's `hold` and `always` notes at the last event."""
    kept_everywhere: frozenset[str] | None = None
    """The notes that were kept for all projects then."""
    delegations: Delegations = field(default_factory=Delegations)
    """A conversation's own context keeps these for all its subagents, under their own lock."""

    def mark_saved(self) -> bool:
        """Count the state as saved, and say whether it has changed, so that `save` is due."""
        before, self.saved = self.saved, msgspec.json.encode(self.state)
        return self.saved != before

    def save(self) -> None:
        """Write the state, as it was last marked, to its file."""
        replace_file(self.file, self.saved, durable=False)


class Conversations:
    """Keeps each conversation's state, which outlives the daemon, and knows which are open."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._contexts: LRUCache[str, Context] = LRUCache(256)
        self._open: LRUCache[str, tuple[int | None, float]] = LRUCache(256)
        self._recent_events: TTLCache[int, bool] = TTLCache(256, _DUPLICATE_WINDOW_S)

    def is_duplicate(self, payload: bytes, *, by_plugin: bool) -> bool:
        """Say whether this event has just come from the other hook (plugin or settings)."""
        key = hash(payload)
        with self._lock:
            if self._recent_events.pop(key, by_plugin) != by_plugin:
                return True
            self._recent_events[key] = by_plugin
            return False

    def context(self, key: str, subagent: str = "") -> Context:
        """Give the context of a conversation, or of one of its subagents. It starts empty."""
        key = f"{key} {subagent}" if subagent else key
        with self._lock:
            if key not in self._contexts:
                state, file = SessionState(), self._file(key)
                with suppress(OSError, msgspec.DecodeError):  # at worst, a fragment is repeated
                    state = msgspec.json.decode(file.read_bytes(), type=SessionState)
                self._contexts[key] = Context(state, file, msgspec.json.encode(state))
            return self._contexts[key]

    def record_activity(self, key: str, harness_pid: int | None) -> None:
        """Count a conversation as open until it ends, its harness dies or half a day passes."""
        with self._lock:
            self._open[key] = harness_pid, time.time()

    def record_end(self, key: str) -> None:
        """Count a conversation as over. It can still be resumed."""
        with self._lock:
            self._open.pop(key, None)

    def count_open(self) -> int:
        """Count the conversations that may yet send a prompt."""
        with self._lock:
            return sum(_is_active(*each) for each in self._open.values())

    def is_open(self, key: str) -> bool:
        """Say whether a conversation may yet send a prompt."""
        with self._lock:
            return key in self._open and _is_active(*self._open[key])

    def find_open(self, harness_pid: int, prefix: str) -> str:
        """Give the key of a process's latest conversation, or else of the only one with no pid."""
        with self._lock:
            found = [(key, value) for key, value in self._open.items() if key.startswith(prefix)]
        if owned := [(last_seen, key) for key, (pid, last_seen) in found if pid == harness_pid]:
            return max(owned)[1]
        unowned = [key for key, (pid, _) in found if pid is None]
        return unowned[0] if len(unowned) == 1 else ""

    def prune(self, hook_folder: Path) -> None:
        """Delete the state files, and the hook's flag files, that have not changed for 30 days."""
        for file in [*self._folder.glob("*"), *hook_folder.glob("told-*")]:
            if file.stat().st_mtime < time.time() - _RETENTION_S:
                file.unlink()

    def _file(self, key: str) -> Path:
        return self._folder / f"{hashlib.sha256(ascii(key).encode()).hexdigest()[:32]}.json"


def _is_active(harness_pid: int | None, last_seen: float) -> bool:
    return _is_alive(harness_pid) if harness_pid else time.time() - last_seen < _MAX_SILENCE_S


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError):
        return False
    return True
