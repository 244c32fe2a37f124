"""The table of commands, in the order and under the headings of `--help`."""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from brain_inject import __version__
from brain_inject.cli.dashed_text import with_texts_last

# Each command names a function, or a `Typer` of subcommands, as MODULE.NAME in this package.
_EVERYDAY = {
    "Set up a project": {
        "init": "init.init",
        "demo": "demo.demo",
        "import": "importing.import_",
        "install": "install.install",
    },
    "Write and find notes": {
        "remember": "remember.remember",
        "learn": "learn.learn",
        "search": "search.search",
        "list": "fragments.list_fragments",
        "show": "fragments.show",
        "forget": "fragments.forget",
    },
    "See and correct what is recalled": {
        "why": "log.why",
        "feedback": "feedback.feedback",
        "ui": "ui.ui",
        "doctor": "doctor.doctor",
    },
}
"""What `--help` shows. Keep it to 15 commands at most."""

_OCCASIONAL = {
    "Study recall over time": {
        "log": "log.log",
        "stats": "stats.stats",
        "replay": "replay.replay",
    },
    "Organise notes": {
        "walk": "fragments.walk",
        "collection": "collection.app",
        "triggers": "triggers.app",
        "tidy": "tending.tidy",
        "split": "tending.split",
        "move": "tending.move",
    },
    "Question and steer learning": {
        "review": "review.app",
        "ask": "ask.ask",
        "consult": "ask.consult",
        "inspect": "ask.inspect",
        "neurons": "neurons.app",
        "evolve": "neurons.evolve",
    },
    "Keep structured memory": {
        "store": "store_sharing.app",
        "serve": "store_sharing.serve",
    },
    "Look after the installation": {
        "status": "index.status",
        "index": "index.index",
        "daemon": "daemon.app",
        "mcp": "mcp.mcp",
        "uninstall": "install.uninstall",
        "erase": "erase.erase",
    },
}
"""What only `--help-all` shows."""

_COMMANDS = {
    name: (heading, location)
    for heading, commands in (_EVERYDAY | _OCCASIONAL).items()
    for name, location in commands.items()
}


def make_app(only: str = "", *, show_all: bool = False) -> typer.Typer:
    """Build the command line. If `only` names a command, only that one is loaded."""
    more = sum(map(len, _OCCASIONAL.values()))
    app = typer.Typer(
        cls=_OrderedGroup,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        epilog=None if show_all else f"`brain-inject --help-all` lists {more} more commands.",
    )
    app.callback()(_options)
    for name in [only] if only in _COMMANDS else _COMMANDS:
        heading, location = _COMMANDS[name]
        module, _, attribute = location.rpartition(".")
        command = getattr(import_module(f"{__package__}.{module}"), attribute)
        hidden = heading in _OCCASIONAL and not show_all
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=heading, hidden=hidden)
        else:
            app.command(name, rich_help_panel=heading, hidden=hidden)(command)
    return app


class _OrderedGroup(TyperGroup):
    """Takes a text that starts with a dash, and lists the commands in the table's order."""

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        return super().parse_args(context, with_texts_last(self, arguments))

    def list_commands(self, _context: Any) -> list[str]:
        # Typer would put those with subcommands last.
        return [name for name in _COMMANDS if name in self.commands]


def _show_version(*, requested: bool) -> None:
    if requested:
        typer.echo(f"brain-inject {__version__}")
        raise typer.Exit


def _show_all_commands(*, requested: bool) -> None:
    if requested:
        make_app(show_all=True)(["--help"], prog_name="brain-inject")


def _options(
    *,
    version: Annotated[
        bool,
        typer.Option("--version", is_eager=True, callback=_show_version, help="Show the version."),
    ] = False,
    help_all: Annotated[
        bool,
        typer.Option(
            "--help-all", is_eager=True, callback=_show_all_commands, help="List every command."
        ),
    ] = False,
) -> None:
    """Passive recall: an agent's own notes surface when the conversation comes near them."""
