"""Read an agent's tool calls: what it did, and which fragments that put into its context."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from brain_inject.harnesses.transcripts._shown_notes import bank_path_in, notes_shown_by
from brain_inject.harnesses.transcripts.records import MAX_TEXT_CHARS, clean_text, without_middle
from brain_inject.protocol.conversation import AgentCall, InContext
from brain_inject.recall.in_context import file_key, text_key
from brain_inject.system.files import real_path
from brain_inject.system.git import in_main_checkout

_MAX_OUTPUT_CHARS = 30_000

_TOOLS = {
    "command": "bash powershell shell shellcommand execcommand localshell runshellcommand",
    "read": "read readfile",
    "edit": "edit multiedit notebookedit write writefile replace",
    "patch": "applypatch",
    "task": "agent task spawnagent invokeagent",
}
"""The harnesses' names for each kind of tool, in small letters and without underscores."""
_KIND_OF_TOOL = {tool: kind for kind, tools in _TOOLS.items() for tool in tools.split()}

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code:? -?[1-9]", re.IGNORECASE)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_REMEMBERED = re.compile(r"Remembered (/.+?\.md)\b")


@dataclass(frozen=True, slots=True)
class ToolUse:
    """One call of a tool, as a harness reports it."""

    tool: str
    arguments: object
    """A dictionary, or its JSON."""
    result: object = None
    """A text, a list of content blocks, or a dictionary with such keys as `stdout`."""
    failed: bool = False
    """Whether the harness says that it failed. A result that opens with `Exit code 1` has, too."""
    id: str = ""


def calls_in(uses: Iterable[ToolUse], cwd: str = "") -> tuple[AgentCall, ...]:
    """Give tool calls in the form that recall reads. A relative path starts from `cwd`."""
    return tuple(call for use in uses for call in _calls_of(use, cwd))


def relative_to_project(calls: Iterable[AgentCall], root: Path) -> tuple[AgentCall, ...]:
    """Make the paths inside a project or one of its worktrees relative to its root."""
    return tuple(
        replace(call, subject=_project_path(call.subject, root))
        if call.kind in ("read", "edit")
        else call
        for call in calls
    )


def subfolder_of(folder: str, root: Path) -> str:
    """Give a folder's path in a project, or "" if it is the root or lies outside."""
    path = "" if folder in ("", str(root)) else _project_path(folder, root)
    return "" if path.startswith(("/", ".")) else path


def keys_in(uses: Iterable[ToolUse]) -> InContext:
    """Give the keys of the fragments that finished calls have read or written."""
    keys: InContext = {}
    for use in uses:
        if not use.failed:
            keys |= keys_of_tool_call(use.tool, use.arguments)
            keys |= keys_of_tool_result(_text_of(use.result)[:2000])
    return keys


def keys_of_tool_result(result: str) -> InContext:
    """Give the keys of the fragments that a tool's result reports as written."""
    return {file_key(path): 0 for path in _REMEMBERED.findall(result)}


def keys_of_tool_call(tool: str, arguments: object) -> InContext:
    """Give the keys of the fragments that a call puts into the context. Arguments may be JSON."""
    return dict.fromkeys(_keys_of(tool, as_dictionary(arguments)), 0)


def _calls_of(use: ToolUse, cwd: str) -> list[AgentCall]:
    kind, arguments = _kind_of(use.tool), as_dictionary(use.arguments)
    result = _text_of(use.result)
    failed = use.failed or (kind == "command" and bool(_EXIT_CODE.match(result)))
    is_cue = failed or kind == "command"
    output = (
        clean_text(without_middle(result, _MAX_OUTPUT_CHARS), _MAX_OUTPUT_CHARS) if is_cue else ""
    )
    if kind == "command" and (command := _command_in(arguments)):
        return [AgentCall("command", without_middle(command, MAX_TEXT_CHARS), output, failed)]
    if kind == "task" and (task := _first_of(arguments, "prompt", "message", "description")):
        return [AgentCall("task", clean_text(task), output, failed)]
    if files := [os.path.join(cwd, file) for file in _files_in(kind, arguments)]:  # noqa: PTH118
        return [AgentCall("read" if kind == "read" else "edit", f, output, failed) for f in files]
    return [AgentCall("other", use.tool, output, failed)]


def _kind_of(tool: str) -> str:
    return _KIND_OF_TOOL.get(tool.lower().replace("_", ""), "other")


def as_dictionary(arguments: object) -> dict[str, Any]:
    """Decode arguments that are JSON. Any other text, such as a patch, becomes the `input`."""
    if isinstance(arguments, str):
        with suppress(ValueError):  # a model wrote it
            arguments = json.loads(arguments)
    if isinstance(arguments, str):
        return {"input": arguments}
    return arguments if isinstance(arguments, dict) else {}


def _first_of(arguments: dict[str, Any], *names: str) -> str:
    return next((text for name in names if isinstance(text := arguments.get(name), str)), "")


def _command_in(arguments: dict[str, Any]) -> str:
    match arguments.get("command"):
        case [_shell, "-c" | "-lc", str(line)]:
            return line
        case [*words]:
            return shlex.join(map(str, words))
    return _first_of(arguments, "command", "cmd", "input")


def _files_in(kind: str, arguments: dict[str, Any]) -> list[str]:
    if kind == "patch":
        patch = _first_of(arguments, "input", "command", "patch")
        return [file.strip() for file in _PATCHED_FILE.findall(patch)]
    file = _first_of(arguments, "file_path", "notebook_path", "absolute_path", "path")
    return [file] if file and kind in ("read", "edit") else []


def _text_of(result: object) -> str:
    if isinstance(result, dict):
        result = [result.get(name) for name in ("text", "stdout", "stderr", "output", "content")]
    if isinstance(result, list):
        return "\n".join(filter(None, map(_text_of, result)))
    return result if isinstance(result, str) else ""


def _project_path(path: str, root: Path) -> str:
    """Make a path relative to the project's root, if it lies in any of its checkouts."""
    with suppress(OSError, ValueError):  # a model wrote it, so it may be no path at all
        file = real_path(root / path)
        for candidate, top in (
            (in_main_checkout(file), in_main_checkout(root)),
            (file, root),
            (Path(os.path.normpath(root / path)), root),
        ):
            if candidate.is_relative_to(top):
                return str(candidate.relative_to(top))
    return path


def _keys_of(tool: str, arguments: dict[str, Any]) -> Iterator[str]:
    from fragments_indexer import SUFFIXES  # `--help` loads the harnesses, and this is heavy

    command = _command_in(arguments)[:MAX_TEXT_CHARS]
    for path in _files_in(_kind_of(tool), arguments):
        if path.lower().endswith(SUFFIXES):
            yield from map(file_key, [*bank_path_in(path), *([path] if path[0] == "/" else [])])
    if _kind_of(tool) != "patch":
        yield from map(file_key, notes_shown_by(command))
    if "brain" in tool and tool.endswith("_show"):
        yield file_key(str(arguments.get("path", "")))
    if tool.endswith("_remember"):
        yield text_key(str(arguments.get("text", "")))
    if "brain-inject remember" in command and len(command) < MAX_TEXT_CHARS:
        with suppress(ValueError):  # a here-document; the command's result names the file
            yield from map(text_key, shlex.split(command))
