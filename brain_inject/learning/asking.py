"""Questions to an agent's brain."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from brain_inject._agent import Agent
from brain_inject._secrets import redact
from brain_inject._settings import UserSettings
from brain_inject.learning._bucket import Bucket
from brain_inject.learning._mind import open_mind
from brain_inject.synthesis import Usage

Way = Literal["direct", "deep", "consult", "inspect"]


@dataclass(frozen=True, slots=True)
class Reply:
    """An answer, and the fragments that it rests on."""

    text: str
    fragments: tuple[str, ...]
    gaps: tuple[str, ...]
    failures: tuple[str, ...]
    """One line for each neuron that could not be asked."""
    usage: Usage

    @property
    def footnotes(self) -> str:
        """What follows the answer's text."""
        parts = {"From": self.fragments, "Not known": self.gaps, "Not reached": self.failures}
        return "".join(
            "\n  ".join([f"\n\n{name}:", *lines]) for name, lines in parts.items() if lines
        )


async def question(
    agent: Agent,
    settings: UserSettings,
    text: str,
    way: Way,
    on_text: Callable[[str], object] = lambda _: None,
) -> Reply:
    """Ask what the neurons know, consult the brain's view of itself, or inspect its structure."""
    async with open_mind(agent, settings, "either") as mind:
        brain, text = mind.brain, redact(text)
        await mind.hear_gaps()
        match way:
            case "consult":
                stream = await brain.consult_stream(text)
            case "inspect":
                stream = await brain.inspect_stream(text)
            case _:
                stream = await brain.ask_stream(text, mode=way)
        async with stream:
            async for piece in stream.text_stream:
                on_text(piece)
            answer = await stream.result
    paths = Bucket(agent).paths()
    used = (paths.get(item.id) for source in answer.sources for item in source.items)
    failures = tuple(f"{neuron}: {error}" for neuron, error in answer.failures.items())
    fragments = tuple(dict.fromkeys(filter(None, used)))
    return Reply(answer.insight, fragments, answer.gaps, failures, brain.usage)
