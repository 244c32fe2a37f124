"""Questions to an agent's brain."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from brain_inject.bank.agent import Agent
from brain_inject.bank.settings import UserSettings
from brain_inject.learning._open_brain import open_brain
from brain_inject.learning.bucket import Bucket
from brain_inject.synthesis import Usage
from brain_inject.text.secrets import redact

AskMode = Literal["direct", "deep", "consult", "inspect"]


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
    agent: Agent,
    settings: UserSettings,
    text: str,
    mode: AskMode,
    on_text: Callable[[str], object] = lambda _: None,
) -> BrainAnswer:
    """Ask what the neurons know, consult the brain's view of itself, or inspect its structure."""
    async with open_brain(agent, settings, "either") as opened:
        brain, text = opened.brain, redact(text)
        await opened.record_gaps()
        match mode:
            case "consult":
                stream = await brain.consult_stream(text)
            case "inspect":
                stream = await brain.inspect_stream(text)
            case _:
                stream = await brain.ask_stream(text, mode=mode)
        async with stream:
            async for piece in stream.text_stream:
                on_text(piece)
            answer = await stream.result
    paths = Bucket(agent).paths()
    used = (paths.get(item.id) for source in answer.sources for item in source.items)
    failures = tuple(f"{neuron}: {error}" for neuron, error in answer.failures.items())
    fragments = tuple(dict.fromkeys(filter(None, used)))
    return BrainAnswer(answer.insight, fragments, answer.gaps, failures, brain.usage)
