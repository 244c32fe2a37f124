"""The rules for changing one agent's entries. It does no I/O: a back end stores the result."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

from msgspec.structs import replace

from brain_inject.bank.settings import Scope
from brain_inject.store.entries import Entry, EventType
from brain_inject.store.errors import ConflictError, ForbiddenError
from brain_inject.store.requests import Delete, Write


@dataclass(frozen=True, slots=True)
class LoggedChange:
    """One line of an agent's change log."""

    place: int
    """Grows with each change. A write's place is its entry's version."""
    type: EventType
    entry: Entry


class Batch:
    """The changes of one transaction. A step that is refused leaves no trace in it."""

    def __init__(self, agent: str, head: int, now: dt.datetime, found: Iterable[Entry]) -> None:
        """Start from `found`: all that is stored under the keys which the batch may touch."""
        self.after = self.head = head
        self.now = now
        self.changes: list[LoggedChange] = []
        self._agent = agent
        self._found = list(found)
        self._entries: dict[tuple[str, str], dict[str | None, Entry]] = {}
        for entry in self._found:
            if entry.expires_at and entry.expires_at <= now:
                self._log("expire", entry)
            else:
                self._by_session(entry.scope, entry.key)[entry.session] = entry

    def outcome(self) -> tuple[list[Entry], list[Entry]]:
        """Give the stored entries that must go, and the new ones that must be stored."""
        remaining = {e.version: e for versions in self._entries.values() for e in versions.values()}
        removed = [entry for entry in self._found if remaining.pop(entry.version, None) is None]
        return removed, list(remaining.values())

    def write(self, request: Write, author: str, working_ttl: float) -> Entry:
        """Create or replace an entry. A teammate's write keeps the owner's expiry and tags."""
        is_working = request.scope == "working"
        session = request.session if is_working else None
        old = self._by_session(request.scope, request.key).get(session)
        tags = tuple(dict.fromkeys(request.tags))
        ttl = request.ttl or (working_ttl if is_working else None)
        expires_at = self.now + dt.timedelta(seconds=ttl) if ttl else None
        if author != self._agent:
            if not old or old.scope != "tasks" or request.ttl:
                raise ForbiddenError(
                    "a teammate can update a task that exists, but not its TTL; "
                    "all else only its owner can write"
                )
            tags, expires_at = tags or old.tags, old.expires_at
        _check_version(request, old)
        entry = Entry(
            agent=self._agent,
            scope=cast("Scope", request.scope),
            key=request.key,
            value=request.value,
            tags=tags,
            version=self.head + 1,
            author=author,
            session=session,
            created_at=old.created_at if old else self.now,
            updated_at=self._time_after(old),
            expires_at=expires_at,
        )
        return self._put(entry)

    def claim(self, key: str, author: str) -> Entry:
        """Move a pending task to in-progress, and name who has it."""
        task = self._by_session("tasks", key).get(None)
        if task is None or task.status != "pending":
            state = f"is {task.status}" if task else "does not exist"
            raise ConflictError(f"the task {key!r} {state}; only a pending one can be claimed")
        fields = task.value if isinstance(task.value, dict) else {"description": task.value}
        value = {**fields, "status": "in-progress", "assignee": author}
        when = self._time_after(task)
        return self._put(
            replace(task, value=value, version=self.head + 1, author=author, updated_at=when)
        )

    def delete(self, request: Delete) -> bool:
        """Remove all that a read of the same key could give; say whether there was any."""
        seen = visible(self._by_session(request.scope, request.key).values(), request.session)
        _check_version(request, seen[0] if seen else None)
        for entry in seen:
            self._remove(entry)
        return bool(seen)

    def delete_all(self) -> int:
        """Remove everything that was found, and count it."""
        entries = [entry for versions in self._entries.values() for entry in versions.values()]
        for entry in entries:
            self._remove(entry)
        return len(entries)

    def restore(self, entry: Entry) -> bool:
        """Import an exported entry, unless it has expired or what is here is as new."""
        session = entry.session if entry.scope == "working" else None
        old = self._by_session(entry.scope, entry.key).get(session)
        expired = entry.expires_at and entry.expires_at <= self.now
        if expired or (old and old.updated_at >= entry.updated_at):
            return False
        author = self._agent if entry.author == entry.agent else entry.author
        self.head = max(self.head, entry.version - 1)
        self._put(
            replace(entry, agent=self._agent, author=author, session=session, version=self.head + 1)
        )
        return True

    def _time_after(self, old: Entry | None) -> dt.datetime:
        """Date a write after the one that it replaces, even if the clock has gone back."""
        return max(self.now, old.updated_at + dt.timedelta.resolution) if old else self.now

    def _by_session(self, scope: str, key: str) -> dict[str | None, Entry]:
        return self._entries.setdefault((scope, key), {})

    def _put(self, entry: Entry) -> Entry:
        self._by_session(entry.scope, entry.key)[entry.session] = entry
        self._log("write", entry)
        return entry

    def _remove(self, entry: Entry) -> None:
        del self._by_session(entry.scope, entry.key)[entry.session]
        self._log("delete", entry)

    def _log(self, kind: EventType, entry: Entry) -> None:
        self.head += 1
        self.changes.append(LoggedChange(self.head, kind, entry))


def visible(entries: Iterable[Entry], session: str | None) -> list[Entry]:
    """Give the entries that a session sees, its own and then the newest first. None sees all."""
    seen = [entry for entry in entries if session is None or entry.session in (session, None)]
    return sorted(seen, key=lambda entry: (entry.session != session, -entry.version))


def _check_version(request: Write | Delete, entry: Entry | None) -> None:
    version = entry.version if entry else 0
    if request.expected_version not in (None, version):
        state = f"is at version {version}" if entry else "does not exist"
        raise ConflictError(
            f"{request.scope} {request.key!r} {state}; "
            f"version {request.expected_version} was expected"
        )
