"""What the store accepts. Each check raises a `UsageError` that names the cause."""

import json
from collections.abc import Sequence
from typing import Any

from brain_inject.errors import UsageError
from brain_inject.store.entries import SCOPES, STATUSES, is_link

MAX_VALUE_BYTES = 1024 * 1024
MAX_REQUEST_BYTES = 8 * MAX_VALUE_BYTES
"""The largest request. It fits any entry, even if each character is written as an escape."""
MAX_VALUE_DEPTH = 64
MAX_KEY_BYTES = 512
MAX_NAME_BYTES = 200
MAX_TAGS = 32
MAX_TTL_S = 100 * 365 * 86_400
MAX_QUERY_BYTES = 8_000
MAX_VERSION = 2**53
"""The highest version. A client in JavaScript would round a higher one."""

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def check_choice(what: str, given: object, choices: Sequence[str]) -> None:
    """Accept one of a few words."""
    if given not in choices:
        raise UsageError(f"unknown {what} {given!r:.60}; use one of {', '.join(choices)}")


def check_range(what: str, given: float, minimum: float, maximum: float) -> None:
    """Accept a number between two others, both included."""
    if not minimum <= given <= maximum:
        raise UsageError(f"{what} must be from {minimum:,} to {maximum:,}, not {given}")


def check_text(what: str, text: object, maximum: int = MAX_NAME_BYTES) -> None:
    """Accept a name that every back end can hold as it is."""
    if not isinstance(text, str) or not text:
        raise UsageError(f"{what} must be text, and not empty")
    if "\0" in text:
        raise UsageError(f"{what} must not hold a NUL character")
    if (size := _size(what, text)) > maximum:
        raise UsageError(f"{what} has {size:,} bytes; the limit is {maximum}")


def check_address(scope: str, key: str, session: str | None) -> None:
    """Accept an entry's scope, key and session."""
    check_choice("scope", scope, SCOPES)
    check_text("a key", key, MAX_KEY_BYTES)
    check_session(session)


def check_session(session: str | None) -> None:
    """Accept a conversation's id, or none."""
    if session is not None:
        check_text("a session", session)


def check_prefix(prefix: str) -> None:
    """Accept the start of a key."""
    if prefix:
        check_text("a prefix", prefix, MAX_KEY_BYTES)


def check_tags(tags: Sequence[str]) -> None:
    """Accept a few short tags."""
    if isinstance(tags, str):
        raise UsageError("tags must be a list of strings, not one string")
    if len(tags) > MAX_TAGS:
        raise UsageError(f"there are {len(tags)} tags; the limit is {MAX_TAGS}")
    for tag in tags:
        check_text("a tag", tag)


def check_ttl(ttl: float | None) -> None:
    """Accept a time to live, or none."""
    if ttl is not None and not (isinstance(ttl, int | float) and 0 < ttl <= MAX_TTL_S):
        raise UsageError(f"the TTL must be above 0 seconds and at most 100 years, not {ttl!r}")


def check_value(scope: str, value: Any) -> None:
    """Accept JSON of a bounded size and depth, in the shape that its scope requires."""
    encoded = encode_value(value)
    if (size := _size("the value", encoded)) > MAX_VALUE_BYTES:
        raise UsageError(f"the value has {size:,} bytes as JSON; the limit is 1 MB (1,048,576)")
    if encoded.count("[") + encoded.count("{") > MAX_VALUE_DEPTH:
        _check_depth(value)
    if scope == "tasks" and isinstance(value, dict) and "status" in value:
        check_choice("task status", value["status"], STATUSES)
    if scope == "graph" and is_link(value):
        for field in ("from", "type", "to"):
            check_text(f'a relationship\'s "{field}"', value.get(field))


def encode_value(value: Any) -> str:
    """Encode a value as the JSON that is stored."""
    try:
        return _encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"the value is not JSON: {error}") from None


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_VALUE_DEPTH + 1):
        nests = [item for item in level if isinstance(item, dict | list | tuple)]
        level = [x for nest in nests for x in (nest.values() if isinstance(nest, dict) else nest)]
    if nests:
        raise UsageError(f"the value is nested more than {MAX_VALUE_DEPTH} deep")


def _size(what: str, text: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError:
        raise UsageError(f"{what} is not valid Unicode") from None
