"""Parse one line of a Claude Code transcript into a `Record`."""

import re
from typing import Any

from brain_inject.harnesses.transcripts.records import NOTIFICATION, Record, clean_text
from brain_inject.harnesses.transcripts.tool_calls import keys_of_tool_call, keys_of_tool_result
from brain_inject.protocol.conversation import InContext
from brain_inject.recall.block import keys_in_block

MACHINE_SOURCES = ("loop_wakeup", "schedule_wakeup", "system")
"""Where a prompt that no person typed comes from."""
MACHINE_PREFIXES = (NOTIFICATION, "<teammate-message", "<cross-session-message")
"""How such a prompt begins, in versions that do not name its source."""
_HUMAN_ORIGINS = (None, "human", "channel")
_HARNESS_PREFIXES = (*MACHINE_PREFIXES, "<command-", "<local-command-", "<bash-")
_COMMAND_ARGUMENTS = re.compile(r"<command-args>([^<]+)")


def parse_record(line: dict[str, Any], *, subagent: bool = False) -> Record | None:
    """Read a line. Bookkeeping gives None, and so does a subagent's line in its parent's file."""
    record_id = line.get("uuid")
    if not isinstance(record_id, str) or (line.get("isSidechain") and not subagent):
        return None
    parent = line.get("parentUuid") or line.get("logicalParentUuid")
    parent = parent and str(parent)
    match line.get("type"):
        case "assistant" if not _is_synthetic(line):
            content = line["message"]["content"]
            text, keys = clean_text(_text(content)), _tool_call_keys(content)
            return Record(record_id, parent, kind="reply", text=text, in_context=keys)
        case "user" if not (line.get("isMeta") or line.get("isCompactSummary")):
            record = _user_record(record_id, parent, line["message"]["content"])
            is_cause = record.kind == "prompt" and not subagent and _nobody_typed(line)
            return Record(record_id, parent, kind="cause") if is_cause else record
        case "attachment":
            return _attachment_record(record_id, parent, line["attachment"])
        case "system" if line.get("subtype") == "compact_boundary":
            kept = (line.get("compactMetadata") or {}).get("preservedMessages") or {}
            preserved = frozenset(kept.get("uuids", ()))
            return Record(record_id, parent, kind="compaction", preserved=preserved)
    return Record(record_id, parent)


def _is_synthetic(line: dict[str, Any]) -> bool:
    return bool(line.get("isApiErrorMessage")) or line["message"].get("model") == "<synthetic>"


def _nobody_typed(line: dict[str, Any]) -> bool:
    return (
        (line.get("origin") or {}).get("kind") not in _HUMAN_ORIGINS
        or line.get("promptSource") in MACHINE_SOURCES
        or line.get("turnOrigin") == "scheduled"
    )


def _user_record(record_id: str, parent: str | None, content: Any) -> Record:
    if results := _blocks(content, "tool_result"):
        output = "\n".join(_text(result.get("content") or "")[:2000] for result in results)
        # Results of parallel calls each hang off their own call, which would look like a rewind.
        return Record(record_id, parent=None, in_context=keys_of_tool_result(output))
    text = _text(content).lstrip()
    if text.startswith("[Request interrupted by user"):
        return Record(record_id, parent)
    if text.startswith("<command-message>"):  # a custom command, which the hook saw as a prompt
        arguments = " ".join(_COMMAND_ARGUMENTS.findall(text))
        return Record(record_id, parent, kind="prompt", text=clean_text(arguments))
    if text.startswith(_HARNESS_PREFIXES):
        return Record(record_id, parent, kind="cause")
    return Record(record_id, parent, kind="prompt", text=clean_text(text))


def _attachment_record(record_id: str, parent: str | None, attachment: dict[str, Any]) -> Record:
    if attachment.get("type") == "hook_additional_context":
        blocks = [keys_in_block(context) for context in attachment["content"]]
        in_context = {key: cost for block in blocks for key, cost in block.items()}
        return Record(record_id, parent, in_context=in_context)
    match attachment:
        case {"type": "queued_command", "commandMode": "prompt", "prompt": typed}:
            if not (attachment.get("isMeta") or _nobody_typed(attachment)):
                text = _user_record(record_id, parent, typed).text
                return Record(record_id, parent, kind="aside", text=text)
    return Record(record_id, parent)


def _blocks(content: Any, kind: str) -> list[dict[str, Any]]:
    return [] if isinstance(content, str) else [b for b in content if b.get("type") == kind]


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n\n".join(block["text"] for block in _blocks(content, "text"))


def _tool_call_keys(content: Any) -> InContext:
    calls = _blocks(content, "tool_use")
    return {key: 0 for c in calls for key in keys_of_tool_call(c.get("name", ""), c.get("input"))}
