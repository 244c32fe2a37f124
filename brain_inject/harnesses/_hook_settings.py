"""Our hooks in a harness's JSON settings, beside other people's."""

import json
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from brain_inject._files import replace_file
from brain_inject._home import Home, bundled
from brain_inject.errors import UsageError
from brain_inject.harnesses._harness import Moment

_OURS = re.compile(r"hooks/client\.py'? [a-z-]+ (?:start|prompt|stop|end) ")


class _Group(msgspec.Struct):
    hooks: tuple[dict[str, Any], ...] = ()


class _Shape(msgspec.Struct):
    hooks: dict[str, list[_Group]] = msgspec.field(default_factory=dict)


def hook_words(harness: str, moment: Moment, home: Home) -> list[str]:
    """Give the hook's program and its arguments."""
    client = [sys.executable, "-I", "-S", bundled("hooks/client.py")]
    return list(map(str, [*client, harness, moment, home.socket, *filter(None, [home.override])]))


def hook_command(harness: str, moment: Moment, home: Home) -> str:
    """Write the shell command. It cannot fail, since exit status 2 would block the prompt."""
    return f"{shlex.join(hook_words(harness, moment, home))} 2>/dev/null || true"


def added_context(moments: Mapping[str, Moment], moment: Moment, block: str, notice: str) -> bytes:
    """Write the JSON with which a command hook adds context."""
    name = next(name for name, each in moments.items() if each == moment)
    output = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": block}}
    return json.dumps(output | ({"systemMessage": notice} if notice else {})).encode()


def installed_hooks(file: Path) -> dict[str, str]:
    """Give our command for each event that has one."""
    return {
        event: handler["command"]
        for event, groups in _load(file).get("hooks", {}).items()
        for group in groups
        for handler in group.get("hooks", ())
        if _is_ours(handler)
    }


def set_hooks(file: Path, handlers: Mapping[str, dict[str, Any]]) -> bool:
    """Make these the only hooks of ours in a file; say whether that changed it."""
    before = _load(file)
    hooks = {}
    for event, groups in ({event: [] for event in handlers} | before.get("hooks", {})).items():
        theirs = [rest for group in groups if (rest := _without_ours(group)) is not None]
        ours = [{"hooks": [handlers[event]]}] if event in handlers else []
        if theirs or ours or not groups:
            hooks[event] = theirs + ours
    if hooks == before.get("hooks", {}):
        return False
    after = {
        key: value for key, value in (before | {"hooks": hooks}).items() if key != "hooks" or value
    }
    text = json.dumps(after, indent=2, ensure_ascii=False) + "\n"
    replace_file(file, text.encode(errors="backslashreplace"))
    return True


def _is_ours(handler: dict[str, Any]) -> bool:
    return bool(_OURS.search(str(handler.get("command"))))


def _without_ours(group: dict[str, Any]) -> dict[str, Any] | None:
    if not any(map(_is_ours, group.get("hooks", ()))):
        return group
    rest = [handler for handler in group["hooks"] if not _is_ours(handler)]
    return group | {"hooks": rest} if rest else None


def _load(file: Path) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = json.loads(file.read_text(encoding="utf-8-sig").strip() or "{}")
        msgspec.convert(settings, _Shape)
    except FileNotFoundError:
        return {}
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        if isinstance(error, json.JSONDecodeError) and error.doc.startswith("/", error.pos):
            raise UsageError(  # Gemini CLI allows them
                f"{file} has a comment on line {error.lineno}, which rewriting it would lose;"
                " take its comments out first"
            ) from None
        raise UsageError(
            f"{file} is malformed ({error}) and was left alone; mend it first"
        ) from None
    return settings
