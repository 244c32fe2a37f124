"""Read and write our hooks in a harness's JSON settings, keeping other people's."""

import json
import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple, cast, get_args

import msgspec

from brain_inject.bank.agent import Agent
from brain_inject.errors import UsageError
from brain_inject.harnesses.base import Moment
from brain_inject.system.files import replace_file
from brain_inject.system.home import Home, bundled

_OUR_COMMAND = re.compile(rf"hooks/client\.py'? [a-z-]+ ({'|'.join(get_args(Moment))}) ")
_NOT_EVENTS = ("enabled", "disabled", "notifications")
"""Earlier releases of Gemini CLI put these among the events, and it still passes over them."""


class Hook(NamedTuple):
    """One of our hooks, as a harness's settings list it."""

    event: str
    moment: Moment
    matcher: str = ""
    """A pattern for the names of the tools that it runs for. Without one, it runs for all."""


class _HookGroup(msgspec.Struct):
    hooks: tuple[dict[str, Any], ...] = ()


class _SettingsSchema(msgspec.Struct):
    hooks: dict[str, Any] = msgspec.field(default_factory=dict)


def client_argv(harness: str) -> list[str]:
    """Give the start of every hook's command line."""
    return [sys.executable, "-I", "-S", str(bundled("hooks/client.py")), harness]


def hook_argv(harness: str, moment: Moment, home: Home) -> list[str]:
    """Give the hook's program and its arguments."""
    return [*client_argv(harness), moment, *home.hook_arguments]


def hook_command(harness: str, moment: Moment, agent: Agent | None, home: Home) -> str:
    """Write the shell command. It cannot fail, since exit status 2 would block the prompt.

    `agent` is the only one that it will serve, if that is known.
    """
    command = f"{shlex.join(hook_argv(harness, moment, home))} 2>/dev/null || true"
    return (
        f"{no_holds_test(agent, home)} || {command}" if agent and moment == "command" else command
    )


def no_holds_test(agent: Agent, home: Home) -> str:
    """Write a shell test that passes if a running daemon has found no `hold` note in a bank.

    It then reads the payload, since a harness may report a hook that leaves it unread.
    """
    flag = shlex.quote(str(home.no_holds_flag(agent.id)))
    return f'read -r pid 2>/dev/null <{flag} && kill -0 "$pid" 2>/dev/null && cat >/dev/null'


def read_setting(files: Iterable[Path], *keys: str) -> list[tuple[Path, Any]]:
    """Give each settings file that has a value under these keys, with that value."""
    found = []
    for file in files:
        with suppress(OSError, ValueError, RecursionError, LookupError, TypeError):
            found.append((file, reduce(getitem, keys, json.loads(file.read_bytes()))))
    return found


def mentions_our_hook(file: Path) -> bool:
    """Say whether a file may hold hooks of ours, even if it is malformed."""
    return file.is_file() and b"hooks/client.py" in file.read_bytes()


def installed_hooks(file: Path) -> dict[Hook, str]:
    """Give the command of each hook of ours in a file."""
    return {
        Hook(event, cast("Moment", ours[1]), str(group.get("matcher", ""))): handler["command"]
        for event, groups in _events(_load(file)).items()
        for group in groups
        for handler in group.get("hooks", ())
        if (ours := _OUR_COMMAND.search(str(handler.get("command"))))
    }


def set_hooks(file: Path, handlers: Mapping[Hook, dict[str, Any]]) -> bool:
    """Make these the only hooks of ours in a file; say whether that changed it."""
    before = _load(file)
    hooks = {name: value for name, value in before.get("hooks", {}).items() if name in _NOT_EVENTS}
    events: dict[str, Any] = {hook.event: [] for hook in handlers} | _events(before)
    for event, groups in events.items():
        theirs = [rest for group in groups if (rest := _without_ours(group)) is not None]
        ours = [_group(hook, handler) for hook, handler in handlers.items() if hook.event == event]
        if theirs or ours or not groups:
            hooks[event] = theirs + ours
    if hooks == before.get("hooks", {}):
        return False
    after = before | {"hooks": hooks}
    if not hooks:
        del after["hooks"]
    text = json.dumps(after, indent=2, ensure_ascii=False) + "\n"
    replace_file(file, text.encode(errors="backslashreplace"))
    return True


def _events(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: v for name, v in settings.get("hooks", {}).items() if name not in _NOT_EVENTS}


def _group(hook: Hook, handler: dict[str, Any]) -> dict[str, Any]:
    return ({"matcher": hook.matcher} if hook.matcher else {}) | {"hooks": [handler]}


def _is_ours(handler: dict[str, Any]) -> bool:
    return bool(_OUR_COMMAND.search(str(handler.get("command"))))


def _without_ours(group: dict[str, Any]) -> dict[str, Any] | None:
    if not any(map(_is_ours, group.get("hooks", ()))):
        return group
    rest = [handler for handler in group["hooks"] if not _is_ours(handler)]
    return group | {"hooks": rest} if rest else None


def _load(file: Path) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = json.loads(file.read_text(encoding="utf-8-sig").strip() or "{}")
        msgspec.convert(settings, _SettingsSchema)
        msgspec.convert(_events(settings), dict[str, list[_HookGroup]])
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
