"""The Python API."""

import datetime as dt
import logging
import os
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Literal

from brain_inject.bank.agent import OWN
from brain_inject.bank.audience import audience_meant
from brain_inject.bank.registry import Registry
from brain_inject.bank.remember import remember
from brain_inject.errors import BrainInjectError, DaemonError, UsageError
from brain_inject.protocol import operations
from brain_inject.protocol.chat import ChatItem, RecallRequest, read_messages
from brain_inject.protocol.client import Client
from brain_inject.protocol.remembering import index_and_advise
from brain_inject.protocol.search import Hit, Query
from brain_inject.system.home import Home

_DEFAULT_DEADLINE_S = "1.5"  # as in hooks/client.py

_log = logging.getLogger("brain_inject")


class Bank:
    """One agent's memory. It holds nothing open, and any thread may use it."""

    def __init__(self, project: str | os.PathLike[str] = ".") -> None:
        """Find a project's bank. Raise `NoBankError` unless `brain-inject init` has made one."""
        home = Home.find()
        self._agent = Registry(home).find(Path(project).expanduser().absolute())
        self._client = Client(home, Path(self._agent.root))
        self._deadline = os.environ.get("BRAIN_INJECT_DEADLINE") or _DEFAULT_DEADLINE_S

    def __repr__(self) -> str:
        return f"Bank({self._agent.root!r})"

    def search(
        self,
        query: str,
        *,
        limit: int = 5,
        min_score: float = 0.0,
        mode: Literal["hybrid", "keyword", "vector"] = "hybrid",
        tiers: Sequence[str] = (),
        collections: Sequence[str] = (),
        buckets: Sequence[str] = (),
        tags: Sequence[str] = (),
        since: dt.date | None = None,
        until: dt.date | None = None,
        passages: bool = False,
        full: bool = False,
    ) -> list[Hit]:
        """Search the fragments, best first. Without tiers or collections, the tier is `brain`."""
        request = Query(
            query,
            tiers=_as_tuple(tiers) or (() if collections else (OWN,)),
            limit=limit,
            min_score=min_score,
            mode=mode,
            collections=_as_tuple(collections),
            buckets=_as_tuple(buckets),
            tags=_as_tuple(tags),
            since=_as_date(since),
            until=_as_date(until),
            passages=passages,
            full=full,
        )
        return self._client.call(operations.SEARCH, request)

    def remember(
        self,
        text: str,
        *,
        bucket: str = "",
        tags: Sequence[str] = (),
        kind: Literal["", "rule", "pitfall", "decision", "reference", "status"] = "",
        when: Sequence[str] = (),
        commands: Sequence[str] = (),
        paths: Sequence[str] = (),
        errors: Sequence[str] = (),
        always: bool = False,
        hold: bool = False,
        replaces: str | os.PathLike[str] = "",
        private: bool = False,
        everywhere: bool = False,
        not_secret: bool = False,
    ) -> Path:
        """Write a fragment with its triggers, and give its file. The next search finds it.

        It is the team's, unless it is `private` to you here, or yours `everywhere`.
        The fragment that it `replaces` is forgotten. One that is very near is named in the log.
        `not_secret` keeps what was wrongly taken for a credential.
        """
        lists = {"when": when, "commands": commands, "paths": paths, "errors": errors}
        triggers = {key: _as_tuple(each) for key, each in lists.items()}
        file = remember(
            self._agent,
            text,
            bucket,
            _as_tuple(tags),
            triggers={"kind": kind, **triggers, "always": always, "hold": hold},
            replaces=os.fspath(replaces),
            audience=audience_meant(private=private, everywhere=everywhere),
            not_secret=not_secret,
        )
        for line in index_and_advise(self._agent, self._client, file, text, not_secret=not_secret):
            _log.warning("%s: %s", file, line)
        return file

    def recall(self, messages: Iterable[object], *, timeout: float | None = None) -> str:
        """Give the block to add after the last message, or "" when nothing should surface.

        If the messages end in tool results, those calls are cues too.
        Keep the block in the messages, and its fragments are not recalled again. A failure, or
        an answer that takes over `timeout` seconds, gives "" and a logged warning. The default
        is the hook's deadline; `math.inf` waits for a cold daemon.
        """
        parsed = list(read_messages(messages))
        try:
            seconds = _parse_deadline(self._deadline) if timeout is None else timeout
            return self._recall_within(parsed, seconds)
        except (BrainInjectError, OSError) as error:
            _log.warning("nothing was recalled: %s", error)
            return ""

    def _recall_within(self, messages: list[ChatItem], seconds: float) -> str:
        """Ask the daemon on a thread, which goes on starting it after the caller has timed out."""
        timeout = min(seconds, threading.TIMEOUT_MAX)
        request = RecallRequest(messages, deadline=time.time() + timeout)
        block: Future[str] = Future()

        def call_daemon() -> None:
            try:
                block.set_result(self._client.call(operations.RECALL, request))
            except Exception as error:  # noqa: BLE001 - raised again in the caller's thread
                block.set_exception(error)

        threading.Thread(target=call_daemon, name="recall", daemon=True).start()
        with suppress(TimeoutError):
            return block.result(timeout)
        raise DaemonError(f"no answer in {seconds:g} s")


def _parse_deadline(deadline: str) -> float:
    with suppress(ValueError):
        if (seconds := float(deadline)) > 0:
            return seconds
    raise UsageError("BRAIN_INJECT_DEADLINE must be a number of seconds")


def _as_tuple(names: Sequence[str]) -> tuple[str, ...]:
    """Make a tuple of names. A single string is one name, not a sequence of letters."""
    return (names,) if isinstance(names, str) else tuple(names)


def _as_date(value: dt.date | None) -> dt.date | None:
    return value.date() if isinstance(value, dt.datetime) else value
