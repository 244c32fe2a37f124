"""Read a plain list of messages, from a runtime that has no hook, as a conversation."""

from collections.abc import Sequence

from brain_inject.harnesses.transcripts.records import Record, clean_text, group_turns
from brain_inject.harnesses.transcripts.tool_calls import keys_of_tool_result
from brain_inject.protocol.chat import Message
from brain_inject.protocol.conversation import Conversation, Exchange, InContext
from brain_inject.recall.block import keys_in_text


def to_conversation(messages: Sequence[Message], replies: int) -> Conversation:
    """Read messages as a conversation, whose prompt is what the user said after the last reply."""
    in_context: InContext = {}
    records: list[Record] = []
    for message in messages:
        in_context = keys_of_tool_result(message.text) | in_context | keys_in_text(message.text)
        if message.speaker == "other" or not (text := clean_text(message.text)):
            continue
        if message.speaker == "assistant":
            records.append(Record("", kind="reply", text=text))
        else:
            continues_prompt = bool(records) and records[-1].kind != "reply"
            records.append(Record("", kind="aside" if continues_prompt else "prompt", text=text))
    turns = group_turns(records)
    prompt = "" if turns[-1].replies else turns.pop().prompt
    answered = [turn for turn in turns if turn.replies][-replies:]
    exchanges = tuple(Exchange(clean_text(t.prompt), clean_text(t.reply)) for t in answered)
    number = sum(bool(turn.prompt) for turn in turns) + 1
    return Conversation(clean_text(prompt), exchanges, number, in_context)
