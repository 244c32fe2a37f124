"""The settings: defaults, overridden by the user's file, and then by the bank's."""

import stat
import tomllib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Meta

from brain_inject.bank.agent import OWN, Agent
from brain_inject.errors import UsageError
from brain_inject.system.files import replace_file
from brain_inject.system.home import Home

_MAX_FILE_BYTES = 1024 * 1024

Eagerness = Literal["quiet", "balanced", "eager"]
Scope = Literal["tasks", "working", "graph", "semantic", "episodic"]


class Team(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Agents that may read each other's store entries."""

    name: str
    agents: tuple[Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")], ...]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How recall behaves. A bank's `.brain/config.toml` may set any of these."""

    strategy: Literal["drift", "classic"] = "drift"
    """`drift` searches with the prompt and replies, with a gate; `classic` with replies only."""
    eagerness: Eagerness = "balanced"
    """How readily fragments surface: `quiet`, `balanced` or `eager`."""
    every: Annotated[int, Meta(ge=1)] | None = None
    """Recall on every nth turn. Unset, it is 5 in Letta and 1 elsewhere."""
    mid_turn: bool = True
    """Whether recall also listens inside a turn: to tool calls and subagents, and for `hold`."""
    replies: Annotated[int, Meta(ge=1, le=20)] = 5
    """How many of the agent's latest replies recall searches with."""
    top_k: Annotated[int, Meta(ge=1, le=20)] = 3
    """The most fragments and store entries that surface in one turn."""
    min_similarity: Annotated[float, Meta(ge=0, le=1)] = 0.25
    """The least cosine similarity that a fragment needs, unless a rare word matches exactly."""
    turn_tokens: Annotated[int, Meta(ge=1)] = 600
    """The most tokens that recall adds in one turn."""
    context_tokens: Annotated[int, Meta(ge=1)] = 6000
    """The tokens that recall may add between two compactions of the context. Past half, matches
    must be ever clearer. Clear ones may overdraw the default; any other value is a hard limit."""
    tiers: Annotated[tuple[str, ...], Meta(min_length=1)] = (OWN,)
    """The tiers that passive recall reads."""
    announce: bool = True
    """Whether one line tells you which fragments surfaced."""
    scope_order: tuple[Scope, ...] = ("tasks", "working", "graph", "semantic", "episodic")
    """The order in which store scopes fill a budget. Any left out follow in the default order."""
    half_life_days: Annotated[float, Meta(ge=0.001, le=36_500)] = 30
    """The days after which an episodic entry's score has halved."""
    working_ttl_hours: Annotated[float, Meta(gt=0, le=8760)] = 24
    """The hours that a working entry without a TTL lasts, unless its conversation ends first."""


class UserSettings(Settings, frozen=True, kw_only=True):
    """What only the user's own file may set, because a repository's file is not to be trusted."""

    model: str = "Xenova/all-MiniLM-L6-v2"
    """A fastembed model's name, or the absolute path of a folder that holds an ONNX model."""
    threads: Annotated[int, Meta(ge=1, le=64)] | None = None
    """The most cores that embedding uses. Unset, it is all of them, up to 4."""
    chunk_chars: Annotated[int, Meta(ge=100, le=8000)] = 1000
    """The most characters in one indexed passage."""
    idle_minutes: Annotated[float, Meta(gt=0)] = 30
    """The minutes that the daemon keeps running after the last conversation has ended."""
    store_url: Annotated[str, Meta(pattern=r"^postgres(ql)?://")] | None = None
    """A PostgreSQL database for the store. Unset, each bank has an SQLite file."""
    qdrant_url: Annotated[str, Meta(pattern=r"^https?://")] | None = None
    """A Qdrant server for the indexes. Unset, Qdrant runs inside the daemon."""
    qdrant_api_key: str | None = None
    """The key that the Qdrant server asks for, if any."""
    change_log_days: Annotated[float, Meta(gt=0, le=36_500)] = 7
    """The days that the store keeps its change log, from which a subscriber catches up."""
    teams: tuple[Team, ...] = ()
    """Which agents share their store entries. `brain-inject store team` edits this."""
    learn_model: str | None = None
    """The language model that learns: `claude-code`, `claude-code:NAME` or `PROVIDER:NAME`."""
    learn_url: Annotated[str, Meta(pattern=r"^https?://")] | None = None
    """A server with OpenAI's Chat Completions API. `learn_model` is then one of its models."""
    learn_max_calls: Annotated[int, Meta(ge=1)] = 100
    """The most model calls in one run of `learn`, or for one question."""
    learn_max_tokens: Annotated[int, Meta(ge=1)] = 1_000_000
    """The most tokens, read and written, in one run of `learn` or for one question."""
    learn_review: bool = False
    """Whether what is learned waits for `brain-inject review`."""
    learn_commands: bool | None = None
    """Whether `learn` sends refused and failed commands, with a few lines of each error. Unset,
    it asks on a terminal, and elsewhere sends them unless `learn_in_background` is on."""
    learn_in_background: bool = False
    """Whether the daemon runs `learn`, which sends conversations to the model and costs money."""
    learn_every_hours: Annotated[float, Meta(gt=0, le=8760)] = 6
    """The hours between background runs. Ending or compacting a conversation also starts one."""

    @property
    def modules_needed(self) -> tuple[str, ...]:
        """What the daemon must be able to import from the extras, with these settings."""
        needs_sdk = self.learn_url or not (self.learn_model or "claude-code").startswith(
            "claude-code"
        )
        needs = {
            "psycopg": self.store_url,
            "qdrant_client": self.qdrant_url,
            "pydantic_ai": self.learn_in_background and needs_sdk,
        }
        return tuple(module for module, is_needed in needs.items() if is_needed)


def user_settings(home: Home) -> UserSettings:
    """Read the user's file."""
    settings: UserSettings = _parse(UserSettings, home.settings, _read(home.settings))
    return settings


def bank_settings(home: Home, agent: Agent) -> Settings:
    """Read a bank's file, whose values override the user's."""
    file = agent.settings_file
    settings: Settings = _parse(Settings, file, _read(file), user_settings(home))
    return settings


def save_user_settings(home: Home, **values: object) -> None:
    """Change some of the user's settings, leaving the rest of the file as it was written.

    A value of None takes the setting out.
    """
    import tomlkit

    text = _read(home.settings).decode("utf-8-sig")
    document = tomlkit.parse(text)
    for name, value in values.items():
        document.pop(name, None)
        if value is not None:
            document[name] = value
    replace_file(home.settings, tomlkit.dumps(document).encode())


def overridden(settings: Settings, choices: Iterable[str]) -> Settings:
    """Apply overrides written as `name=value`. A value that is not TOML is read as a string."""
    for choice in choices:
        name, equals, value = (part.strip() for part in choice.partition("="))
        if not (equals and name.isidentifier()):
            raise UsageError(f"write a setting as NAME=VALUE, such as top_k=1, not {choice!r}")
        try:
            tomllib.loads(line := f"{name} = {value}")
        except (ValueError, RecursionError):
            line = f"{name} = {value!r}"
        settings = _parse(Settings, Path("--set"), line.encode(errors="replace"), settings)
    return settings


def _read(file: Path) -> bytes:
    try:
        info = file.stat()
        if not stat.S_ISREG(info.st_mode) or info.st_size > _MAX_FILE_BYTES:
            raise UsageError(f"{file}: settings must be a plain file of at most 1 MB")
        return file.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None


@lru_cache(32)
def _parse(kind: type[Settings], file: Path, content: bytes, base: Settings | None = None) -> Any:
    values = {name: getattr(base or kind(), name) for name in kind.__struct_fields__}
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
        _check_names(table, kind)
        _check_choices(table, kind)
        return msgspec.convert(values | table, kind)
    except UnicodeDecodeError as error:
        raise UsageError(f"{file}: not UTF-8 (byte {error.start}); save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:  # the line is not quoted, for it may hold a key
        raise UsageError(
            f'{file} is not TOML: {error}; write lines like `top_k = 2` or `eagerness = "quiet"`,'
            " with plain quotes and spaces"
        ) from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UsageError(f"{file}: {str(error).replace('`$.', '`')}") from None


def _check_choices(table: dict[str, Any], kind: type[Settings]) -> None:
    for field in msgspec.structs.fields(kind):
        value, choices = table.get(field.name, field.default), get_args(field.type)
        if get_origin(field.type) is Literal and value not in choices:
            listed = ", ".join(map(repr, choices))
            raise ValueError(f"`{field.name}` must be one of {listed}, not {value!r}")


def _check_names(table: dict[str, Any], kind: type[Settings]) -> None:
    for name in sorted(table.keys() - kind.__struct_fields__):
        from difflib import get_close_matches

        if name in UserSettings.__struct_fields__:
            raise ValueError(f"`{name}` can be set only in your user settings")
        near = get_close_matches(name, kind.__struct_fields__, 1)
        hint = f"; did you mean `{near[0]}`?" if near else ""
        raise ValueError(f"there is no setting `{name}`{hint}")
