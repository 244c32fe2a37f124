"""The Python API."""

import datetime as dt
import logging
import os
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from types import NoneType
from typing import Literal

from brain_inject._agent import BRAIN, Registry
from brain_inject._chat import Message, read_messages
from brain_inject._home import Home
from brain_inject._messages import Hit, Query
from brain_inject._remember import remember, secret_warning
from brain_inject.daemon._client import Client
from brain_inject.errors import BrainInjectError, DaemonError, UsageError

_DEADLINE_S = "1.5"  # as in hooks/client.py

_log = logging.getLogger("brain_inject")


class Bank:
    """One agent's memory. It holds nothing open, and any thread may use it."""

    def __init__(self, project: str | os.PathLike[str] = ".") -> None:
        """Take a project's bank. Raise `NoBankError` unless `brain-inject init` has made one."""
        home = Home.find()
        self._agent = Registry(home).find(Path(project).expanduser().absolute())
        self._client = Client(home, Path(self._agent.root))
        self._deadline = os.environ.get("BRAIN_INJECT_DEADLINE") or _DEADLINE_S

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
        """Give the best matches first. Without tiers or collections, the tier is `brain`."""
        asked = Query(
            query,
            tiers=_names(tiers) or (() if collections else (BRAIN,)),
            limit=limit,
            min_score=min_score,
            mode=mode,
            collections=_names(collections),
            buckets=_names(buckets),
            tags=_names(tags),
            since=_day(since),
            until=_day(until),
            passages=passages,
            full=full,
        )
        return self._client.call("search", asked, list[Hit])

    def remember(self, text: str, *, bucket: str = "", tags: Sequence[str] = ()) -> Path:
        """Write a fragment, and give its file. The next search finds it."""
        file = remember(self._agent, text, bucket, _names(tags))
        if warning := secret_warning(text):
            _log.warning("%s: %s", file, warning)
        try:
            self._client.call("refresh", None, NoneType)
        except DaemonError as error:
            _log.warning("%s is saved, but not indexed yet: %s", file, error)
        return file

    def recall(
        self, messages: Iterable[Mapping[str, object]], *, timeout: float | None = None
    ) -> str:
        """Give the block to add after the last message, or "" when nothing should surface.

        Keep the block in the messages, and its fragments are not recalled again. A failure, or
        an answer that takes over `timeout` seconds, gives "" and a logged warning. The default
        is the hook's deadline; `math.inf` waits for a cold daemon.
        """
        said = list(read_messages(messages))
        try:
            return self._recall_within(
                said, _seconds(self._deadline) if timeout is None else timeout
            )
        except (BrainInjectError, OSError) as error:
            _log.warning("nothing was recalled: %s", error)
            return ""

    def _recall_within(self, said: list[Message], seconds: float) -> str:
        """Ask on a thread, which goes on starting the daemon after the caller has given up."""
        patience = min(seconds, threading.TIMEOUT_MAX)
        asked = said, time.time() + patience
        block: Future[str] = Future()

        def ask() -> None:
            try:
                block.set_result(self._client.call("chat.recall", asked, str))
            except Exception as error:  # noqa: BLE001 - raised again in the caller's thread
                block.set_exception(error)

        threading.Thread(target=ask, name="recall", daemon=True).start()
        with suppress(TimeoutError):
            return block.result(patience)
        raise DaemonError(f"no answer in {seconds:g} s")


def _seconds(deadline: str) -> float:
    with suppress(ValueError):
        if (seconds := float(deadline)) > 0:
            return seconds
    raise UsageError("BRAIN_INJECT_DEADLINE must be a number of seconds")


def _names(names: Sequence[str]) -> tuple[str, ...]:
    """A text is a sequence too, but nobody means its letters."""
    return (names,) if isinstance(names, str) else tuple(names)


def _day(moment: dt.date | None) -> dt.date | None:
    return moment.date() if isinstance(moment, dt.datetime) else moment
