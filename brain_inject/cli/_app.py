"""The commands, in the order and groups of `--help`."""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from brain_inject import __version__

# Each names a function, or a `Typer` of subcommands, in this package. The first group holds five.
_GROUPS = {
    "Start here": {
        "init": "_setup.init",
        "demo": "_demo.demo",
        "remember": "_remember.remember",
        "import": "_import.import_",
        "search": "_search.search",
    },
    "See what it does": {
        "doctor": "_doctor.doctor",
        "ui": "_ui.ui",
        "log": "_log.log",
        "why": "_log.why",
        "replay": "_replay.replay",
        "stats": "_stats.stats",
        "feedback": "_feedback.feedback",
    },
    "Word Walker": {
        "list": "_fragments.list_fragments",
        "show": "_fragments.show",
        "walk": "_fragments.walk",
        "forget": "_fragments.forget",
        "collection": "_collection.app",
    },
    "Learning": {
        "learn": "_learn.learn",
        "review": "_learn.review",
        "ask": "_brain.ask",
        "consult": "_brain.consult",
        "inspect": "_brain.inspect",
        "neurons": "_brain.neurons",
        "evolve": "_brain.evolve",
    },
    "Harnesses": {
        "install": "_install.install",
        "uninstall": "_install.uninstall",
        "mcp": "_mcp.mcp",
    },
    "Structured memory": {
        "store": "_store_sharing.app",
        "serve": "_store_sharing.serve",
    },
    "Look after it": {
        "status": "_index.status",
        "index": "_index.index",
        "daemon": "_daemon.app",
    },
    "Tend the bank": {
        "tidy": "_tending.tidy",
        "split": "_tending.split",
        "move": "_tending.move",
    },
}
_PLACES = {name: (group, place) for group in _GROUPS for name, place in _GROUPS[group].items()}


def make_app(wanted: str = "") -> typer.Typer:
    """Load only the wanted command, or all of them if it is none of ours."""
    app = typer.Typer(
        cls=_InOrder, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    app.callback()(_options)
    for name in [wanted] if wanted in _PLACES else _PLACES:
        group, place = _PLACES[name]
        module, _, attribute = place.rpartition(".")
        command = getattr(import_module(f"{__package__}.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=group)
        else:
            app.command(name, rich_help_panel=group)(command)
    return app


class _InOrder(TyperGroup):
    """Typer would list the commands that have subcommands last."""

    def list_commands(self, _context: Any) -> list[str]:
        return [name for name in _PLACES if name in self.commands]


def _show_version(*, wanted: bool) -> None:
    if wanted:
        typer.echo(f"brain-inject {__version__}")
        raise typer.Exit


def _options(
    *,
    version: Annotated[
        bool,
        typer.Option("--version", is_eager=True, callback=_show_version, help="Show the version."),
    ] = False,
) -> None:
    """Passive recall: an agent's own notes surface when the conversation comes near them."""
