"""The export format: JSON Lines, with a header that gives the format and the count."""

import sqlite3
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import BinaryIO, Literal

import msgspec

from brain_inject.errors import UsageError
from brain_inject.store.entries import Entry
from brain_inject.store.errors import StoreError
from brain_inject.store.limits import MAX_REQUEST_BYTES
from brain_inject.store.requests import Restore
from brain_inject.system.formats import check_format

_FORMAT = 1


class _Header(msgspec.Struct):
    kind: Literal["brain-inject store"]
    format: int
    entries: int = 0


def pack(entries: Sequence[Entry]) -> bytes:
    """Encode entries as an export."""
    header = _Header("brain-inject store", _FORMAT, len(entries))
    return msgspec.json.Encoder().encode_lines([header, *entries])


def unpack(export: BinaryIO) -> Iterator[Entry]:
    """Give an export's entries in order of version, and none until all have been checked."""
    try:
        with closing(sqlite3.connect("")) as spool:  # on disk once it outgrows a small cache
            spool.execute("CREATE TABLE lines (version INTEGER, line BLOB)")
            spool.executemany("INSERT INTO lines VALUES (?, ?)", _validated_lines(export))
            spool.execute("CREATE INDEX in_order ON lines (version)")
            for (line,) in spool.execute("SELECT line FROM lines ORDER BY version"):
                yield msgspec.json.decode(line, type=Entry)
    except sqlite3.OperationalError as error:
        raise StoreError(f"cannot keep the export in a temporary file: {error}") from None


def _validated_lines(export: BinaryIO) -> Iterator[tuple[int, bytes]]:
    header, count = None, 0
    for number, line in enumerate(iter(partial(export.readline, MAX_REQUEST_BYTES + 1), b""), 1):
        try:
            if len(line) > MAX_REQUEST_BYTES:
                raise UsageError(f"it is over {MAX_REQUEST_BYTES >> 20} MB")
            if not (content := line.removeprefix(BOM_UTF8).strip()):
                continue
            if header is None:
                header = _read_header(content)
                continue
            (entry,) = Restore((msgspec.json.decode(content, type=Entry),)).entries
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise UsageError(f"line {number} is not from a store export: {error}") from None
        except UsageError as error:
            raise UsageError(f"line {number} cannot be imported: {error}") from None
        count += 1
        yield entry.version, content
    if header is None:
        raise UsageError("the export is empty")
    if count != header.entries:
        raise UsageError(f"the export should hold {header.entries} entries, not {count}")


def _read_header(line: bytes) -> _Header:
    header = msgspec.json.decode(line, type=_Header)
    check_format("it", header.format, newest=_FORMAT)
    return header
