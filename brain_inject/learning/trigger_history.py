"""Find where triggers would have fired in a project's past conversations."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.bank.settings import user_settings
from brain_inject.harnesses.conversations import WorkedTurn, find_conversations, read_conversation
from brain_inject.harnesses.transcripts.past import TranscriptFile
from brain_inject.harnesses.transcripts.steps import Refusal
from brain_inject.harnesses.transcripts.tool_calls import relative_to_project
from brain_inject.learning.failures import FailureCounts, failures_in
from brain_inject.protocol import operations
from brain_inject.protocol.client import Client, SandboxError
from brain_inject.protocol.tidy import PhraseQuery
from brain_inject.system.home import Home
from brain_inject.text.secrets import redact
from brain_inject.text.shell import only_reads
from brain_inject.walker.triggers import TriggerMatch, TriggerTable
from fragments_indexer import (
    TRIGGER_LISTS,
    Embedder,
    FileTriggers,
    Triggers,
    is_pinned,
    model_damage,
)

MAX_TURNS = 500
"""Conversations are read, the latest first, until they have so many turns."""
_PROMPT_CHARS, _SHOWN_CHARS = 600, 100


@dataclass(frozen=True, slots=True)
class Firing:
    """One turn in which a trigger would have fired."""

    session: str
    turn: int
    date: dt.date | None
    at: str
    """The start of the prompt, command or path, without secrets."""


@dataclass(frozen=True, slots=True)
class TriggerHistory:
    """One trigger of one note, and its firings, the latest first."""

    address: str
    key: str
    value: str
    firings: tuple[Firing, ...]

    @property
    def conversations(self) -> int:
        """In how many conversations it would have fired."""
        return len({each.session for each in self.firings})


@dataclass(frozen=True, slots=True)
class PastFirings:
    """What some triggers would have done, and in how much history."""

    conversations: int
    turns: int
    triggers: tuple[TriggerHistory, ...]


class SessionTurn(NamedTuple):
    """A turn, and the conversation that it was part of."""

    session: str
    first_id: str
    """The id of the conversation's first turn, which its forks share."""
    turn: WorkedTurn


def past_firings(
    agent: Agent,
    triggers: Mapping[str, Triggers],
    failures: FailureCounts | None = None,
    turns: Iterable[SessionTurn] | None = None,
) -> PastFirings:
    """Match the notes' triggers as the hook does, but without the gate.

    The failed commands that are met on the way are added to `failures`. Unless `turns` are given,
    the latest are read.
    """
    files = [FileTriggers("", address, range(0), each, {}) for address, each in triggers.items()]
    table, root = TriggerTable(files), Path(agent.root)
    fired: dict[tuple[str, str, str], list[Firing]] = defaultdict(list)
    sessions: list[str] = []  # one for each turn
    prompts: list[tuple[str, int, Firing]] = []  # and subagents' tasks, each with its turn's place
    for session, first, turn in latest_turns(agent) if turns is None else turns:
        moments = {(m.file.path, m.key, m.value): at for m, at in _matches(table, turn, root)}
        for trigger, at in moments.items():
            fired[trigger].append(Firing(session, turn.number, turn.date, _shown(at)))
        sessions.append(session)
        for text in (turn.prompt, *(call.subject for call in turn.calls if call.kind == "task")):
            firing = Firing(session, turn.number, turn.date, _shown(text))
            prompts.append((text[:_PROMPT_CHARS], len(sessions), firing))
        if failures:
            failures.add(first, failures_in(turn))
    phrases = [(address, phrase) for address, each in triggers.items() for phrase in each.when]
    if phrases and prompts:
        query = PhraseQuery(tuple(p for _, p in phrases), tuple(p for p, *_ in prompts))
        near = _match_phrases(query, root)
        for (address, phrase), positions in zip(phrases, near, strict=True):
            by_turn = {prompts[at][1]: prompts[at][2] for at in positions}
            fired[address, "when", phrase] = list(by_turn.values())
    histories = (
        TriggerHistory(address, key, value, tuple(fired[address, key, value]))
        for address, each in triggers.items()
        for key in TRIGGER_LISTS
        for value in getattr(each, key)
    )
    return PastFirings(len(set(sessions)), len(sessions), tuple(histories))


def latest_turns(
    agent: Agent, read: Callable[[TranscriptFile], list[WorkedTurn]] = read_conversation
) -> Iterator[SessionTurn]:
    """Give each turn of the latest conversations once, the latest first."""
    seen: set[str] = set()
    for transcript in reversed(find_conversations(agent, Registry(Home.find()))):
        if len(seen) >= MAX_TURNS:
            return
        turns = read(transcript)
        for turn in reversed(turns):
            if turn.id not in seen:  # a fork repeats its parent's turns
                seen.add(turn.id)
                yield SessionTurn(transcript.session, turns[0].id, turn)


def _match_phrases(query: PhraseQuery, root: Path) -> list[list[int]]:
    home = Home.find()
    try:
        return Client(home, root).call(operations.MATCH_PHRASES, query)
    except SandboxError:
        from brain_inject.recall.phrases import prompts_that_fire

        if not is_pinned(model := user_settings(home).model) or model_damage(model, home.models):
            raise  # a sandbox would not let it be downloaded
        (embedder := Embedder(model, home.models)).load()
        return prompts_that_fire(query.phrases, query.prompts, embedder)


def _matches(
    table: TriggerTable, turn: WorkedTurn, root: Path
) -> Iterator[tuple[TriggerMatch, str]]:
    yield from ((match, turn.prompt) for match in table.for_error(turn.prompt))
    refused = (each.call for each in turn.steps if isinstance(each, Refusal))
    for call in relative_to_project([*turn.calls, *refused], root):
        matches = []
        if call.kind == "command":
            matches = table.for_command(call.subject)
        elif call.kind in ("read", "edit"):
            matches = table.for_path(call.subject)
        if (in_output := table.for_error(call.output)) and (
            call.failed or not only_reads(call.subject)
        ):
            matches += in_output
        yield from ((match, call.subject) for match in matches)


def _shown(text: str) -> str:
    return " ".join(redact(text[: 20 * _SHOWN_CHARS]).split())[:_SHOWN_CHARS]
