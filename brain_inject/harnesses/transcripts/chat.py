"""Read a plain list of messages, from a runtime that has no hook, as a conversation."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from brain_inject.harnesses.transcripts.batches import Batches
from brain_inject.harnesses.transcripts.records import Record, clean_text, group_turns
from brain_inject.harnesses.transcripts.tool_calls import (
    ToolUse,
    calls_in,
    keys_in,
    keys_of_tool_result,
    relative_to_project,
)
from brain_inject.protocol.chat import ChatItem, Message, ToolAnswer, ToolRequest
from brain_inject.protocol.conversation import Conversation, Exchange, InContext
from brain_inject.recall.block import keys_in_text


def to_conversation(items: Sequence[ChatItem], replies: int) -> Conversation:
    """Read messages as a conversation, whose prompt is what the user said after the last reply."""
    records: list[Record] = []
    for speaker, text in _spoken(items):
        if speaker == "assistant":
            records.append(Record("", kind="reply", text=text))
        else:
            continues_prompt = bool(records) and records[-1].kind != "reply"
            records.append(Record("", kind="aside" if continues_prompt else "prompt", text=text))
    turns = group_turns(records)
    prompt = "" if turns[-1].replies else turns.pop().prompt
    answered = [turn for turn in turns if turn.replies][-replies:]
    exchanges = tuple(Exchange(clean_text(t.prompt), clean_text(t.reply)) for t in answered)
    number = sum(bool(turn.prompt) for turn in turns) + 1
    return Conversation(clean_text(prompt), exchanges, number, _in_context(items))


def moments_inside_turn(items: Sequence[ChatItem], replies: int, root: Path) -> list[Conversation]:
    """Give the moments to answer for messages that end in tool results, and none for any others.

    The last is that of the tool calls. The turn's prompt comes first unless a block has followed
    it, because a program may drop each block after one call of its model.
    """
    if not (batch := _last_batch(items)):
        return []
    start = next((at for at in range(len(items), 0, -1) if _is_prompt(items[at - 1])), 0)
    at_prompt = msgspec.structs.replace(
        to_conversation(items[:start], replies), in_context=_in_context(items)
    )
    calls = relative_to_project(calls_in(batch), root)
    at_calls = msgspec.structs.replace(at_prompt, calls=calls)
    answered = any(map(keys_in_text, _texts(items[max(start - 1, 0) :])))
    return [at_calls] if answered else [at_prompt, at_calls]


def _last_batch(items: Sequence[ChatItem]) -> list[ToolUse]:
    """Give the calls whose results have come since the user or the model last said anything."""
    batches = Batches()
    for item in items:
        if not isinstance(item, Message):
            batches.add([item])
        if isinstance(item, ToolRequest) or any(_spoken([item])):
            batches.take()
    return batches.take()


def _in_context(items: Sequence[ChatItem]) -> InContext:
    batches = Batches()
    batches.add(item for item in items if not isinstance(item, Message))
    in_context = keys_in(batches.take())
    for text in _texts(items):
        in_context = keys_of_tool_result(text) | in_context | keys_in_text(text)
    return in_context


def _texts(items: Sequence[ChatItem]) -> Iterator[str]:
    return (item.text for item in items if isinstance(item, Message | ToolAnswer))


def _spoken(items: Sequence[ChatItem]) -> Iterator[tuple[str, str]]:
    """Give what the user and the model said, without our blocks, each with its speaker."""
    messages = (item for item in items if isinstance(item, Message) and item.speaker != "other")
    return ((each.speaker, text) for each in messages if (text := clean_text(each.text)))


def _is_prompt(item: ChatItem) -> bool:
    return any(speaker == "user" for speaker, _ in _spoken([item]))
