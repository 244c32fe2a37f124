"""Parse JSON Lines, skipping those that are half written or of an unknown shape."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

from brain_inject.errors import UsageError

PARSE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, RecursionError, UsageError)
"""What reading JSON raises when it is half written, or of a shape that we do not know."""

_R = TypeVar("_R")


class LineReader(Protocol):
    """Reads one file from its start, as often as it is called."""

    def __call__(self, parse: Callable[[Any], _R | None], /) -> Iterator[_R]:
        """Give what `parse` makes of each line."""


def parse_lines(
    lines: Iterable[bytes], parse: Callable[[Any], _R | None], damaged: set[int] | None = None
) -> Iterator[_R]:
    """Give what `parse` makes of each line. Add to `damaged` the numbers of those not JSON."""
    for number, line in enumerate(lines, 1):
        try:
            if (record := parse(json.loads(line))) is not None:
                yield record
        except (json.JSONDecodeError, UnicodeDecodeError):
            if damaged is not None and line.strip():
                damaged.add(number)
        except PARSE_ERRORS:
            continue
