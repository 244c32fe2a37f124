"""Say, in the block, why a fragment may be wrong: it names a file that is gone, or is disputed."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

from brain_inject.recall._block_builder import Offer
from brain_inject.recall._gate import Candidate
from brain_inject.recall._reading import read_fragment
from brain_inject.walker.addresses import address
from brain_inject.walker.removed_files import RemovedFiles
from brain_inject.walker.walker import Walker

DISAGREES_WITH = "disagrees_with"
_MAX_NAMED = 3


def with_caveats(
    offer: Offer,
    walker: Walker,
    disputes: Mapping[str, Sequence[int]],
    removed_files: RemovedFiles | None,
    muted: Set[str],
) -> list[Offer]:
    """Give an offer with its caveats, and after it the fragments that it disagrees with."""
    if not (offer.candidate and offer.forms):
        return [offer]
    name, score = address(offer.candidate.passage), offer.candidate.score
    rivals = [
        each
        for each in walker.passages(disputes.get(name, ())[:_MAX_NAMED])
        if address(each) not in muted and walker.is_current(each)
    ]
    offers = [_marked(offer, [address(each) for each in rivals], removed_files)]
    for each in rivals:
        candidate = Candidate(each, score, None, None, trigger=f"disagrees with {name}")
        offers.append(_marked(read_fragment(candidate, walker, ()), [name], removed_files))
    return offers


def _marked(offer: Offer, rivals: Sequence[str], removed_files: RemovedFiles | None) -> Offer:
    caveats = {DISAGREES_WITH: ", ".join(rivals)} if rivals else {}
    if removed_files and offer.candidate and offer.forms:
        text = f"{offer.candidate.passage.title}\n{offer.forms[0].text}"
        if gone := removed_files.named_in(text):
            caveats["no_longer_in_repo"] = ", ".join(gone[:_MAX_NAMED])
    if not caveats:
        return offer
    forms = [replace(each, attributes=each.attributes | caveats) for each in offer.forms]
    return replace(offer, forms=forms)
