"""Find a conversation's failed commands and what worked instead. No model is needed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from brain_inject.harnesses.conversations import WorkedTurn
from brain_inject.harnesses.transcripts.records import without_middle
from brain_inject.protocol.conversation import AgentCall
from brain_inject.text.secrets import redact, redact_command
from brain_inject.text.shell import commands_in, only_reads

_MAX_LINES, _LINE_CHARS, _COMMAND_CHARS = 3, 160, 240
_MAX_TRIES = 4
"""How many commands after a failure may still be an answer to it."""
_MIN_CAUSE_WORDS = 2
_TROUBLE = re.compile(
    r"error|ERR_|fail|fatal|exception|panic|denied|refus|unknown|unrecogni|unexpected|invalid"
    r"|illegal|cannot|can't|could ?n[o']t|unable|not found|no such|missing|required|blocked"
    r"|(?-i:\bE[A-Z]{4})",
    re.IGNORECASE,
)
_SAYS_NOTHING = re.compile(r"(?:Error: )?Exit code\b|[✓✔√?]|(?:--- )?PASS|ok\s|=== RUN|\$ |0 fail")
_SUMS_UP = re.compile(
    r"(?:task|command|script \S+|run|tests?|build) (?:failed|exited|finished with error)"
    r"(?: with (?:exit )?(?:code|status) \d+|: command .{0,200})?\W*$"
    r"|\*\*\* \[.{0,200}\] Error \d+$",
    re.IGNORECASE,
)
"""A runner's last line, which is the same whatever went wrong."""
_NEVER_RAN = re.compile(
    r"\A<tool_use_error>(?:Sibling|Cancelled)|It was held once, so that you see"
)
_PARTICULARS = re.compile(r"\S*/\S*|\b(?=[0-9a-f]*\d)[0-9a-f]{7,}\b|\b\d[\d.]*(?:m?s\b)?")
"""Paths, hashes and numbers, which differ each time that one fault is met."""


@dataclass(frozen=True, slots=True)
class FailedCommand:
    """A command that failed, free of secrets."""

    command: str
    error_lines: tuple[str, ...]
    then_worked: tuple[str, ...]
    """The commands that got past it, unless it took an edit to do so."""

    @property
    def causes(self) -> dict[str, str]:
        """Its telling lines, each under a name that is the same wherever that fault is met."""
        lines = (t for t in self.error_lines if _TROUBLE.search(t) and not _SUMS_UP.search(t))
        named = ((_PARTICULARS.sub("#", line).casefold(), line) for line in lines)
        return {n: line for n, line in named if len(re.findall(r"\w+", n)) >= _MIN_CAUSE_WORDS}


@dataclass(frozen=True, slots=True)
class RecurringFailure:
    """A fault that several conversations have met."""

    line: str
    command: str
    conversations: int

    def __str__(self) -> str:
        return f"{self.conversations} conversations met: {self.line}"


class FailureCounts:
    """Which conversations have met each fault."""

    def __init__(self, met_in: dict[str, list[str]] | None = None) -> None:
        self.met_in: dict[str, list[str]] = defaultdict(list, met_in or {})
        """The ids of the conversations, by the fault's name."""
        self._added: list[FailedCommand] = []

    def add(self, conversation: str, failures: Iterable[FailedCommand]) -> None:
        """Count a conversation's failures. Counting it again changes nothing."""
        for failure in failures:
            self._added.append(failure)
            for name in failure.causes:
                if conversation not in self.met_in[name]:
                    self.met_in[name].append(conversation)

    def commonest_cause(self, failure: FailedCommand) -> tuple[str, int]:
        """Name the cause of a failure that most conversations have met, and count them."""
        counts = ((name, len(self.met_in[name])) for name in failure.causes)
        return max(counts, key=lambda pair: pair[1], default=("", 1))

    def recurring(self, at_least: int) -> list[RecurringFailure]:
        """Give the added faults that so many conversations have met, the commonest first."""
        found = {}
        for failure in self._added:
            name, count = self.commonest_cause(failure)
            if count >= at_least:
                found[name] = RecurringFailure(failure.causes[name], failure.command, count)
        return sorted(found.values(), key=lambda each: -each.conversations)


def failures_in(turn: WorkedTurn) -> Iterator[FailedCommand]:
    """Give a turn's failed commands. A search that finds nothing is no failure."""
    calls = turn.calls
    for at, call in enumerate(calls):
        if call.kind == "command" and call.failed and not _NEVER_RAN.search(call.output):
            lines = error_lines(call)
            if lines:
                worked = _what_worked(call, calls[at + 1 :])
                yield FailedCommand(
                    shown_command(call.subject), lines, tuple(map(shown_command, worked))
                )


def shown_command(line: str) -> str:
    """Give a shell line as a model is shown it: without secrets, and without a long middle."""
    return without_middle(redact_command(line), _COMMAND_CHARS)


def error_pieces(call: AgentCall) -> list[str]:
    """Give the longest part of each telling line that will be the same when the fault recurs."""
    failure = FailedCommand(call.subject, error_lines(call), ())
    lines = failure.causes.values() or failure.error_lines
    return [max(_PARTICULARS.split(line), key=len).strip(" :,.([") for line in lines]


def error_lines(call: AgentCall) -> tuple[str, ...]:
    """Pick the first lines that tell of trouble, or else the last ones."""
    lines = dict.fromkeys(" ".join(line.split()) for line in redact(call.output).splitlines())
    telling = [line[:_LINE_CHARS] for line in lines if line and not _SAYS_NOTHING.match(line)]
    trouble = [line for line in telling if _TROUBLE.search(line)][:_MAX_LINES]
    if only_reads(call.subject):
        return tuple(line for line in trouble if "No such file" not in line)
    return tuple(trouble or telling[-_MAX_LINES:])


def _what_worked(failed: AgentCall, later: Sequence[AgentCall]) -> list[str]:
    """Give the commands that worked, up to the one that is like the failed one, or else the next.

    After an edit, a command that works shows only that the code was mended.
    """
    worked: list[str] = []
    for call in later:
        if call.kind == "edit" or len(worked) == _MAX_TRIES:
            break
        if call.kind != "command" or call.failed:
            continue
        if _programs(call.subject) & _programs(failed.subject):
            return [*worked, call.subject] if worked or call.subject != failed.subject else []
        if not only_reads(call.subject):
            worked.append(call.subject)
    return worked[:1]


def _programs(line: str) -> set[tuple[str, ...]]:
    """Give each program of a line with its first argument, leaving out those that only read."""
    commands = list(commands_in(line))
    working = {each[:2] for each in commands if not only_reads(each[0])}
    return working or {each[:1] for each in commands[-1:]}
