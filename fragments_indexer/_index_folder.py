"""An index's folder: whether the catalog in it can be used, and what is kept when it cannot."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from fragments_indexer._catalog import Catalog
from fragments_indexer._shard import HOST_FILE

_FORMAT = 7
"""The index's format. Raise it when parsing, chunking, terms, tables or payloads change: every
index then rebuilds."""

_RECIPE, _CATALOG = "recipe", "catalog.sqlite"
_MIN_FREE_BYTES = 2 * 1024 * 1024


class IndexFolder:
    """Opens the catalog that was made with a model and a size of chunk, or else starts one.

    One that was made with others is kept until the new one has a vector. A misspelt model never
    makes any, so mending its name brings the old catalog back.
    """

    def __init__(self, folder: Path, model: str, chunk_chars: int) -> None:
        self._folder, self._previous = folder, folder / "previous"
        self._recipe = f"format {_FORMAT}, model {model}, chunks of {chunk_chars}\n".encode()

    def open_catalog(self) -> Catalog:
        """Give the catalog, which is empty unless the one there is whole and of this recipe."""
        if _recipe_in(self._previous) == self._recipe:
            self._clear()
            _move_catalog(self._previous, self._folder)
            self.drop_previous()
        if (recipe := _recipe_in(self._folder)) == self._recipe:
            with suppress(sqlite3.DatabaseError):
                if (catalog := Catalog(self._folder / _CATALOG)).chunk_count():
                    return catalog
                catalog.close()  # a file cut down to nothing opens as a new catalog
        self.check_disk_space()  # a healthy catalog does not open on a full disk either
        is_of_use = recipe != self._recipe and recipe.startswith(b"format %d," % _FORMAT)
        if is_of_use and not self._previous.exists():
            _move_catalog(self._folder, self._previous)
        self._clear()
        catalog = Catalog(self._folder / _CATALOG)
        (self._folder / _RECIPE).write_bytes(self._recipe)
        return catalog

    def drop_previous(self) -> None:
        """Delete the catalog that was kept, if there is one."""
        shutil.rmtree(self._previous, ignore_errors=True)

    def mark_damaged(self) -> None:
        """See to it that the catalog is not opened again."""
        with suppress(OSError):
            (self._folder / _RECIPE).unlink()

    def check_disk_space(self) -> None:
        """Raise the system's own error unless an index could be written here."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=self._folder) as trial:
            trial.write(bytes(_MIN_FREE_BYTES))

    def _clear(self) -> None:
        for entry in set(self._folder.iterdir()) - {self._previous, self._folder / HOST_FILE}:
            if entry.is_dir():
                shutil.rmtree(entry, ignore_errors=True)
            else:
                entry.unlink()


def copy_catalog(source: Path, folder: Path) -> None:
    """Copy a catalog, which may be open, into a new folder."""
    recipe = (source / _RECIPE).read_bytes()
    folder.mkdir(parents=True)
    with (
        closing(sqlite3.connect(source / _CATALOG)) as catalog,
        closing(sqlite3.connect(folder / _CATALOG)) as copy,
    ):
        catalog.backup(copy)
    (folder / _RECIPE).write_bytes(recipe)


def _recipe_in(folder: Path) -> bytes:
    return file.read_bytes() if (file := folder / _RECIPE).exists() else b""


def _move_catalog(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for file in (*source.glob(f"{_CATALOG}*"), source / _RECIPE):
        file.replace(target / file.name)
