"""The facts that the checks share."""

import tomllib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import Settings, bank_settings
from brain_inject.errors import BrainInjectError
from brain_inject.protocol import operations
from brain_inject.protocol.client import Client
from brain_inject.protocol.status import IndexReport
from brain_inject.system.home import Home


class SkippedError(Exception):
    """Skips a check because another, which the message names, has found a problem."""


class CheckContext:
    """Facts about one folder's bank. Each is fetched once, or raises `SkippedError`."""

    def __init__(self, home: Home, folder: Path, warn: Callable[[str], object]) -> None:
        self.home, self.folder = home, folder
        self.warn = warn
        """Prints a warning to the user."""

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
        """A client of the daemon, which has been started."""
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
    def index_report(self) -> IndexReport:
        """What the daemon knows of the index."""
        if isinstance(self.index_report_or_error, str):
            raise SkippedError("index")
        return self.index_report_or_error

    @cached_property
    def index_report_or_error(self) -> IndexReport | str:
        """The index report, or the reason why the index cannot be opened."""
        try:
            tiers = self.settings.tiers
        except SkippedError:
            tiers = ()
        try:
            return self.client.call(operations.EXAMINE_INDEX, tiers)
        except BrainInjectError as error:
            return str(error)

    @property
    def tiers_exist(self) -> bool:
        """Whether the bank has every tier that the settings name."""
        return set(self.settings.tiers) <= self.index_report.tiers.keys()

    def file_that_sets(self, name: str) -> Path:
        """Return the file that sets a setting: the bank's if it does, or else the user's."""
        file = self.agent.settings_file
        values = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
        return file if name in values else self.home.settings
