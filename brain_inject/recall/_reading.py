"""Read the files of the fragments that have passed the gate. No other stage reads a file."""

from collections.abc import Container
from dataclasses import replace
from pathlib import Path

from brain_inject.bank.agent import OWN
from brain_inject.recall._block_builder import Offer, with_excerpts
from brain_inject.recall._gate import Candidate
from brain_inject.recall.block import BlockItem
from brain_inject.recall.in_context import file_key, revision_key, text_key
from brain_inject.walker.walker import Walker
from fragments_indexer import Passage

_MAX_WHOLE_CHARS = 1200
_MAX_WHOLE_PASSAGES = 8
"""A fragment with more passages is too long to show whole, so it is not parsed to find out."""


def read_fragment(candidate: Candidate, walker: Walker, instructions: Container[Path]) -> Offer:
    """Make a candidate ready for the block. One that is barred is passed on unread."""
    passage = candidate.passage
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
    is_whole = passage.chunk_count == 1
    forms = with_excerpts(BlockItem.of(passage, folder, passage.text, whole=is_whole))
    if 1 < passage.chunk_count <= _MAX_WHOLE_PASSAGES:
        fragment = walker.fragment_of(passage)
        if fragment and len(fragment.body) <= _MAX_WHOLE_CHARS:
            forms.insert(0, BlockItem.of(passage, folder, fragment.body, whole=True))
    return forms
