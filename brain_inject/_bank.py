"""The Python API."""

import datetime as dt
import logging
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from types import NoneType
from typing import Literal

from brain_inject._agent import BRAIN, Registry
from brain_inject._chat import read_messages
from brain_inject._home import Home
from brain_inject._messages import Hit, Query
from brain_inject._remember import remember, secret_warning
from brain_inject.daemon._client import Client
from brain_inject.errors import BrainInjectError, DaemonError

_log = logging.getLogger("brain_inject")


class Bank:
    """One agent's memory. It holds nothing open, and any thread may use it."""

    def __init__(self, project: str | os.PathLike[str] = ".") -> None:
        """Take a project's bank. Raise `NoBankError` unless `brain-inject init` has made one."""
        home = Home.find()
        self._agent = Registry(home).find(Path(project).expanduser().absolute())
        self._client = Client(home, Path(self._agent.root))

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
        an answer that takes over `timeout` seconds, gives "" and a logged warning.
        """
        said = list(read_messages(messages))
        block: Future[str] = Future()

        def ask() -> None:
            try:
                block.set_result(self._client.call("chat.recall", said, str))
            except Exception as error:  # noqa: BLE001 - raised again in the caller's thread
                block.set_exception(error)

        threading.Thread(target=ask, name="recall", daemon=True).start()
        try:
            return block.result(timeout)
        except (BrainInjectError, OSError) as error:
            _log.warning("nothing was recalled: %s", str(error) or f"no answer in {timeout} s")
            return ""


def _names(names: Sequence[str]) -> tuple[str, ...]:
    """A text is a sequence too, but nobody means its letters."""
    return (names,) if isinstance(names, str) else tuple(names)


def _day(moment: dt.date | None) -> dt.date | None:
    return moment.date() if isinstance(moment, dt.datetime) else moment
