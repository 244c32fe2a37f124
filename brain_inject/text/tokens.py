"""Count tokens without any model's tokenizer.

Recall's budgets use an estimate. A store query promises never to exceed its budget, so it uses an
upper bound.
"""

import re
from functools import lru_cache

_PIECE = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}|\d{1,2}| {2,4}|[^ ]", re.ASCII)
_BYTE_PIECE = re.compile(rb" ?(?:[A-Za-z][aeiou]|[AEIOUaeiou][a-z]|[A-Za-z])|.", re.DOTALL)


@lru_cache(8)  # a block is counted when it is built, and again when it is recorded as shown
def estimate_tokens(text: str) -> int:
    """Estimate a text's tokens.

    A token is up to five letters, two capitals, two digits, or any other character. A character
    beyond ASCII counts once more for each UTF-8 byte past its second.
    """
    wide = 0 if text.isascii() else sum((c > "\u07ff") + (c > "\uffff") for c in text)
    return max(len(_PIECE.findall(text)) + wide, -(-len(text) // 4))


def tokens_at_most(text: str) -> int:
    """Give an upper bound on a text's tokens in any model: one for each byte of UTF-8.

    No byte-level tokenizer can exceed that. Two savings are safe in practice: an ASCII vowel
    shares a token with a letter beside it, and a space with the letter after it.
    """
    return _BYTE_PIECE.subn(b"", text.encode(errors="replace"))[1]
