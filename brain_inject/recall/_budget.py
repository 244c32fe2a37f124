"""Share out `context_tokens`, so that a long conversation still gets what it clearly needs.

The first half is spent freely. Over the second half, the least score that is worth tokens rises to
that of a clear match. A limit that the person has chosen is hard, so blocks also get shorter, to
make it last. The default is soft: once it is used up, one clear match still passes at each moment.
"""

import math
import sys
from dataclasses import dataclass

from brain_inject.bank.settings import Settings
from brain_inject.protocol.conversation import InContext

_SOFT_LIMIT = Settings().context_tokens
_CLEAR_SCORE = 0.5
"""From this score, a fragment is likelier to be needed than not."""
_SHARE_OF_REST = 0.1
"""When a hard limit runs low, one moment may take this share of the tokens that are left."""
_MIN_TOKENS = 160
"""About what a block with one title or one short line takes."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Budget:
    """What one moment may add to the context."""

    tokens: int
    """The tokens for what matches. `always` notes come on top."""
    ceiling: int = sys.maxsize
    """The tokens for the whole block."""
    max_items: int
    min_score: float = -math.inf
    gives_titles: bool = False
    """Whether a fragment with no room for an excerpt is given as its title and path."""
    is_overdrawn: bool = False

    @classmethod
    def of(cls, in_context: InContext, settings: Settings) -> "Budget":
        """Give the budget of a moment, by what its context has had so far."""
        limit, tokens, top_k = settings.context_tokens, settings.turn_tokens, settings.top_k
        left = limit - sum(in_context.values())
        if left >= limit / 2 or settings.strategy == "classic":  # which has no scores to go by
            return cls(tokens=tokens, ceiling=left, max_items=top_k)
        min_score = _CLEAR_SCORE * min(1 - 2 * left / limit, 1)
        if limit != _SOFT_LIMIT:
            share = min(tokens, max(int(left * _SHARE_OF_REST), _MIN_TOKENS))
            return cls(
                tokens=share, ceiling=left, max_items=top_k, min_score=min_score, gives_titles=True
            )
        if left > 0:
            return cls(tokens=tokens, max_items=top_k, min_score=min_score)
        return cls(tokens=tokens, max_items=1, min_score=min_score, is_overdrawn=True)
