"""What the command server does once, so that no forked command has to."""

import gc
import importlib
import pkgutil

from typer.main import get_command

from brain_inject import cli
from brain_inject.cli.app import make_app
from brain_inject.text.secrets import redact

SLOW_MODULES = [
    *(f"brain_inject.cli.{module.name}" for module in pkgutil.iter_modules(cli.__path__)),
    "brain_inject.daemon.server",
    "brain_inject.daemon.store.host",
    "brain_inject.doctor.checks",
    "brain_inject.harnesses.claude_code.past",
    "brain_inject.importing.notes",
    "brain_inject.store.client.connection",
    "brain_inject.tending.plans",
    "fastembed",
    "rich.progress",
    "typer.rich_utils",
]

for name in SLOW_MODULES:
    importlib.import_module(name)
get_command(make_app()).commands["list"].make_context("list", [])  # typer loads more as it parses
redact("The first use compiles the rules.")
gc.freeze()
