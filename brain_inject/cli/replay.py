"""`replay`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import Settings, bank_settings, overridden
from brain_inject.cli.index import bring_up_to_date
from brain_inject.cli.log import decision_json, print_candidates, print_turn
from brain_inject.cli.terminal import JsonFlag, bank_client, echo, print_json, this_agent, warn
from brain_inject.errors import UsageError
from brain_inject.harnesses.replay import prompts_in, records_in
from brain_inject.history.decisions import RecallDecision
from brain_inject.protocol import operations
from brain_inject.protocol.conversation import InContext, Rehearsal
from brain_inject.system.home import Home
from brain_inject.text.printing import counted


def replay(
    transcript: Annotated[
        Path | None,
        typer.Argument(
            help="A harness's transcript, or chat messages in JSON.",
            show_default="this project's last in Claude Code",
        ),
    ] = None,
    *,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Try a setting; may be repeated."),
    ] = None,
    candidates: Annotated[
        bool, typer.Option("--candidates", help="List each turn's candidates too.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show what would surface at each turn of a past conversation. It changes nothing.

    brain-inject replay --set eagerness=eager --set top_k=1
    """
    settings = overridden(bank_settings(Home.find(), this_agent()), overrides or ())
    decisions = _decisions(transcript or _latest_transcript(), settings)
    if as_json:
        print_json([decision_json(each) for each in decisions])
        return
    turns = spoke = tokens = 0
    for each in decisions:
        print_turn(each, f"{each.turn:>4}")
        if candidates and each.candidates:
            print_candidates(each, " " * 6)
        turns, spoke, tokens = turns + 1, spoke + (each.outcome == "spoke"), tokens + each.tokens
    echo(f"\nRecall would speak in {spoke} of {counted(turns, 'turn')}, adding {tokens:,} tokens.")


def _decisions(transcript: Path, settings: Settings) -> Iterator[RecallDecision]:

    damaged: set[int] = set()
    records, client = records_in(transcript, damaged), bank_client()
    bring_up_to_date(client)
    in_context: InContext = {}
    for conversation in prompts_in(records, settings.replies, in_context):
        decision, added = client.call(operations.REHEARSE, Rehearsal(conversation, settings))
        in_context |= added
        yield decision
    if damaged:
        lines = counted(len(damaged), "line")
        warn(f"warning: passed over {lines} of broken JSON, the first at line {min(damaged)}")


def _latest_transcript() -> Path:
    from brain_inject.harnesses.claude_code.past import find_transcripts

    files = [each.file for each in find_transcripts(this_agent(), Registry(Home.find()))]
    if not files:
        raise UsageError("Claude Code has kept no conversation of this project; name a transcript")
    latest = max(files, key=lambda file: file.stat().st_mtime)
    warn(f"Replaying {latest}")
    return latest
