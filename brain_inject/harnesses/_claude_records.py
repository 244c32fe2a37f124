"""One line of a Claude Code transcript, cut down to what recall needs."""

import re
from typing import Any

from brain_inject.harnesses._records import NOTIFICATION, Record, remembered_in, spoken, touched_by
from brain_inject.recall import Held, blocks_in

_NOT_TYPED = (NOTIFICATION, "<command-", "<local-command-", "<bash-")
_COMMAND_ARGUMENTS = re.compile(r"<command-args>([^<]+)")


def parse_record(line: dict[str, Any]) -> Record | None:
    """Read a line. Bookkeeping and subagents' lines give None."""
    if not isinstance(name := line.get("uuid"), str) or line.get("isSidechain"):
        return None
    parent = line.get("parentUuid") or line.get("logicalParentUuid")
    link = name, parent and str(parent)
    match line.get("type"):
        case "assistant" if not _is_synthetic(line):
            content = line["message"]["content"]
            return Record(*link, "reply", spoken(_text(content)), _touched(content))
        case "user" if not (line.get("isMeta") or line.get("isCompactSummary")):
            return _user_record(link, line["message"]["content"])
        case "attachment":
            return _attachment_record(link, line["attachment"])
        case "system" if line.get("subtype") == "compact_boundary":
            kept = (line.get("compactMetadata") or {}).get("preservedMessages") or {}
            return Record(*link, "compaction", preserved=frozenset(kept.get("uuids", ())))
    return Record(*link)


def _is_synthetic(line: dict[str, Any]) -> bool:
    return bool(line.get("isApiErrorMessage")) or line["message"].get("model") == "<synthetic>"


def _user_record(link: tuple[str, str | None], content: Any) -> Record:
    if results := _blocks(content, "tool_result"):
        said = "\n".join(_text(result.get("content") or "")[:2000] for result in results)
        return Record(*link, held=remembered_in(said))
    text = _text(content).lstrip()
    if text.startswith("[Request interrupted by user"):
        return Record(*link)
    if text.startswith("<command-message>"):  # a custom command, which the hook saw as a prompt
        return Record(*link, "prompt", spoken(" ".join(_COMMAND_ARGUMENTS.findall(text))))
    if text.startswith(_NOT_TYPED):
        return Record(*link, "cause")
    return Record(*link, "prompt", spoken(text))


def _attachment_record(link: tuple[str, str | None], attachment: dict[str, Any]) -> Record:
    if attachment.get("type") == "hook_additional_context":
        held = [blocks_in(context) for context in attachment["content"]]
        return Record(*link, held={mark: cost for each in held for mark, cost in each.items()})
    match attachment:
        case {"type": "queued_command", "commandMode": "prompt", "prompt": typed}:
            if not attachment.get("isMeta"):
                return Record(*link, "aside", _user_record(link, typed).text)
    return Record(*link)


def _blocks(content: Any, kind: str) -> list[dict[str, Any]]:
    return [] if isinstance(content, str) else [b for b in content if b.get("type") == kind]


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n\n".join(block["text"] for block in _blocks(content, "text"))


def _touched(content: Any) -> Held:
    calls = _blocks(content, "tool_use")
    return {mark: 0 for c in calls for mark in touched_by(c.get("name", ""), c.get("input"))}
