"""Read what the agent did out of the recall log, and find the triggers that fit it."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise, takewhile
from pathlib import PurePosixPath

from brain_inject.harnesses.conversations import WorkedTurn
from brain_inject.history.decisions import CALL_FAILED, CALL_VERBS, RecallDecision
from brain_inject.learning._model_triggers import checked_triggers
from brain_inject.learning.failures import error_pieces
from brain_inject.learning.trigger_history import SessionTurn
from brain_inject.protocol.conversation import AgentCall
from brain_inject.text.shell import commands_in, only_reads
from brain_inject.walker.triggers import TriggerTable
from fragments_indexer import TRIGGER_LISTS, FileTriggers, read_triggers

_KINDS = {verb: kind for kind, verb in CALL_VERBS.items()}
_COMPARED_CHARS, _PHRASE_CHARS, _MAX_OFFERED = 100, 120, 3
_SUBCOMMAND = re.compile(r"[a-z][a-z:-]*")
_COMMAND_GROUPS = ("run", "pr", "compose")
"""Subcommands that say little without their own: `npm run`, `gh pr`, `docker compose`."""
_GLOB_SYNTAX = re.compile(r"[][{},*\\]|^[!#]")


def calls_of(moment: RecallDecision) -> list[AgentCall]:
    """Rebuild a moment's calls. The log has a short line for each, and its output as a cue."""
    of_commands, other_errors = {}, []
    for before, cue in pairwise([None, *moment.cues]):
        if cue and cue.source in ("output", "error"):
            if before and before.source == "command":
                of_commands[_start_of(before.text)] = cue.text
            elif cue.source == "error":
                other_errors.append(cue.text)
    calls = []
    for line in moment.calls:
        verb, _, subject = line.removesuffix(CALL_FAILED).partition(" ")
        failed, output = line.endswith(CALL_FAILED), of_commands.get(_start_of(subject), "")
        if verb != "run" and failed and other_errors:
            output = other_errors.pop(0)
        calls.append(AgentCall(_KINDS.get(verb, "other"), subject, output, failed))
    return calls


def by_turn(moments: Iterable[RecallDecision]) -> list[list[RecallDecision]]:
    """Group moments, the oldest first: each prompt with what followed it in its conversation."""
    turns: list[list[RecallDecision]] = []
    open_turns: dict[str, list[RecallDecision]] = {}
    for each in moments:
        if each.moment == "prompt" or each.session not in open_turns:
            turns.append([])
            open_turns[each.session] = turns[-1]
        open_turns[each.session].append(each)
    return turns


def logged_turns(moments: Iterable[RecallDecision]) -> Iterator[SessionTurn]:
    """Give the log's turns as a transcript would, the latest first."""
    for turn in reversed(by_turn(each for each in moments if each.moment != "start")):
        first, calls = turn[0], [call for each in turn for call in calls_of(each)]
        calls += [AgentCall("task", each.prompt) for each in turn if each.moment == "task"]
        date = first.time.astimezone().date()
        worked = WorkedTurn(str(first.id), first.turn, date, first.prompt, "", tuple(calls))
        yield SessionTurn(first.session, first.session, worked)


def what_fired(moment: RecallDecision, trigger: str) -> str:
    """Give the command, the path or the line of output on which a logged trigger fired."""
    key, _, value = trigger.replace("hold: ", "commands: ", 1).partition(": ")
    triggers, _ = read_triggers({key: [value]})
    table = TriggerTable([FileTriggers("", "", range(0), triggers, {})])
    for call in calls_of(moment):
        look_up = table.for_command if call.kind == "command" else table.for_path
        lines = filter(table.for_error, call.output.splitlines())
        if found := call.subject if look_up(call.subject) else next(lines, ""):
            return found
    return ""


def offered_triggers(moment: RecallDecision) -> list[tuple[str, str]]:
    """Give the keys and values of triggers that would fire at a moment, the most telling first."""
    calls = calls_of(moment)
    said = [each.subject for each in calls if each.kind == "task"] if calls else [moment.prompt]
    found = {
        "errors": [piece for each in calls if each.failed for piece in error_pieces(each)],
        "commands": [c for each in calls if each.kind == "command" for c in _starts(each.subject)],
        "paths": [
            p for each in calls if each.kind in ("read", "edit") for p in _globs(each.subject)
        ],
        "when": [_phrase(text) for text in said],
    }
    telling = checked_triggers({k: [v for v in found[k] if "[redacted]" not in v] for k in found})
    keys = reversed(TRIGGER_LISTS)
    return [(key, value) for key in keys for value in getattr(telling, key)[:_MAX_OFFERED]]


def _start_of(command: str) -> str:
    return " ".join(command.split())[:_COMPARED_CHARS]


def _starts(line: str) -> Iterator[str]:
    """Give each program of a line with its subcommand, without wrappers such as `sudo`."""
    for command, following in pairwise([*commands_in(line), ()]):
        is_wrapper = 1 <= len(following) < len(command) and command[-1] == following[-1]
        program, *arguments = command
        if not (is_wrapper or "=" in program or only_reads(program)):
            words = list(takewhile(_SUBCOMMAND.fullmatch, arguments[:2]))
            is_group = words and words[0] in _COMMAND_GROUPS
            yield " ".join([program, *(words if is_group else words[:1])])


def _globs(path: str) -> list[str]:
    """Give a pattern for a file of the project, and one for its folder."""
    if path.startswith(("/", "../")):
        return []
    file = PurePosixPath(_GLOB_SYNTAX.sub("?", path))
    return [str(file), *([f"{file.parent}/**"] if file.parent.name else [])]


def _phrase(prompt: str) -> str:
    if len(prompt) <= _PHRASE_CHARS:
        return prompt
    return prompt[:_PHRASE_CHARS].rsplit(" ", 1)[0]
