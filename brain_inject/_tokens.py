"""Estimate tokens without any model's tokenizer."""

import re
from functools import lru_cache

_PIECE = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}|\d{1,2}| {2,4}|[^ ]", re.ASCII)


@lru_cache(8)  # a block is counted when it is drafted, and again when it is noted as shown
def count_tokens(text: str) -> int:
    """Count up to five letters, two capitals or two digits as a token, and any other character.

    A character beyond ASCII counts once more for each UTF-8 byte past its second.
    """
    wide = 0 if text.isascii() else sum((c > "\u07ff") + (c > "\uffff") for c in text)
    return max(len(_PIECE.findall(text)) + wide, -(-len(text) // 4))
