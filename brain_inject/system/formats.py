"""Check the format number that everything we store carries."""

from pathlib import Path
from typing import TypeVar

import msgspec

from brain_inject.errors import BrainInjectError, UsageError

_T = TypeVar("_T")


class _Versioned(msgspec.Struct):
    format: int = 1


def check_format(
    name: object, found: int, *, newest: int, error: type[BrainInjectError] = UsageError
) -> None:
    """Refuse something that a later release wrote. `name` names it in the message."""
    if found > newest:
        raise error(f"{name} was written by a newer brain-inject; upgrade this one")


def decode_record(file: Path, content: bytes, kind: type[_T], *, newest: int) -> _T:
    """Decode a JSON file that has a `format` field.

    The format is checked first, since a newer record may have another shape.
    """
    try:
        check_format(file, msgspec.json.decode(content, type=_Versioned).format, newest=newest)
        return msgspec.json.decode(content, type=kind)
    except msgspec.DecodeError as error:
        raise UsageError(f"{file} is damaged ({error}); mend it or move it away") from None
