"""A plain list of messages, from a runtime that has no hook, read as a conversation."""

from collections.abc import Sequence

from brain_inject._chat import Message
from brain_inject.harnesses._records import remembered_in, spoken
from brain_inject.recall import Conversation, Exchange, Held
from brain_inject.recall._block import blocks_among


def conversation_of(messages: Sequence[Message], replies: int) -> Conversation:
    """What the user has said since the last reply is the prompt."""
    held: Held = {}
    turns: list[tuple[list[str], list[str]]] = [([], [])]
    for message in messages:
        held = remembered_in(message.text) | held | blocks_among(message.text)
        if message.speaker != "other" and (text := spoken(message.text)):
            if message.speaker == "user" and turns[-1][1]:
                turns.append(([], []))
            turns[-1][message.speaker == "assistant"].append(text)
    prompt = [] if turns[-1][1] else turns.pop()[0]
    exchanges = tuple(Exchange(_joined(asked), _joined(said)) for asked, said in turns[-replies:])
    return Conversation(
        _joined(prompt), exchanges, sum(bool(asked) for asked, _ in turns) + 1, held
    )


def _joined(texts: Sequence[str]) -> str:
    return spoken("\n\n".join(texts))
