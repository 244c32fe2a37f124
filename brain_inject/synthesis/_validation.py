"""Validation of what callers pass in, and the ids of injected items."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json, to_json

from brain_inject.synthesis._errors import UsageError

MAX_BYTES = 400_000  # the limit for one item, question or directive: about 100,000 tokens
Batch = dict[str, Any]


def to_json_data(what: str, value: object) -> Any:
    """Return a copy of `value` as JSON data. Raises `UsageError` if it is not JSON or too large."""
    try:
        encoded = to_json(value, inf_nan_mode="strings")
    except ValueError as error:
        raise UsageError(f"{what} cannot be written as JSON: {error}") from None
    if len(encoded) > MAX_BYTES:
        raise UsageError(f"{what} has {len(encoded):,} bytes, and the limit is {MAX_BYTES:,}.")
    return from_json(encoded)


def check_text(what: str, text: object) -> None:
    """Refuse an empty or oversized question, directive or id."""
    if not isinstance(text, str) or not text.strip():
        raise UsageError(f"{what} must be text, and not empty.")
    to_json_data(what, text)


def items_by_id(data: object, inject_id: str, item_ids: Sequence[str] | None) -> Batch:
    """Validate injected data, and return its items by id.

    Without `item_ids`, one item gets `inject_id`, and a list's get `inject_id#0` and so on.
    """
    check_text("An id", inject_id)
    if isinstance(data, list | tuple):
        items, ids = list(data), [f"{inject_id}#{n}" for n in range(len(data))]
    else:
        items, ids = [data], [inject_id]
    if item_ids is not None:
        ids = [item_ids] if isinstance(item_ids, str) else list(item_ids)
        for item_id in ids:
            check_text("An id", item_id)
        if not len(items) == len(ids) == len(set(ids)):
            raise UsageError(f"item_ids must hold {len(items)} different ids, one for each item.")
    return {key: to_json_data(f"Item {key!r}", item) for key, item in zip(ids, items, strict=True)}


def digests_of(batch: Batch) -> dict[str, str]:
    """Return a digest of each item's content, in which the order of keys does not count."""
    return {
        key: hashlib.blake2b(json.dumps(item, sort_keys=True).encode(), digest_size=8).hexdigest()
        for key, item in batch.items()
    }
