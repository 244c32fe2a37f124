"""Bring an index in line with a folder."""

from collections.abc import Callable, Iterator

from fragments_indexer._collection import Collection, Watch
from fragments_indexer._errors import UnreadableFragmentError
from fragments_indexer._index import Index
from fragments_indexer._markdown import digest_of, parse_fragment
from fragments_indexer._records import Source

_FILES_PER_CHECKPOINT = 96


def sync(
    index: Index,
    collection: Collection,
    *,
    thorough: bool = False,
    watch: Watch | None = None,
    checkpoint: Callable[[], object] = lambda: None,
) -> None:
    """Index by keyword what is new or changed, and drop what is gone.

    A file is read if its stamp changed (or if `thorough`), and indexed only if its content did.
    `checkpoint` is called between files, and may raise to stop.
    """
    known = index.versions(collection.name)
    stamps = {_printable(path): stamp for path, stamp in collection.scan(watch).items()}
    touched: dict[str, str] = {}

    def changed() -> Iterator[Source]:
        for path, stamp in sorted(stamps.items()):
            old_stamp, old_digest = known.get(path, ("", ""))
            if stamp and stamp == old_stamp and not thorough:
                continue
            checkpoint()
            index.embedder.precedence.wait_for_urgent()
            try:
                content = collection.read(path)
                if (digest := digest_of(content)) != old_digest:
                    yield Source(collection.name, path, stamp, digest, parse_fragment(content))
                elif stamp != old_stamp:
                    touched[path] = stamp
            except UnreadableFragmentError as error:
                cause = "its name is not UTF-8; rename it" if "\\udc" in path else str(error)
                yield Source(collection.name, path, stamp, digest="", content=cause)

    gone = list(known.keys() - stamps.keys())
    for start in range(0, len(gone), _FILES_PER_CHECKPOINT):
        checkpoint()
        index.remove(collection.name, gone[start : start + _FILES_PER_CHECKPOINT])
    index.put(changed())
    index.restamp(collection.name, touched)


def _printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()
