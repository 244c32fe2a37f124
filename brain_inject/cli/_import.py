"""`import`, and what `init` says of it."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from brain_inject._agent import SESSIONS, Agent, Registry
from brain_inject._home import Home
from brain_inject._settings import bank_settings
from brain_inject.cli._index import bring_up_to_date
from brain_inject.cli._terminal import counted, say, this_agent, this_bank, warn
from brain_inject.errors import UsageError

_USUAL_NOTES = ("NOTES.md", "DECISIONS.md", "LESSONS.md", "LEARNINGS.md", "notes", "docs/adr")


def import_(
    source: Annotated[
        Path | None,
        typer.Argument(help="A Markdown file or a folder.", show_default="the auto-memory"),
    ] = None,
    *,
    sessions: Annotated[
        bool,
        typer.Option("--sessions", help="Make past conversations searchable, from now on too."),
    ] = False,
) -> None:
    """Bring in notes that you have already. Importing again updates them.

    brain-inject import

    brain-inject import NOTES.md

    brain-inject import --sessions
    """
    agent, home = this_agent(), Home.find()
    if sessions and source:
        raise UsageError("--sessions takes no file or folder; import those in a run of their own")
    if sessions:
        _import_sessions(agent, home)
    else:
        _import_notes(agent, home, source)
    bring_up_to_date(this_bank())


def say_what_there_is(agent: Agent, home: Home) -> None:
    """Name what could be imported, each with its command."""
    from brain_inject.harnesses._claude_past import auto_memory, recordings
    from brain_inject.harnesses._instructions import Instructions
    from brain_inject.learning.importing import notes_in

    registry, loaded, root = Registry(home), Instructions(agent), Path(agent.root)
    found = {}
    try:
        if (memory := auto_memory(agent, registry)) and (notes := notes_in(memory, loaded)):
            found[f"{counted(len(notes), 'note')} in auto-memory"] = ""
    except (UsageError, OSError) as error:
        warn(str(error))
    if not agent.keeps_sessions and (past := recordings(agent, registry)):
        found[counted(len(past), "past conversation")] = " --sessions"
    for name in _USUAL_NOTES:
        if (root / name).exists() and root / name not in loaded:
            found[name] = f" {shlex.quote(name)}"
    if found:
        say("\nFound, and ready to bring in:")
    for what, arguments in found.items():
        say(f"  {what:26} brain-inject import{arguments}")


def _import_notes(agent: Agent, home: Home, source: Path | None) -> None:
    from brain_inject.harnesses._claude_past import auto_memory
    from brain_inject.harnesses._instructions import Instructions
    from brain_inject.learning.importing import AUTO_MEMORY, import_notes

    name = "" if source else AUTO_MEMORY
    if not (source := source or auto_memory(agent, Registry(home))):
        raise UsageError(
            "Claude Code has no auto-memory for this project; name a file or a folder to import"
        )
    report = import_notes(agent, source, Instructions(agent), name)
    counts = Counter[str](report.outcomes.values()) + Counter(removed=report.removed)
    summary = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(counts.items()))
    say(f"Imported into {report.folder}: {summary or 'nothing'}.")
    if counts["new"] and (ignore := report.folder / ".gitignore").exists():
        say(f"Git leaves these out until you delete {ignore}.")
    if report.removed:
        say("`brain-inject list --forgotten` shows the removed fragments.")
    for path, outcome in report.outcomes.items():
        if outcome == "kept":
            warn(f"warning: {path} has changed in the source, but your edit or deletion stands")
    for file in report.redacted:
        warn(f"warning: {file} holds a secret or private text, which its copy leaves out")
    for problem in report.problems:
        warn(f"warning: {problem}")


def _import_sessions(agent: Agent, home: Home) -> None:
    from rich.console import Console
    from rich.progress import track

    from brain_inject.harnesses._claude_past import recordings, turns_of
    from brain_inject.learning.sessions import copy_conversations, turn_on

    registry, console = Registry(home), Console(stderr=True)
    tiers = bank_settings(home, agent).tiers
    turn_on(agent, registry)
    found = recordings(agent, registry)
    shown = track(
        found, "Reading", console=console, transient=True, disable=not console.is_terminal
    )
    new = copy_conversations(agent, shown, turns_of)
    say(f"Read {counted(len(found), 'conversation')}: {counted(new, 'new exchange')}.")
    say("Later ones are added as they end.")
    say(f'  Search them    brain-inject search "..." --tier {SESSIONS}')
    if SESSIONS not in tiers:
        say(f'  Recall them    tiers = ["brain", "{SESSIONS}"] in .brain/config.toml')
    say(f"  Stop this      brain-inject collection remove {SESSIONS}")
