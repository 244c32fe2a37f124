"""Markdown in, searchable index out. This package knows nothing of agents or conversations."""

from fragments_indexer._chunking import CHUNK_CHARS, plain
from fragments_indexer._collection import Collection, Watch
from fragments_indexer._downloads import DEFAULT_MODEL, MULTILINGUAL_MODEL, is_pinned, model_damage
from fragments_indexer._embedding import Embedder, Vector
from fragments_indexer._errors import IndexerError, ModelUnavailableError, UnreadableFragmentError
from fragments_indexer._filter import Filter
from fragments_indexer._front_matter import front_matter_keys, read_front_matter, with_front_matter
from fragments_indexer._gitignore import fixed_folder
from fragments_indexer._index import Index, copy_index, shards_at
from fragments_indexer._keywords import Terms, identifiers_in, terms_of
from fragments_indexer._markdown import (
    MAX_FRAGMENT_BYTES,
    MAX_HEADINGS,
    Fragment,
    cut_at,
    digest_of,
    headings,
    parse_fragment,
    section_level,
    with_bare_headings,
)
from fragments_indexer._names import IGNORE_FILE, SUFFIXES, composed
from fragments_indexer._records import Census, FileTriggers, Outline, Passage, Source
from fragments_indexer._refresher import Refresher
from fragments_indexer._scraps import from_first_prose, without_blobs
from fragments_indexer._shard import Lookup, Shards
from fragments_indexer._sync import sync
from fragments_indexer._triggers import KINDS, NO_TRIGGERS, TRIGGER_LISTS, Triggers, read_triggers

__all__ = [
    "CHUNK_CHARS",
    "DEFAULT_MODEL",
    "IGNORE_FILE",
    "KINDS",
    "MAX_FRAGMENT_BYTES",
    "MAX_HEADINGS",
    "MULTILINGUAL_MODEL",
    "NO_TRIGGERS",
    "SUFFIXES",
    "TRIGGER_LISTS",
    "Census",
    "Collection",
    "Embedder",
    "FileTriggers",
    "Filter",
    "Fragment",
    "Index",
    "IndexerError",
    "Lookup",
    "ModelUnavailableError",
    "Outline",
    "Passage",
    "Refresher",
    "Shards",
    "Source",
    "Terms",
    "Triggers",
    "UnreadableFragmentError",
    "Vector",
    "Watch",
    "composed",
    "copy_index",
    "cut_at",
    "digest_of",
    "fixed_folder",
    "from_first_prose",
    "front_matter_keys",
    "headings",
    "identifiers_in",
    "is_pinned",
    "model_damage",
    "parse_fragment",
    "plain",
    "read_front_matter",
    "read_triggers",
    "section_level",
    "shards_at",
    "sync",
    "terms_of",
    "with_bare_headings",
    "with_front_matter",
    "without_blobs",
]
