"""What a check finds, and what it looks at."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from brain_inject._agent import Agent, Registry
from brain_inject._examination import Examination
from brain_inject._home import Home
from brain_inject._settings import Settings, bank_settings
from brain_inject.daemon._client import Client
from brain_inject.errors import BrainInjectError

_NAMED = 3


@dataclass(frozen=True, slots=True)
class Finding:
    """One line of the report. Only a `problem` needs the user."""

    status: Literal["ok", "note", "problem", "fixed", "skipped"]
    message: str
    fix: str | None = None
    repair: Callable[[], object] | None = field(default=None, compare=False)
    """Carries the fix out. There is one only if it loses nothing and overrules no choice."""


class SkippedError(Exception):
    """A check depends on something that another check has found broken."""


class Patient:
    """One folder's bank. Each fact is fetched once, and raises `SkippedError` if it cannot be."""

    def __init__(self, home: Home, folder: Path) -> None:
        self.home, self.folder = home, folder

    @cached_property
    def agent(self) -> Agent:
        """The bank's owner."""
        try:
            return Registry(self.home).find(self.folder)
        except BrainInjectError:
            raise SkippedError("registration") from None

    @cached_property
    def settings(self) -> Settings:
        """The settings in force."""
        try:
            return bank_settings(self.home, self.agent)
        except BrainInjectError:
            raise SkippedError("settings") from None

    @property
    def client(self) -> Client:
        """The way to a daemon that answers."""
        client = Client(self.home, Path(self.agent.root))
        if self.daemon_failure:
            raise SkippedError("daemon")
        return client

    @cached_property
    def daemon_failure(self) -> str | None:
        """Why the daemon cannot be started, if it cannot."""
        try:
            Client(self.home, Path(self.agent.root)).start()
        except (BrainInjectError, OSError) as error:
            return str(error)
        return None

    @property
    def examination(self) -> Examination:
        """What the daemon knows of the index."""
        if isinstance(self.examined, str):
            raise SkippedError("index")
        return self.examined

    @cached_property
    def examined(self) -> Examination | str:
        """The same, or else why the index cannot be opened."""
        try:
            tiers = self.settings.tiers
        except SkippedError:
            tiers = ()
        try:
            return self.client.call("doctor.examine", tiers, Examination)
        except BrainInjectError as error:
            return str(error)

    def file_that_sets(self, name: str) -> Path:
        """Give the file from which a setting that is not at its default comes."""
        file = self.agent.brain / "config.toml"
        chosen = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
        return file if name in chosen else self.home.settings


def some(names: list[str]) -> str:
    """Name the first few."""
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more
