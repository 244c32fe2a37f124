"""Write docs/commands.md and docs/settings.md from the code. A test notices when they drift."""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import typer

from brain_inject.bank.settings import Settings, UserSettings
from brain_inject.cli.app import make_app

DOCS = Path(__file__).parents[1] / "docs"
_NOTE = "<!-- Written by scripts/reference.py; edit the code, and run that. -->"
_SETTINGS = """\
# Settings

{note}

Settings are TOML. Your own file is `~/.config/brain-inject/config.toml` (on macOS, in
`~/Library/Application Support/brain-inject`), and a bank's `.brain/config.toml` overrides it.
A change counts from the next prompt. A misspelt name or a wrong value is reported, not ignored.

## For you or for one bank

{bank}

## Only in your own file

A repository's file must not be able to send a conversation elsewhere or to spend your money.

{user}

## Environment variables

| Variable | Meaning |
|---|---|
| `BRAIN_INJECT_OFF` | `1` turns the hook off. |
| `BRAIN_INJECT_DEADLINE` | The seconds that the hook and `Bank.recall` wait; 1.5 unless set. |
| `BRAIN_INJECT_HOME` | One folder for your settings, the registry, indexes, logs and the socket. |
| `BRAIN_INJECT_MODELS` | Where the embedding model is kept. `BRAIN_INJECT_HOME` does not move it. |
| `BRAIN_INJECT_URL`, `BRAIN_INJECT_TOKEN` | A store [on another machine](store-sharing.md). |
"""


def pages() -> dict[Path, str]:
    """Give each page's text."""
    commands = _subcommands(typer.main.get_command(make_app(show_all=True)), "")
    return {
        DOCS / "commands.md": "\n".join(["# Commands", "", _NOTE, *commands, ""]),
        DOCS / "settings.md": _SETTINGS.format(
            note=_NOTE, bank=_table(Settings), user=_table(UserSettings)
        ),
    }


def _subcommands(group: Any, prefix: str) -> Iterator[str]:
    for name in group.list_commands(None):
        command = group.commands[name]
        if command.hidden:
            continue
        yield from ["", f"{'###' if prefix else '##'} {prefix}{name}", ""]
        words = inspect.cleandoc(command.help).replace("\b\n", "").replace("\\[", "[")
        yield re.sub(r"(?m)^(?=brain-inject )", "    ", words)
        if visible := [each for each in command.params if not each.hidden]:
            yield ""
            yield from map(_parameter, visible)
        if hasattr(command, "commands"):
            yield from _subcommands(command, f"{prefix}{name} ")


def _parameter(parameter: Any) -> str:
    is_option = parameter.param_type_name == "option"
    names = [*parameter.opts, *parameter.secondary_opts] if is_option else [parameter.name.upper()]
    default = parameter.default
    plain = type(default) in (int, float, str) and default not in ("", ".")
    words = f"{parameter.help or ''} {f'Default: `{default}`.' if plain else ''}".strip()
    return f"- `{'`, `'.join(names)}`{': ' if words else ''}{words}".replace("\\[", "[")


def _table(kind: type[Settings]) -> str:
    """A setting's meaning is the docstring under it."""
    (definition,) = ast.parse(inspect.getsource(kind)).body
    rows = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for field, meaning in pairwise(definition.body):
        if isinstance(field, ast.AnnAssign):
            default = getattr(kind(), field.target.id)
            shown = "" if default is None else f"`{json.dumps(default)}`"
            words = " ".join(meaning.value.value.split())
            rows.append(f"| `{field.target.id}` | {shown} | {words} |")
    return "\n".join(rows)


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
