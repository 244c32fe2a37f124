"""What recall knows of a conversation from one turn to the next."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import msgspec

from brain_inject.protocol.conversation import AgentCall, Conversation, Exchange, InContext
from brain_inject.recall.block import keys_in_block
from brain_inject.recall.in_context import file_key, text_key
from brain_inject.text.printing import on_one_line

if TYPE_CHECKING:  # the harnesses import this module, and must import nothing heavy
    from brain_inject.recall.pipeline import RecallResult

_MAX_HOLDS = 3
_BUDGET_NOTICE = (
    "brain-inject is running out of its token budget for this conversation, so it will recall"
    " less. Compacting or clearing renews the budget, and the setting `context_tokens` raises it."
)
_ALWAYS_NOTICE = (
    "brain-inject left out {}: `always` notes may take a fifth of the setting `context_tokens`."
)


@dataclass(frozen=True, slots=True)
class RecentHistory:
    """What a harness reads from the end of a conversation's transcript."""

    exchanges: tuple[Exchange, ...] = ()
    in_context: InContext = field(default_factory=dict)
    abandoned: frozenset[str] = frozenset()
    """The keys of what the context held only on a branch that was rewound."""
    compaction: str | None = None
    """The id of the latest compaction, if it lies in the part that was read."""


class SessionState(msgspec.Struct, rename={"in_context": "held"}):
    """A conversation's turn count, and what its model's context holds. It is saved as JSON."""

    turns: int = 0
    in_context: InContext = {}
    compaction: str | None = None
    warned: bool = False
    """Whether the user has been told that recall is impaired."""
    warned_of_budget: bool = False
    """Whether the user has been told that `context_tokens` keeps notes out."""
    warned_of_always: bool = False
    """Whether the user has been told that an `always` note does not fit."""
    briefed: bool = False
    """Whether this context has been told of the tasks under way, if there were any."""
    emptied: bool = False
    """Whether a hook has announced a compaction that the transcript is yet to show."""
    holds: list[list[str]] = []
    """For each command that was stopped in this context, the paths of the notes that did so."""
    last_held: str = ""
    """The key of the command that was stopped last. It was promised a pass."""

    def may_hold(self, calls: tuple[AgentCall, ...]) -> bool:
        """Say whether a command may be stopped in this context."""
        return len(self.holds) < _MAX_HOLDS and _key_of(calls) != self.last_held

    def empty_context(self) -> None:
        """Forget what the context held, because it has been compacted or cleared."""
        self.in_context, self.holds, self.briefed, self.emptied = {}, [], False, True
        self.last_held = ""

    def catch_up(self, history: RecentHistory) -> None:
        """Apply the transcript's compactions and rewinds, and add what it has put in context."""
        if history.compaction not in (None, self.compaction):
            self.compaction = history.compaction
            if not self.emptied:
                self.empty_context()
        self.emptied = False
        kept = {key: cost for key, cost in self.in_context.items() if key not in history.abandoned}
        self.in_context = kept | history.in_context
        self.turns = self.turns or len(history.exchanges)

    def next_turn(self, prompt: str, history: RecentHistory, own_copies: InContext) -> Conversation:
        """Catch up with the transcript, and give the coming turn's conversation.

        `own_copies` has the keys of this conversation's copies in the `sessions` tier.
        """
        self.catch_up(history)
        return Conversation(prompt, history.exchanges, self.turns + 1, own_copies | self.in_context)

    def this_turn(
        self,
        prompt: str,
        history: RecentHistory,
        own_copies: InContext,
        calls: tuple[AgentCall, ...],
    ) -> Conversation:
        """Catch up with the transcript, and give the conversation inside the turn under way.

        `prompt` is the last one that the hook saw, if any. The transcript may not have it yet.
        """
        self.catch_up(history)
        *earlier, last = history.exchanges or [Exchange(prompt, "")]
        if prompt in last.prompt or prompt.endswith(last.prompt):  # with asides, or a `/command`
            prompt = last.prompt
        else:
            earlier.append(last)
        in_context = own_copies | self.in_context
        return Conversation(prompt, tuple(earlier), max(self.turns, 1), in_context, calls)

    def before_command(self, prompt: str, calls: tuple[AgentCall, ...]) -> Conversation:
        """Give the conversation for a hold. In it, only the notes that have held count as seen."""
        seen = {file_key(path): 0 for paths in self.holds for path in paths}
        return Conversation(prompt, (), max(self.turns, 1), seen, calls)

    def record_hold(self, calls: tuple[AgentCall, ...], paths: list[str]) -> None:
        """Record that some notes have stopped a command."""
        self.holds.append(paths)
        self.last_held = _key_of(calls)

    def deliver(self, result: "RecallResult", *, announce: bool) -> list[str]:
        """Record that a block goes to the model, and give the lines for the user."""
        self.in_context |= keys_in_block(result.block)
        return [_announcement(result)] if result.block and announce else []

    def warnings(self, result: "RecallResult", problem: str | None) -> list[str]:
        """Say, once each, what impairs or limits recall, so that it is not mistaken for silence."""
        lines = []
        if result.budget_binds and not self.warned_of_budget:
            self.warned_of_budget = True
            lines.append(_BUDGET_NOTICE)
        left_out = [c.passage.path for c, why in result.outcomes if why == "always share"]
        if left_out and not self.warned_of_always:
            self.warned_of_always = True
            lines.append(_ALWAYS_NOTICE.format(on_one_line(", ".join(left_out))))
        if problem and not self.warned:
            self.warned = True
            cause = problem.rstrip(".")
            lines.append(f"brain-inject's recall is impaired: {cause}. Run `brain-inject doctor`.")
        return lines


def with_last_reply(conversation: Conversation, reply: str) -> Conversation:
    """Add the agent's last reply if it is missing. The stop hook may run before it is on disk."""
    *earlier, last = conversation.exchanges or [Exchange("", "")]
    if not last.reply.endswith(reply):
        last = Exchange(last.prompt, f"{last.reply}\n\n{reply}".lstrip())
    return msgspec.structs.replace(conversation, exchanges=(*earlier, last))


def _key_of(calls: tuple[AgentCall, ...]) -> str:
    return text_key(" ".join(call.subject for call in calls))


def _announcement(result: "RecallResult") -> str:
    names = ", ".join([*result.entries, *(passage.path for passage in result.shown)])
    question = "; some disagree, and `brain-inject review` asks which is right"
    return f"recalled {on_one_line(names)}{question if result.has_dispute else ''}"
