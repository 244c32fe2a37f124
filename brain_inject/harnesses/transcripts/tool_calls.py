"""Find the fragments that an agent's own tool calls have put into its context."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from brain_inject.harnesses.transcripts.records import MAX_TEXT_CHARS
from brain_inject.protocol.conversation import InContext
from brain_inject.recall.in_context import file_key, text_key

_FRAGMENT_PATH = re.compile(r"\.brain/fragments/([^\s'\"<>|;&]+)")
_SHOWN_PATH = re.compile(r"brain-inject show ['\"]?([^\s'\"<>|;&]+)")
_REMEMBERED = re.compile(r"Remembered (/.+?\.md)\b")
_WHOLE_FILE_TOOLS = ("Read", "Write", "Edit", "MultiEdit", "read_file", "write_file")


def keys_of_tool_result(result: str) -> InContext:
    """Give the keys of the fragments that a tool's result reports as written."""
    return {file_key(path): 0 for path in _REMEMBERED.findall(result)}


def keys_of_tool_call(tool: str, arguments: object) -> InContext:
    """Give the keys of the fragments that a call puts into the context. Arguments may be JSON."""
    if isinstance(arguments, str):
        with suppress(ValueError):  # a model wrote it
            arguments = json.loads(arguments)
    return dict.fromkeys(_keys_of(tool, arguments), 0) if isinstance(arguments, dict) else {}


def _keys_of(tool: str, arguments: dict[str, Any]) -> Iterator[str]:
    from fragments_indexer import SUFFIXES  # `--help` loads the harnesses, and this is heavy

    path = str(arguments.get("file_path", ""))
    command = str(arguments.get("command") or arguments.get("cmd") or arguments.get("input", ""))
    if tool in _WHOLE_FILE_TOOLS and path.lower().endswith(SUFFIXES):
        yield file_key(path)
    yield from map(file_key, _FRAGMENT_PATH.findall(f"{path} {command}"))
    if "brain" in tool and tool.endswith("_show"):
        yield file_key(str(arguments.get("path", "")))
    yield from map(file_key, _SHOWN_PATH.findall(command))
    if tool.endswith("_remember"):
        yield text_key(str(arguments.get("text", "")))
    if "brain-inject remember" in command and len(command) < MAX_TEXT_CHARS:
        with suppress(ValueError):  # a here-document; the command's result names the file
            yield from map(text_key, shlex.split(command))
