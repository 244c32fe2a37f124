"""Read the files of the fragments that have passed the gate. No other stage reads a file."""

from collections.abc import Container
from dataclasses import replace
from functools import partial
from pathlib import Path

from brain_inject.bank.agent import OWN
from brain_inject.recall._block_builder import Offer, with_excerpts
from brain_inject.recall._gate import Candidate
from brain_inject.recall.block import BlockItem
from brain_inject.recall.in_context import file_key, revision_key, text_key
from brain_inject.walker.walker import Walker
from fragments_indexer import Passage, from_first_prose, without_blobs

_MAX_WHOLE_CHARS = 1200
_MAX_WHOLE_PASSAGES = 8
"""A fragment with more passages is too long to show whole, so it is not parsed to find out."""
_MIN_OWN_TERMS = 12
"""A passage with fewer terms beside its title's may have matched by the title alone."""
_OPENING_CHARS = 600


def read_fragment(candidate: Candidate, walker: Walker, instructions: Container[Path]) -> Offer:
    """Make a candidate ready for the block. One that is barred is passed on unread."""
    passage = candidate.passage
    candidate = replace(candidate, audience=walker.audience_of(passage))
    if candidate.barred_by:
        return Offer(candidate)
    folder = walker.folder_of(passage)
    if passage.collection != OWN and folder / passage.path in instructions:
        return Offer(replace(candidate, barred_by="instructions"))
    return Offer(candidate, _keys(passage, folder), _forms(passage, folder, walker))


def _keys(passage: Passage, folder: Path) -> list[str]:
    paths = [f"{folder}/{passage.path}", *([passage.path] if passage.collection == OWN else [])]
    return [revision_key(passage.digest), text_key(passage.text), *map(file_key, paths)]


def _forms(passage: Passage, folder: Path, walker: Walker) -> list[BlockItem]:
    """Give ever shorter ways to show a fragment, or none if its file has changed."""
    if not walker.is_current(passage):
        return []
    item = partial(BlockItem.of, walker.dated(passage), folder, walker.audience_of(passage))
    forms = with_excerpts(item(from_first_prose(passage.text), whole=passage.chunk_count == 1))
    if passage.position and len(passage.terms.keys() - passage.title_terms) < _MIN_OWN_TERMS:
        for first in walker.passages([passage.id - passage.position]):
            openings = with_excerpts(item(from_first_prose(first.text), whole=False))
            forms[:0] = [
                replace(each, text=f"{each.text}\n…\n{forms[-1].text}")
                for each in openings
                if len(each.text) <= _OPENING_CHARS
            ]
    if 1 < passage.chunk_count <= _MAX_WHOLE_PASSAGES:
        fragment = walker.fragment_of(passage)
        if fragment and len(body := without_blobs(fragment.body)) <= _MAX_WHOLE_CHARS:
            forms.insert(0, item(from_first_prose(body), whole=True))
    return forms
