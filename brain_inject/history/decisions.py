"""What recall decided at a moment, and why. Importing this loads no heavy library."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

from brain_inject.bank.audience import Audience

Outcome = Literal["spoke", "silent", "cadence", "late"]
Moment = Literal["prompt", "tools", "hold", "task", "start"]
"""When recall ran: at a prompt, after a batch of tool calls, before a command that it may hold, for
a subagent's task, or at the start of a context."""

CueSource = Literal["talk", "command", "path", "task", "output", "error"]
"""What a cue was cut from: the conversation, or a part of a tool call."""

CallKind = Literal["command", "read", "edit", "task", "other"]
CALL_VERBS: dict[CallKind, str] = {
    "command": "run",
    "read": "read",
    "edit": "edit",
    "task": "delegate",
    "other": "call",
}
CALL_FAILED = " (failed)"
"""A logged call is its verb, its subject and, if it failed, this."""


@dataclass(frozen=True, slots=True)
class LoggedCue:
    """A passage of the conversation that memory was searched with, without its secrets."""

    text: str
    age: int
    """0 for what is new, be it the prompt or tool calls; 1 for the turn before, and so on."""
    source: CueSource = "talk"


@dataclass(frozen=True, slots=True)
class LoggedCandidate:
    """A fragment that the gate looked at."""

    address: str
    title: str
    score: float
    similarity: float | None
    outcome: str
    """`shown`, or a key of `REASONS`."""
    revision: str
    """The first characters of its file's digest."""
    trigger: str | None = None
    """The trigger that fired, such as `commands: npm install`."""
    audience: Audience | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class RecallDecision:
    """The record of one moment: what had just happened, and what recall did."""

    id: int = 0
    """Its number in the bank's log. It only ever grows."""
    time: dt.datetime
    harness: str
    session: str
    turn: int
    moment: Moment = "prompt"
    prompt: str
    """The beginning of the turn's prompt, or of a subagent's task, without secrets."""
    calls: tuple[str, ...] = ()
    """A short line for each tool call, such as `run npm test (failed)`, without secrets."""
    folder: str = ""
    """The subfolder of the project that the agent was in."""
    outcome: Outcome
    """`cadence` if the setting `every` skipped the turn; `late` if the hook had timed out."""
    cues: tuple[LoggedCue, ...]
    candidates: tuple[LoggedCandidate, ...]
    entries: tuple[str, ...]
    """The scope and key of each store entry in the block."""
    tokens: int
    milliseconds: float
    """The time spent in the daemon."""
    strategy: str
    gate: float | None
    """The least score that passes. `classic` has no gate."""
    floor: float
    every: int

    @property
    def shown(self) -> list[str]:
        """The addresses of the fragments that reached the model."""
        reached = self.outcome != "late"
        return [each.address for each in self.candidates if reached and each.outcome == "shown"]

    @property
    def occasion(self) -> str:
        """What recall answered, in a line: the prompt, or else the moment inside the turn."""
        return _OCCASIONS[self.moment].format(prompt=self.prompt, calls="; ".join(self.calls))

    def label(self, cue: LoggedCue) -> str:
        """Say in a word or two where a cue came from."""
        if cue.source != "talk":
            return cue.source
        back = cue.age - (self.moment == "tools")
        return f"{back} back" if back > 0 else "prompt"

    def reason(self, candidate: LoggedCandidate) -> str:
        """Say in words why a candidate was shown or held back."""
        if candidate.outcome == "shown":
            if self.outcome == "late":
                return SILENCES["late"]
            fired = f"its trigger fired ({candidate.trigger})"
            return fired if candidate.trigger else "it passed every test"
        reason = REASONS.get(candidate.outcome, candidate.outcome)
        reason = reason.format(floor=self.floor, gate=self.gate)
        return (
            f"{reason}, though a trigger fired ({candidate.trigger})"
            if candidate.trigger
            else reason
        )

    def summary(self) -> str:
        """Say in a line what surfaced, or why nothing did."""
        if self.outcome == "spoke":
            names = [
                f"{each.address} ({each.trigger})" if each.trigger else each.address
                for each in self.candidates
                if each.outcome == "shown"
            ]
            verb = "held the command for" if self.moment == "hold" else "recalled"
            return f"{verb} {', '.join([*self.entries, *names])}"
        if self.outcome == "silent" and self.candidates:
            best = self.candidates[0]
            if best.outcome in ("floor", "gate"):
                return f"silent; the best, {best.address}, is under the {best.outcome}"
            return f"silent; {best.address} led, but {self.reason(best)}"
        return f"silent; {SILENCES[self.outcome].format(every=self.every)}"


_OCCASIONS: dict[Moment, str] = {
    "prompt": "{prompt}",
    "tools": "after: {calls}",
    "hold": "before: {calls}",
    "task": "subagent: {prompt}",
    "start": "the start of a context",
}
REASONS = {
    "floor": "its similarity is under the floor of {floor:g} (`min_similarity`)",
    "gate": "its score is under the gate of {gate} (`eagerness`)",
    "noise": "it was marked as noise in a similar conversation",
    "muted": "it was muted",
    "duplicate": "a better candidate says the same",
    "in context": "the conversation holds it already",
    "instructions": "it is a file of instructions, which a harness loads by itself",
    "stale": "its file has changed since it was indexed",
    "top_k": "the turn's places were taken (`top_k`)",
    "always share": "the `always` notes have used up their fifth of `context_tokens`",
    "budget": "the tokens ran out (`turn_tokens`, `context_tokens`)",
    "reserved": "the tokens that are left are kept for clearer matches (`context_tokens`)",
}
SILENCES = {
    "silent": "the search found no candidate",
    "cadence": "recall runs only once in {every} turns (`every`)",
    "late": "the answer came after the hook's deadline",
}
