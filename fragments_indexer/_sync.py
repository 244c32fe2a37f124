"""Bring an index in line with a folder."""

from collections.abc import Iterator

from fragments_indexer._collection import Collection, Watch
from fragments_indexer._errors import UnreadableFragmentError
from fragments_indexer._index import Index
from fragments_indexer._markdown import digest_of, parse_fragment
from fragments_indexer._records import Source


def sync(
    index: Index, collection: Collection, *, thorough: bool = False, watch: Watch | None = None
) -> None:
    """Index by keyword what is new or changed, and drop what is gone.

    A file is read if its stamp changed (or if `thorough`), and indexed only if its content did.
    """
    known = index.versions(collection.name)
    stamps = {_printable(path): stamp for path, stamp in collection.scan(watch).items()}
    touched: dict[str, str] = {}

    def changed() -> Iterator[Source]:
        for path, stamp in sorted(stamps.items()):
            old_stamp, old_digest = known.get(path, ("", ""))
            if stamp and stamp == old_stamp and not thorough:
                continue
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

    index.remove(collection.name, known.keys() - stamps.keys())
    index.put(changed())
    index.restamp(collection.name, touched)


def _printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()
