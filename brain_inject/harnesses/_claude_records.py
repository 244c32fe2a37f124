"""One line of a Claude Code transcript, cut down to what recall needs."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from brain_inject.recall import Held, blocks_in, file_mark, text_mark, without_blocks

NOTIFICATION = "<task-notification>"
_MAX_TEXT_CHARS = 20_000
_NOT_TYPED = (NOTIFICATION, "<command-", "<local-command-", "<bash-")
_HARNESS_MARKUP = re.compile(
    r"<system-reminder>(?:(?!</?system-reminder>).)*+</system-reminder>"
    r"|</?pasted_content\b[^<>]*>",
    re.DOTALL,
)
_COMMAND_ARGUMENTS = re.compile(r"<command-args>([^<]+)")
_FRAGMENT_PATH = re.compile(r"\.brain/fragments/([^\s'\"<>|;&]+)")
_REMEMBERED = re.compile(r"Remembered (/.+?\.md)\b")
_WHOLE_FILE_TOOLS = ("Read", "Write", "Edit", "MultiEdit")


@dataclass(frozen=True, slots=True)
class Record:
    """A link in the conversation's chain."""

    id: str
    parent: str | None
    kind: Literal["prompt", "cause", "reply", "compaction", "other"] = "other"
    """A `cause` opens a turn that nobody typed, such as a background job's report."""
    text: str = ""
    held: Held = field(default_factory=dict)
    preserved: frozenset[str] = frozenset()
    """The earlier records that a compaction left in the context."""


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


def spoken(text: str) -> str:
    """Leave out what the harness or we put into a text, and the middle of a very long one."""
    if "<" in text:
        text = _HARNESS_MARKUP.sub("", without_blocks(text))
    if len(text) > _MAX_TEXT_CHARS:
        text = f"{text[: _MAX_TEXT_CHARS // 2]}\n\n{text[-_MAX_TEXT_CHARS // 2 :]}"
    return text.strip()


def remembered_in(result: str) -> Held:
    """Mark the fragments that a tool's result reports as written."""
    return {file_mark(path): 0 for path in _REMEMBERED.findall(result)}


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
    return Record(*link)


def _blocks(content: Any, kind: str) -> list[dict[str, Any]]:
    return [] if isinstance(content, str) else [b for b in content if b.get("type") == kind]


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n\n".join(block["text"] for block in _blocks(content, "text"))


def _touched(content: Any) -> Held:
    return {mark: 0 for call in _blocks(content, "tool_use") for mark in _marks_of(call)}


def _marks_of(call: dict[str, Any]) -> Iterator[str]:
    """Tell which fragments a tool call has put into the context."""
    tool, arguments = call.get("name", ""), call.get("input") or {}
    path, command = str(arguments.get("file_path", "")), str(arguments.get("command", ""))
    if tool in _WHOLE_FILE_TOOLS and path.lower().endswith((".md", ".markdown", ".txt")):
        yield file_mark(path)
    yield from map(file_mark, _FRAGMENT_PATH.findall(f"{path} {command}"))
    if tool.endswith("__remember"):
        yield text_mark(str(arguments.get("text", "")))
    if "brain-inject remember" in command and len(command) < _MAX_TEXT_CHARS:
        try:
            yield from map(text_mark, shlex.split(command))
        except ValueError:  # a here-document; the command's result names the file
            return
