"""Tell what a tool of an unknown agent does, from its name, its arguments and its result."""

import re
from dataclasses import replace
from typing import Any

from brain_inject.harnesses.transcripts.tool_calls import ToolUse, as_dictionary

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SHELL_WORDS = {"bash", "sh", "zsh", "powershell", "shell", "terminal", "command", "cmd"}
_READ_WORDS = {"read", "view", "open", "cat", "show", "get", "load"}
_EDIT_WORDS = {"edit", "write", "create", "replace", "insert", "append", "update", "patch", "save"}
_EDIT_WORDS |= {"modify", "delete", "remove", "move", "rename", "multiedit"}
_TASK_WORDS = {"agent", "subagent", "task", "delegate", "spawn", "handoff"}

_COMMAND_ARGUMENT = re.compile(r"(shell)?(commands?|cmd)(line)?")
_PATH_ARGUMENT = re.compile(r"\w*(path|file|filename)")
_TASK_ARGUMENT = re.compile(r"prompt|task|instructions?|message|input")

_ERROR_LINE = re.compile(
    r"(?<!\b0 )(?<!\bno )(?<![/.-])\b(\w*(error|exception)|err(_\w+)?|traceback|fatal|failed)\b"
    r"(?![/-]|\.\w)|\bexit(ed with)? (code|status):? -?[1-9]",
    re.IGNORECASE,
)
_ERROR_OPENING = re.compile(r"(\w*(error|exception)|fatal)(:| \w+ing\b)|traceback", re.IGNORECASE)
_MAX_LINE_CHARS = 300


def as_known_tool(use: ToolUse) -> ToolUse:
    """Restate a call as one of `Bash`, `Read`, `Edit`, `apply_patch` or `Task`, if it is like one.

    Few APIs mark a result as a failure, so that is told from the result too.
    """
    tool, arguments = _restated(use.tool, as_dictionary(use.arguments))
    text, failed = _unwrapped(str(use.result or ""))
    if tool in ("Bash", "Read", "Edit", "apply_patch", "Task"):
        # A file, a report or a command's output may merely speak of errors.
        failed |= bool(_ERROR_OPENING.match(text[:_MAX_LINE_CHARS]))
    else:
        first, last = text.partition("\n")[0], text.rpartition("\n")[2]
        failed |= any(_ERROR_LINE.search(line[:_MAX_LINE_CHARS]) for line in (first, last))
    return replace(use, tool=tool, arguments=arguments, result=text, failed=use.failed or failed)


def _restated(tool: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    words = _words(tool)
    texts = [value for value in arguments.values() if isinstance(value, str)]
    command, path = _argument(arguments, _COMMAND_ARGUMENT), _argument(arguments, _PATH_ARGUMENT)
    if patch := next((text for text in texts if text.startswith("*** Begin Patch")), ""):
        return "apply_patch", {"input": patch}
    if path and not words & _SHELL_WORDS and "brain" not in words:
        # An editor that is one tool takes its verb as an argument, such as `command: view`.
        verbs = _words(command) if str(command).isidentifier() else words
        if verbs & _EDIT_WORDS:
            return "Edit", {"file_path": path}
        if verbs & _READ_WORDS:
            return "Read", arguments | {"file_path": path}
    if words & _SHELL_WORDS and len(texts) == 1:
        command = command or texts[0]
    if isinstance(command, list) and "commands" in arguments:
        command = "\n".join(map(str, command))
    if command:
        return "Bash", {"command": command}
    if words & _TASK_WORDS and (task := _argument(arguments, _TASK_ARGUMENT)):
        return "Task", {"prompt": task}
    return tool, arguments


def _words(name: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(name)}


def _argument(arguments: dict[str, Any], name: re.Pattern[str]) -> Any:
    """Give the first text or list whose name fits, whatever its letter case and underscores."""
    fitting = (value for key, value in arguments.items() if name.fullmatch(_plain(key)))
    return next((value for value in fitting if value and isinstance(value, str | list)), "")


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _unwrapped(result: str) -> tuple[str, bool]:
    """Give the texts of a result that is a JSON object, and whether it reports a failure."""
    if not result.startswith("{"):
        return result.strip(), False
    fields = {_plain(name): value for name, value in as_dictionary(result).items()}
    failed = any(fields.get(name) for name in ("error", "iserror", "exitcode", "returncode"))
    failed |= fields.get("success") is False or fields.get("status") in ("error", "failed")
    texts = (str(value) for value in fields.values() if isinstance(value, str | dict | list))
    return "\n".join(texts).strip(), failed
