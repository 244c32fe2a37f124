"""The notes that bypass the gate, because the person has chosen so: `always` and `hold`.

Only the bank's own notes can. A collection's files may be anyone's.
"""

from collections.abc import Iterator, Set
from dataclasses import replace

from brain_inject.bank.agent import OWN
from brain_inject.bank.settings import Settings
from brain_inject.protocol.conversation import Conversation, InContext
from brain_inject.recall._block_builder import Offer
from brain_inject.recall._gate import Candidate
from brain_inject.recall._reading import read_fragment
from brain_inject.recall.block import BlockItem
from brain_inject.recall.in_context import file_key, revision_key
from brain_inject.text.tokens import estimate_tokens
from brain_inject.walker.walker import Walker
from fragments_indexer import FileTriggers, Passage

_ALWAYS_SHARE = 0.2
"""The share of `context_tokens` that `always` notes may take."""
_TOKENS_PER_TAG = 40


def always_tokens(settings: Settings) -> int:
    """Give the most tokens that `always` notes take in one context."""
    return int(settings.context_tokens * _ALWAYS_SHARE)


def always_offers(
    in_context: InContext, walker: Walker, settings: Settings, muted: Set[str]
) -> Iterator[Offer]:
    """Offer each `always` note that the context lacks, whole, for as long as their share lasts.

    Which of them fit is decided without reading a file, since this runs at every moment.
    """
    tokens_left = always_tokens(settings)
    for file in walker.triggers.always:
        if not (_may_bypass(file, settings, muted) and (passages := walker.passages(file.chunks))):
            continue
        first = passages[0]
        candidate = Candidate(first, score=1, similarity=None, barred_by=None, trigger="always")
        tokens = _TOKENS_PER_TAG + sum(estimate_tokens(each.text) for each in passages)
        if tokens > tokens_left:
            if not any(in_context.values()):  # which is said once, at the context's start
                yield Offer(replace(candidate, barred_by="always share", trigger=None))
            continue
        tokens_left -= tokens
        if not _is_in_context(first, in_context) and (fragment := walker.fragment_of(first)):
            whole = BlockItem.of(
                walker.dated(first),
                walker.folder_of(first),
                walker.audience_of(first),
                fragment.body or first.text,
                whole=True,
            )
            yield replace(read_fragment(candidate, walker, ()), forms=[whole])


def hold_offers(
    conversation: Conversation, walker: Walker, settings: Settings, muted: Set[str]
) -> list[Offer]:
    """Offer each `hold` note that names one of the commands which are about to run."""
    lines = (call.subject for call in conversation.calls if call.kind == "command")
    matches = {match.file: match for line in lines for match in walker.triggers.for_command(line)}
    candidates = [
        Candidate(first, score=1, similarity=None, barred_by=None, trigger=f"hold: {match.value}")
        for file, match in matches.items()
        if file.triggers.hold and _may_bypass(file, settings, muted)
        for first in walker.passages(file.chunks[:1])
    ]
    return [read_fragment(each, walker, ()) for each in candidates]


def _may_bypass(file: FileTriggers, settings: Settings, muted: Set[str]) -> bool:
    return settings.strategy == "drift" and file.collection == OWN and file.path not in muted


def _is_in_context(passage: Passage, in_context: InContext) -> bool:
    return revision_key(passage.digest) in in_context or file_key(passage.path) in in_context
