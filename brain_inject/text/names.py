"""Names for new files."""

import itertools
import re
from collections.abc import Iterator

_NAME_WORDS, _NAME_CHARS = 8, 60


def stem_for(text: str) -> str:
    """Make a file name, without a suffix, from a text's first words."""
    words = re.findall(r"[^\W_]+", text[:1000].lower())
    return "-".join(words[:_NAME_WORDS])[:_NAME_CHARS].strip("-") or "note"


def numbered(stem: str) -> Iterator[str]:
    """Give the names to try until one is free: `note`, `note-2`, `note-3` and so on."""
    return itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
