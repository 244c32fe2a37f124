"""`replay`."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import Settings, bank_settings, overridden
from brain_inject.cli.index import bring_up_to_date
from brain_inject.cli.log import decision_json, print_candidates, print_turn
from brain_inject.cli.terminal import JsonFlag, bank_client, echo, print_json, this_agent, warn
from brain_inject.errors import UsageError
from brain_inject.harnesses.replay import records_in
from brain_inject.harnesses.transcripts.playback import Playback
from brain_inject.history.decisions import RecallDecision
from brain_inject.protocol import operations
from brain_inject.protocol.conversation import Rehearsal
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
        bool, typer.Option("--candidates", help="List each moment's candidates too.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show what would surface at each moment of a past conversation. It changes nothing.

    brain-inject replay --set eagerness=eager --set top_k=1
    """
    settings = overridden(bank_settings(Home.find(), this_agent()), overrides or ())
    turns = _turns(_decisions(transcript or _latest_transcript(), settings))
    if as_json:
        print_json(
            [
                decision_json(prompt) | {"moments": [decision_json(each) for each in later]}
                for prompt, *later in turns
            ]
        )
        return
    count = spoke = tokens = 0
    for turn in turns:
        for each in turn:
            print_turn(each, f"{each.turn if each.moment == 'prompt' else '':>4}")
            if candidates and each.candidates:
                print_candidates(each, " " * 6)
        count += 1
        spoke += any(each.outcome == "spoke" for each in turn)
        tokens += sum(each.tokens for each in turn)
    echo(f"\nRecall would speak in {spoke} of {counted(count, 'turn')}, adding {tokens:,} tokens.")


def _turns(decisions: Iterable[RecallDecision]) -> Iterator[list[RecallDecision]]:
    """Gather the moments of each turn. The first is that of its prompt."""
    return (list(turn) for _, turn in groupby(decisions, key=lambda each: each.turn))


def _decisions(transcript: Path, settings: Settings) -> Iterator[RecallDecision]:
    from brain_inject.recall.pipeline import listens_in_turn  # which is slow to import

    damaged: set[int] = set()
    records, client = records_in(transcript, damaged), bank_client()
    bring_up_to_date(client)
    playback = Playback(Path(this_agent().root), settings.replies)
    inside_turn = msgspec.structs.replace(settings, every=1)
    for moment, conversation in playback.moments(records):
        if moment != "prompt" and not listens_in_turn(settings):
            continue
        rehearsal = Rehearsal(conversation, settings if moment == "prompt" else inside_turn, moment)
        decision, added = client.call(operations.REHEARSE, rehearsal)
        playback.deliver(decision, added)
        if moment != "hold" or decision.shown:  # a command that passes shows once, after it has run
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
