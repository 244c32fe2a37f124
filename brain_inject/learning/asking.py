"""Questions: `ask` answers from the bank's files, and `consult` and `inspect` from the brain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from brain_inject.bank.agent import Agent, address_of
from brain_inject.bank.notes import NoteFiles
from brain_inject.bank.settings import UserSettings
from brain_inject.errors import UsageError
from brain_inject.learning._model import ConfiguredModel
from brain_inject.learning._open_brain import limits_of, open_brain, translate_error
from brain_inject.learning.bucket import Bucket
from brain_inject.learning.gaps import note_gap
from brain_inject.protocol import operations
from brain_inject.protocol.client import Client
from brain_inject.protocol.search import Query
from brain_inject.synthesis import (
    Answer,
    BrainError,
    ListNeuron,
    QueryResult,
    Stream,
    Usage,
    ask_again,
)
from brain_inject.system.home import Home
from brain_inject.text.secrets import redact

AskMode = Literal["direct", "deep", "consult", "inspect"]
OnText = Callable[[str], object]

_T = TypeVar("_T", Answer, QueryResult)
_PASSAGES = 20
_DEEP_ROUNDS = 2
"""How often a deep question searches again for what its answer lacked."""
_MIN_RELEVANCE = 0.3
_NOTHING_KNOWN = "The bank holds nothing that bears on this question."
_NOTES_NEURON: dict[str, Any] = {
    "instructions": "The knowledge is an AI agent's notes on one project. Of two that disagree,"
    " name both with their dates.",
    "model": "chosen-by-the-user",
    "skip_observation": True,
    "understand_prompt": "Keep the notes as they are.",
    "item_schema": {"type": "object"},
}


@dataclass(frozen=True, slots=True)
class BrainAnswer:
    """An answer, and the fragments that it rests on."""

    text: str
    fragments: tuple[str, ...]
    gaps: tuple[str, ...]
    failures: tuple[str, ...]
    """One line for each neuron that could not be asked."""
    usage: Usage

    @property
    def footnotes(self) -> str:
        """The fragments, gaps and failures, as text to print after the answer."""
        sections = {"From": self.fragments, "Not known": self.gaps, "Not reached": self.failures}
        return "".join(
            "\n  ".join([f"\n\n{name}:", *lines]) for name, lines in sections.items() if lines
        )


async def ask_brain(
    agent: Agent, settings: UserSettings, text: str, mode: AskMode, on_text: OnText = lambda _: None
) -> BrainAnswer:
    """Ask what the bank holds, consult the brain's view of itself, or inspect its structure."""
    if not (text := redact(text)).strip():
        raise UsageError("the question is empty")
    if mode in ("direct", "deep"):
        try:
            return await _ask_bank(agent, settings, text, on_text, deep=mode == "deep")
        except BrainError as error:
            raise translate_error(error) from error
    async with open_brain(agent, settings, "either") as opened:
        brain = opened.brain
        await opened.record_gaps()
        if mode == "consult" and not opened.progress.overview_is_of(opened.versions):
            await brain.update_overview()
            opened.progress.record_overview(opened.versions)
        start = brain.consult_stream if mode == "consult" else brain.inspect_stream
        answer = await _streamed(await start(text), on_text)
    bucket = Bucket(agent)
    used = (bucket.path_of(item.id) for source in answer.sources for item in source.items)
    failures = tuple(f"{neuron}: {error}" for neuron, error in answer.failures.items())
    fragments = tuple(dict.fromkeys(filter(None, used)))
    return BrainAnswer(answer.insight, fragments, answer.gaps, failures, brain.usage)


async def _ask_bank(
    agent: Agent, settings: UserSettings, question: str, on_text: OnText, *, deep: bool
) -> BrainAnswer:
    """Have a neuron that lives only for this question answer from the passages found."""
    neuron = await ListNeuron.create(
        llm=ConfiguredModel(settings),
        repair_with_feedback=ask_again,
        limits=limits_of(settings),
        **_NOTES_NEURON,
    )
    passages = _search(agent, [question])
    await neuron.set_understanding(passages)
    result: QueryResult | None = None
    for _ in range(_DEEP_ROUNDS if deep and passages else 0):
        result = await neuron.query(question)
        if not (more := [each for each in _search(agent, result.gaps) if each not in passages]):
            break
        passages, result = passages + more, None
        await neuron.set_understanding(passages)
    if result or not passages:
        result = result or QueryResult("", _NOTHING_KNOWN, gaps=(question,))
        on_text(result.insight)
    else:
        result = await _streamed(await neuron.query_stream(question), on_text)
    if result.relevance < _MIN_RELEVANCE and agent.paths.learning.exists():
        note_gap(agent, question)
    fragments = tuple(dict.fromkeys(item.data["address"] for item in result.items))
    return BrainAnswer(result.insight, fragments, result.gaps, (), neuron.usage)


def _search(agent: Agent, texts: Sequence[str]) -> list[dict[str, str]]:
    """Give the best passages for some texts, as the files have them now and without secrets."""
    client, collections = Client(Home.find(), Path(agent.root)), NoteFiles(agent).collections
    client.call(operations.REFRESH, None)
    found = {}
    for text in filter(str.strip, texts):
        query = Query(text, (), _PASSAGES // len(texts), passages=True, collections=collections)
        for hit in client.call(operations.SEARCH_WHILE_TYPING, query):  # which records no gap
            found[hit.collection, hit.path, hit.text] = {
                "address": address_of(hit.collection, hit.path),
                "title": redact(hit.title),
                "date": str(hit.date or "unknown"),
                "text": redact(hit.text),
            }
    return list(found.values())


async def _streamed(stream: Stream[_T], on_text: OnText) -> _T:
    async with stream:
        async for piece in stream.text_stream:
            on_text(piece)
        return await stream.result
