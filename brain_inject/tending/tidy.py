"""Find fragments that are too broad, nearly the same as another, in the wrong bucket or stale."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from brain_inject.bank.agent import OWN
from brain_inject.errors import UsageError
from brain_inject.protocol.tidy import Suggestion
from brain_inject.tending._cutting import cut
from brain_inject.tending.plans import MAX_PARTS
from brain_inject.text.printing import command_line
from brain_inject.walker.library import Library
from brain_inject.walker.removed_files import RemovedFiles
from fragments_indexer import Filter, Outline, UnreadableFragmentError, Vector, plain, terms_of

_NEIGHBOURS, _MIN_VOTES = 5, 3
_MIN_VOTE_COSINE, _MIN_GAIN = 0.3, 0.25
_MIN_BUCKET_SIZE, _MIN_PURITY = 4, 0.3
_DUPLICATE_COSINE, _DUPLICATE_WORDS = 0.8, 0.9
_MIN_PARTS, _SAMPLED_PARTS, _MIN_PART_WORDS = 3, 6, 6
_MAX_SUSPECTS = 60
_MAX_SHARED_WORDS = 0.12
_SHORT_PART_WORDS, _MAX_COHESION, _MAX_COHESION_IF_SHORT = 25, 0.2, 0.1
"""Short paragraphs are far apart even when they have one subject."""
_PART_CHARS, _MAX_READ_CHARS = 500, 200_000
_BATCH_ROWS = 512
_MAX_FILES_NAMED = 3


@dataclass(frozen=True, slots=True, eq=False)
class _EmbeddedFragment:
    outline: Outline
    direction: Vector
    words: frozenset[int]
    readable: bool
    """Whether the model knows its language."""

    @property
    def path(self) -> str:
        return self.outline.path

    @property
    def bucket(self) -> str:
        return posixpath.dirname(self.path)


_Neighbours = dict[_EmbeddedFragment, list[tuple[_EmbeddedFragment, float]]]


def suggestions(library: Library) -> list[Suggestion]:
    """Return suggestions for the bank's own fragments, at most one for each."""
    notes = list(_embedded_fragments(library))
    neighbours = _neighbours(notes)
    found: dict[str, Suggestion] = {}
    for each in (
        *_broad(library, notes),
        *_duplicates(library, neighbours),
        *_misplaced(neighbours),
    ):
        if each.other not in found:  # a twin that is itself to be split or forgotten is no reason
            found.setdefault(each.path, each)
    return list(found.values())


def stale_notes(library: Library, removed_files: RemovedFiles) -> Iterator[Suggestion]:
    """Suggest looking at the fragments that name a file which has left the repository."""
    outlines = library.index.outlines(Filter((OWN,)))
    for outline, gone in removed_files.named_by(library, outlines).items():
        reason = f"it names {', '.join(gone[:_MAX_FILES_NAMED])}, which git no longer tracks"
        yield Suggestion("stale", outline.path, reason, command_line("show", outline.path))


def _embedded_fragments(library: Library) -> Iterator[_EmbeddedFragment]:
    embedder = library.index.embedder
    for outline in library.index.outlines(Filter((OWN,))):
        passages = library.walker.passages(outline.chunks)
        if vectors := [each.vector for each in passages if each.vector is not None]:
            mean = embedder.centred(np.array(vectors)).mean(axis=0)
            words = frozenset().union(*(terms_of(each.text) for each in passages))
            readable = embedder.understands(passages[0].text)
            yield _EmbeddedFragment(outline, mean / np.linalg.norm(mean), words, readable)


def _neighbours(notes: Sequence[_EmbeddedFragment]) -> _Neighbours:
    directions = np.array([note.direction for note in notes])
    count = min(_NEIGHBOURS + 1, len(notes))
    found: _Neighbours = {}
    for start in range(0, len(notes), _BATCH_ROWS):
        cosines = directions[start : start + _BATCH_ROWS] @ directions.T
        for position, row in enumerate(cosines, start):
            nearest = sorted(np.argpartition(row, -count)[-count:], key=lambda n: -row[n])
            found[notes[position]] = [(notes[n], float(row[n])) for n in nearest if n != position]
    return found


def _broad(library: Library, notes: Sequence[_EmbeddedFragment]) -> Iterator[Suggestion]:
    """Suggest splitting fragments whose parts have little in common.

    Embedding every paragraph would take minutes, so shared words pick the suspects first.
    """
    suspects = []
    for note in notes:
        with suppress(UsageError, UnreadableFragmentError):  # it has changed this very moment
            parts = cut(library.text_of(note.outline)[:_MAX_READ_CHARS]).parts
            texts = [
                plain(part.head + part.body[: 2 * _PART_CHARS])[:_PART_CHARS] for part in parts
            ]
            texts = [text for text in texts if len(text.split()) >= _MIN_PART_WORDS]
            if note.readable and len(texts) >= _MIN_PARTS and len(parts) <= MAX_PARTS:
                sample = texts[:: -(-len(texts) // _SAMPLED_PARTS)]
                suspects.append((_shared_words(sample), note.path, len(parts), sample))
    embedder = library.index.embedder
    for shared, path, count, sample in sorted(suspects)[:_MAX_SUSPECTS]:
        if shared > _MAX_SHARED_WORDS:
            break
        directions = embedder.centred(np.array(embedder.embed_in_background(sample)))
        cohesion = np.mean([one @ other for one, other in combinations(directions, 2)])
        short = any(len(text.split()) < _SHORT_PART_WORDS for text in sample)
        if cohesion < (_MAX_COHESION_IF_SHORT if short else _MAX_COHESION):
            reason = f"its {count} parts have little to do with each other"
            yield Suggestion("broad", path, reason, command_line("split", path))


def _shared_words(texts: Sequence[str]) -> float:
    words = [frozenset(terms_of(text)) for text in texts]
    return float(np.mean([_overlap(one, other) for one, other in combinations(words, 2)]))


def _overlap(one: frozenset[int], other: frozenset[int]) -> float:
    return len(one & other) / (min(len(one), len(other)) or 1)


def _duplicates(library: Library, neighbours: _Neighbours) -> Iterator[Suggestion]:
    """Suggest forgetting one of two near-duplicates: the one that says less, or else the older."""

    def rank(note: _EmbeddedFragment) -> tuple[int, str, int, str]:
        return len(note.words), str(note.outline.date or ""), -len(note.path), note.path

    for note, near in neighbours.items():
        for other, cosine in near:
            share = _overlap(note.words, other.words)
            if (
                cosine >= _DUPLICATE_COSINE
                and share >= _DUPLICATE_WORDS
                and rank(note) < rank(other)
            ):
                reason = f"{share:.0%} of its words are in {other.path}"
                passages = library.walker.passages(
                    [each.outline.chunks[0] for each in (note, other)]
                )
                lost, kept = map(library.walker.triggers.of, passages)
                if lost.say_when and lost != kept:
                    reason += "; copy its triggers there first"
                yield Suggestion(
                    "duplicate", note.path, reason, command_line("forget", note.path), other.path
                )


def _misplaced(neighbours: _Neighbours) -> Iterator[Suggestion]:
    """Suggest moving fragments whose neighbours are in another bucket.

    Only buckets that hold a subject are judged. `decisions` holds a kind, and any subject fits it.
    """
    is_inside: dict[str, list[bool]] = defaultdict(list)
    for note, near in neighbours.items():
        is_inside[note.bucket].append(any(_related(note.bucket, n.bucket) for n, _ in near[:1]))
    subject_buckets = {
        bucket
        for bucket, members in is_inside.items()
        if bucket and len(members) >= _MIN_BUCKET_SIZE
        if np.mean(members) - len(members) / len(neighbours) > _MIN_PURITY  # above chance
    }
    sums: dict[str, Vector] = {}
    for note in neighbours:
        sums[note.bucket] = sums.get(note.bucket, 0) + note.direction

    def fit(note: _EmbeddedFragment, bucket: str) -> float:
        others = sums[bucket] - note.direction if bucket == note.bucket else sums[bucket]
        return float(note.direction @ others / np.linalg.norm(others))

    for note, near in neighbours.items():
        votes = Counter(other.bucket for other, cosine in near if cosine >= _MIN_VOTE_COSINE)
        for bucket, count in votes.most_common(1):
            isolated = not any(_related(note.bucket, other) for other in votes)
            names_its_bucket = terms_of(note.bucket).keys() & note.words
            sure = isolated and count >= _MIN_VOTES and note.readable and not names_its_bucket
            judged = {note.bucket, bucket} <= subject_buckets
            if sure and judged and fit(note, bucket) - fit(note, note.bucket) >= _MIN_GAIN:
                reason = f"{count} of its {len(near)} nearest fragments are in {bucket}"
                yield Suggestion(
                    "misplaced", note.path, reason, command_line("move", note.path, bucket), bucket
                )


def _related(one: str, other: str) -> bool:
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")
