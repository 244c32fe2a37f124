"""`import`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from brain_inject.bank.agent import SESSIONS, Agent
from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import bank_settings
from brain_inject.cli.index import bring_up_to_date
from brain_inject.cli.terminal import bank_client, echo, progress_bar, this_agent, warn
from brain_inject.errors import UsageError
from brain_inject.harnesses.instructions import Instructions
from brain_inject.system.home import Home
from brain_inject.text.printing import counted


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
    bring_up_to_date(bank_client())


def _import_notes(agent: Agent, home: Home, source: Path | None) -> None:
    from brain_inject.harnesses.claude_code.past import auto_memory
    from brain_inject.importing.notes import AUTO_MEMORY, import_notes

    name = "" if source else AUTO_MEMORY
    if not (source := source or auto_memory(agent, Registry(home))):
        raise UsageError(
            "Claude Code has no auto-memory for this project; name a file or a folder to import"
        )
    report = import_notes(agent, source, Instructions(agent), name)
    counts = Counter[str](report.outcomes.values()) + Counter(removed=report.removed)
    summary = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(counts.items()))
    echo(f"Imported into {report.folder}: {summary or 'nothing'}.")
    if counts["new"] and report.folder.is_relative_to(agent.paths.private):
        echo("They are private. `brain-inject move NOTE --team` shares one.")
    if report.removed:
        echo("`brain-inject list --forgotten` shows the removed fragments.")
    for path, outcome in report.outcomes.items():
        if outcome == "kept":
            warn(f"warning: {path} has changed in the source, but your edit or deletion stands")
    for file in report.redacted:
        warn(f"warning: {file} holds a secret or private text, which its copy leaves out")
    for problem in report.problems:
        warn(f"warning: {problem}")


def _import_sessions(agent: Agent, home: Home) -> None:
    from brain_inject.harnesses.claude_code.past import find_transcripts, read_turns
    from brain_inject.importing.sessions import copy_conversations, enable_sessions_tier

    registry = Registry(home)
    tiers = bank_settings(home, agent).tiers
    enable_sessions_tier(agent, registry)
    transcripts = find_transcripts(agent, registry)
    with progress_bar() as bar:
        new = copy_conversations(agent, bar.track(transcripts, description="Reading"), read_turns)
    echo(f"Read {counted(len(transcripts), 'conversation')}: {counted(new, 'new exchange')}.")
    echo("Later ones are added as they end.")
    echo(f'  Search them    brain-inject search "..." --tier {SESSIONS}')
    if SESSIONS not in tiers:
        echo(f'  Recall them    tiers = ["brain", "{SESSIONS}"] in .brain/config.toml')
    echo(f"  Stop this      brain-inject collection remove {SESSIONS}")
