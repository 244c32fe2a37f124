"""The export format: JSON Lines, with a heading that gives the format and the count."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import Literal

import msgspec

from brain_inject.errors import UsageError
from brain_inject.store._entries import Entry

_FORMAT = 1


class _Heading(msgspec.Struct):
    kind: Literal["brain-inject store"]
    format: int
    entries: int = 0


def pack(entries: Sequence[Entry]) -> bytes:
    """Write an export."""
    heading = _Heading("brain-inject store", _FORMAT, len(entries))
    return msgspec.json.Encoder().encode_lines([heading, *entries])


def unpack(content: bytes) -> list[Entry]:
    """Read an export whole, so that a damaged one changes nothing."""
    first, *lines = content.removeprefix(BOM_UTF8).strip().split(b"\n")
    number, entries = 1, []
    try:
        heading = msgspec.json.decode(first, type=_Heading)
        if heading.format > _FORMAT:
            raise UsageError("the export was written by a newer brain-inject; upgrade this one")
        for line in lines:
            number += 1
            if line.strip():
                entries.append(msgspec.json.decode(line, type=Entry))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UsageError(f"line {number} is not from a store export: {error}") from None
    if len(entries) != heading.entries:
        raise UsageError(f"the export should hold {heading.entries} entries, not {len(entries)}")
    return entries
