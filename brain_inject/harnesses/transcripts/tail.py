"""Read the end of a growing JSON Lines file, at a cost that does not depend on its size."""

import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

from brain_inject.harnesses.transcripts.lines import parse_lines

FIRST_READ_BYTES = 256 * 1024
MAX_LOOKBACK_BYTES = 32 * 1024 * 1024
_MAX_RECORDS = 4000
_OVERLAP_BYTES = 256

_R = TypeVar("_R")


class Tail(Generic[_R]):
    """Reads a file's last records, and keeps them, so that a later read parses only new lines."""

    def __init__(self, file: Path, parse: Callable[[dict[str, Any]], _R | None]) -> None:
        self._file = file
        self._parse = parse
        self._lock = threading.Lock()
        self._records: list[_R] = []
        self._start = self._end = 0
        self._overlap = b""

    def read(self, enough: Callable[[Sequence[_R]], bool], min_bytes: int = 0) -> list[_R]:
        """Give the last records: at least `min_bytes` of the file, and more until `enough`."""
        if not self._file.is_file():
            return []
        with self._lock, self._file.open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            if not self._can_resume(stream, size):
                self._records, self._start, self._end = [], size, size
                self._read_backward(stream, FIRST_READ_BYTES)
            unfinished = self._read_forward(stream, size)
            while 0 < self._start > size - MAX_LOOKBACK_BYTES and len(self._records) < _MAX_RECORDS:
                if size - self._start >= min_bytes and enough(self._records):
                    break
                if not self._read_backward(stream, max(size - self._start, FIRST_READ_BYTES)):
                    break
            return self._records + unfinished

    def _can_resume(self, stream: BinaryIO, size: int) -> bool:
        """Say whether the file still holds what we last read, and has not grown by too much."""
        if not self._overlap or not 0 <= size - self._end <= 8 * FIRST_READ_BYTES:
            return False
        stream.seek(self._end - len(self._overlap))
        unchanged = stream.read(len(self._overlap)) == self._overlap
        return unchanged and len(self._records) < 2 * _MAX_RECORDS

    def _read_forward(self, stream: BinaryIO, size: int) -> list[_R]:
        """Parse what was appended. Give an unfinished last line's record without keeping it."""
        stream.seek(self._end)
        whole, newline, unfinished = stream.read(size - self._end).rpartition(b"\n")
        self._records += self._parse_lines(whole)
        self._end += len(whole + newline)
        stream.seek(max(self._end - _OVERLAP_BYTES, 0))
        self._overlap = stream.read(self._end - stream.tell())
        return self._parse_lines(unfinished)

    def _read_backward(self, stream: BinaryIO, length: int) -> bool:
        """Parse the whole lines in `length` earlier bytes, or in more if one line is longer."""
        while length <= 2 * MAX_LOOKBACK_BYTES:
            start = stream.seek(max(self._start - length, 0))
            data = stream.read(self._start - start)
            lines = data.partition(b"\n")[2] if start else data
            if lines or not start:
                first = self._start == self._end
                self._start -= len(lines)
                if first:
                    self._end = self._start  # `_read_forward` takes it from here
                else:
                    self._records[:0] = self._parse_lines(lines)
                return True
            length *= 4
        return False

    def _parse_lines(self, lines: bytes) -> list[_R]:
        return list(parse_lines(lines.split(b"\n"), self._parse)) if lines else []
