"""The commands, in the order and groups of `--help`."""

from collections.abc import Callable
from typing import Annotated

import typer

from brain_inject import __version__
from brain_inject.cli import (
    _collection,
    _daemon,
    _demo,
    _fragments,
    _index,
    _install,
    _mcp,
    _remember,
    _search,
    _setup,
    _store_sharing,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_GROUPS: dict[str, list[Callable[..., None]]] = {
    "Start here": [_setup.init, _install.install, _demo.demo, _remember.remember, _search.search],
    "Word Walker": [_fragments.show, _fragments.walk, _fragments.forget, _mcp.mcp],
    "Look after it": [_index.status, _index.index, _install.uninstall],
}
for _group, _commands in _GROUPS.items():
    for _command in _commands:
        app.command(rich_help_panel=_group)(_command)
app.command("list", rich_help_panel="Word Walker")(_fragments.list_fragments)
app.add_typer(_collection.app, name="collection", rich_help_panel="Word Walker")
app.add_typer(_store_sharing.app, name="store", rich_help_panel="Structured memory")
app.command(rich_help_panel="Structured memory")(_store_sharing.serve)
app.add_typer(_daemon.app, name="daemon", rich_help_panel="Look after it")


def _show_version(*, wanted: bool) -> None:
    if wanted:
        typer.echo(f"brain-inject {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    *,
    version: Annotated[
        bool,
        typer.Option("--version", is_eager=True, callback=_show_version, help="Show the version."),
    ] = False,
) -> None:
    """Passive recall: an agent's own notes surface when the conversation comes near them."""
