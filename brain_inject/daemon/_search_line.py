"""The operation behind the command line's shortcut for `search`."""

from pathlib import Path

import typer

from brain_inject._search_line import SearchLine, read_line
from brain_inject.daemon._operations import search
from brain_inject.daemon._service import Service
from brain_inject.errors import UsageError

_app = typer.Typer(add_completion=False)
_app.command(add_help_option=False)(read_line)  # help would be printed here, not to the caller
_COMMAND = typer.main.get_command(_app)


def run(service: Service, project: Path, request: bytes) -> bytes:
    """Take a style and the arguments, and give stdout and stderr, each joined by NULs."""
    style, *arguments = request.decode(errors="surrogateescape").split("\0")
    try:
        with _COMMAND.make_context("search", arguments) as context:
            line: SearchLine = _COMMAND.invoke(context)
    except typer.TyperException as error:
        raise UsageError(str(error)) from None
    hits = search(service, project, line.query)
    streams = line.printed(hits, service.bank(project).agent, styled=style == "styled")
    return "\0".join(streams).encode(errors="backslashreplace")


OPERATIONS = {"run": run}
