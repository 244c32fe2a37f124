"""`remember`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from brain_inject.bank.audience import audience_meant
from brain_inject.bank.remember import MAX_TEXT_BYTES
from brain_inject.bank.remember import remember as save_fragment
from brain_inject.cli.fragments import resolve_name
from brain_inject.cli.terminal import Everywhere, Private, bank_client, echo, this_agent, warn
from brain_inject.cli.trigger_options import Commands, Errors, Paths, When
from brain_inject.protocol.remembering import index_and_advise


def remember(
    text: Annotated[str, typer.Argument(help="The note, in Markdown. `-` reads it from stdin.")],
    bucket: Annotated[str, typer.Option(help="The subfolder to put it in.")] = "",
    tags: Annotated[list[str] | None, typer.Option("--tag", help="A tag; may be repeated.")] = None,
    *,
    kind: Annotated[str, typer.Option(help="rule, pitfall, decision, reference or status.")] = "",
    when: When = None,
    commands: Commands = None,
    paths: Paths = None,
    errors: Errors = None,
    always: Annotated[
        bool, typer.Option("--always", help="Give it at the start of every context.")
    ] = False,
    hold: Annotated[
        bool, typer.Option("--hold", help="Stop its commands once, with the note as the reason.")
    ] = False,
    replaces: Annotated[
        str, typer.Option(metavar="PATH", help="Forget this fragment, recoverably.")
    ] = "",
    not_secret: Annotated[
        bool, typer.Option("--not-secret", help="Keep what was wrongly taken for a credential.")
    ] = False,
    private: Private = False,
    everywhere: Everywhere = False,
) -> None:
    """Write a fragment. It is the team's, in git, unless you say otherwise.

    brain-inject remember "Staging resets every Monday at 03:00." --bucket ops

    brain-inject remember "Use pnpm, never npm." --kind rule --command "npm install"
    """
    agent = this_agent()
    if text == "-":
        text = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1).decode(errors="surrogateescape")
    from_here = [_from_root(each, Path(agent.root)) for each in paths or ()]
    lists = {"when": when, "commands": commands, "paths": from_here, "errors": errors}
    file = save_fragment(
        agent,
        text,
        bucket,
        tags or (),
        triggers={"kind": kind, **lists, "always": always, "hold": hold},
        replaces=replaces and resolve_name(replaces),
        audience=audience_meant(private=private, everywhere=everywhere),
        not_secret=not_secret,
    )
    echo(f"Remembered {file}")
    if replaces:
        echo(f"Forgot {replaces}; `brain-inject list --forgotten` shows it.")
    for line in index_and_advise(agent, bank_client(), file, text, not_secret=not_secret):
        warn(f"warning: {line}")


def _from_root(pattern: str, root: Path) -> str:
    """Read a pattern that begins with `./`, or is `.`, from the current subfolder."""
    here = Path.cwd().relative_to(root) if Path.cwd().is_relative_to(root) else Path()
    if here.parts and (pattern == "." or pattern.startswith("./")):
        return f"{here}/{pattern[2:] or '**'}"
    return pattern
