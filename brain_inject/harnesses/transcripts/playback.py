"""Play a transcript's records, and rebuild the conversation as it stood at each moment."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from brain_inject.harnesses.transcripts.batches import Batches, tool_use
from brain_inject.harnesses.transcripts.records import Record, exchanges_in
from brain_inject.harnesses.transcripts.tool_calls import calls_in, keys_in, relative_to_project
from brain_inject.history.decisions import Moment, RecallDecision
from brain_inject.protocol.chat import ToolRequest
from brain_inject.protocol.conversation import AgentCall, Conversation, Exchange, InContext
from brain_inject.recall.session import SessionState

Moments = Iterator[tuple[Moment, Conversation]]


class Playback:
    """Follows one conversation as the hooks would have.

    What was injected at the time is not counted, but what the agent read or wrote itself is.
    """

    def __init__(self, root: Path, replies: int) -> None:
        self._root, self._replies = root, replies
        self._state = SessionState()
        self._batches = Batches()
        self._answered: deque[Exchange] = deque(maxlen=replies)
        self._said: list[Record] = []
        """What has been said since the latest prompt, that prompt included."""
        self._at_prompt = Conversation("", turn=0)
        self._about_to_run: tuple[AgentCall, ...] = ()

    def moments(self, records: Iterable[Record]) -> Moments:
        """Give each moment from the first prompt on. Call `deliver` before taking the next."""
        for record in records:
            requests = [each for each in record.tools if isinstance(each, ToolRequest)]
            if requests or record.kind != "other":
                yield from self._after_batch()
            if record.kind == "compaction":
                self._state.empty_context()
            elif record.kind == "prompt":
                yield "prompt", self._next_turn(record.text)
            if record.kind != "other":
                self._said.append(Record(record.id, kind=record.kind, text=record.text))
            if self._at_prompt.turn:
                yield from self._before_calls(requests)
                self._batches.add(record.tools)
            self._add_to_context({key: 0 for key, cost in record.in_context.items() if not cost})
        yield from self._after_batch()

    def deliver(self, decision: RecallDecision, added: InContext) -> None:
        """Count what recall would have shown at the latest moment."""
        if decision.moment != "task":  # a subagent has a context of its own
            self._state.in_context |= added
        if decision.moment == "hold" and decision.shown:
            self._state.record_hold(self._about_to_run, decision.shown)

    def _next_turn(self, prompt: str) -> Conversation:
        latest, self._said = exchanges_in(self._said), []
        exchanges = (*self._answered, *latest)[-self._replies :]
        self._answered.extend(each for each in latest if each.reply)
        self._state.turns += 1
        in_context = dict(self._state.in_context)
        self._at_prompt = Conversation(prompt, exchanges, self._state.turns, in_context)
        return self._at_prompt

    def _before_calls(self, requests: Iterable[ToolRequest]) -> Moments:
        for call in calls_in(map(tool_use, requests)):
            if call.kind == "command" and self._state.may_hold((call,)):
                self._about_to_run = (call,)
                yield "hold", self._state.before_command(self._at_prompt.prompt, (call,))
            elif call.kind == "task":
                yield "task", Conversation(call.subject, turn=self._state.turns)

    def _after_batch(self) -> Moments:
        if batch := self._batches.take():
            self._add_to_context(keys_in(batch))
            calls = relative_to_project(calls_in(batch), self._root)
            in_context = dict(self._state.in_context)
            yield "tools", replace(self._at_prompt, calls=calls, in_context=in_context)

    def _add_to_context(self, keys: InContext) -> None:
        for key, tokens in keys.items():
            self._state.in_context.setdefault(key, tokens)
