"""Files as people save them give the clean file's result, or are named with the cause."""

import datetime as dt
import os
import sys
import unicodedata
from itertools import count

import pytest

from tests.fragments_indexer.indexed_folder import NOTES

CLEAN = "---\ntitle: Café\ntags: [été]\ndate: 2024-03-25\n---\n\nThe walrus\nate crème brûlée.\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("note.md", CLEAN),
        ("note.md", CLEAN.replace("\n", "\r\n")),
        ("note.md", CLEAN.replace("\n", "\r")),
        ("note.md", "\ufeff" + CLEAN),
        ("note.md", "\n\n" + CLEAN.rstrip()),
        ("note.md", CLEAN.replace("---\n", "--- \n")),
        ("note.md", unicodedata.normalize("NFD", CLEAN)),
        ("note.md", CLEAN.replace("brûlée", "\x1b[1;32mbrûlée\x1b[0m")),
        ("NOTE.MD", CLEAN),
        ("note.markdown", CLEAN),
        ("note.txt", CLEAN),
        ("my notes/it's a 🚀 note.md", CLEAN),
    ],
    ids=count(),
)
def test_each_way_of_saving_gives_the_same_passage(indexed, name, content):
    indexed.sync({name: content})
    (passage,) = indexed.passages("brûlée")
    assert (passage.path, passage.title, passage.tags) == (name, "Café", ("été",))
    assert (passage.date, passage.text) == (dt.date(2024, 3, 25), "The walrus\nate crème brûlée.")
    assert indexed.problems() == {}


def test_a_note_without_a_heading_is_called_after_its_file(indexed):
    indexed.sync({"cafe\u0301-opening_hours.md": "Nine to five."})
    assert [passage.title for passage in indexed.passages("café")] == ["café opening hours"]


def test_empty_files_and_editors_leftovers_are_passed_over(indexed):
    leftovers = [".a.md.swp", "a.md~", "#a.md#", ".#a.md", "._a.md", "a.md.tmp", ".trash/a.md"]
    indexed.sync({**dict.fromkeys(["a.md", *leftovers], "walrus"), "b.md": "", "c.md": " \n"})
    assert indexed.find("walrus") == ["a.md"]
    assert (indexed.index.census().fragments, indexed.problems()) == (1, {})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("walrus café".encode("cp1252"), "not UTF-8"),
        ("walrus".encode("utf-16"), "not UTF-8"),
        ("walrus".encode("utf-16-le"), "not UTF-8"),
        ("walrus " * 700_000, "larger than"),
    ],
    ids=["cp1252", "utf-16", "utf-16 without a mark", "too large"],
)
def test_a_bad_file_is_named_until_mended_and_stops_no_other(indexed, content, cause):
    indexed.sync({"bad.md": "walrus"})
    indexed.sync({"bad.md": content, **NOTES})
    assert cause in indexed.problems()["bad.md"]
    assert indexed.find("walrus pgbouncer starter") == sorted(NOTES)
    indexed.sync({"bad.md": "walrus"})
    assert (indexed.find("walrus"), indexed.problems()) == (["bad.md"], {})


def test_a_note_with_an_unclear_date_is_named_but_still_found(indexed):
    indexed.sync({"a.md": "---\ndate: 01/02/2024\n---\nwalrus"})
    assert "01/02/2024" in indexed.problems()["a.md"]
    assert indexed.find("walrus") == ["a.md"]


def test_links_are_named_and_never_followed(indexed, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/secret.md").write_text("walrus")
    links = {
        "file.md": tmp_path / "outside/secret.md",
        "folder": tmp_path / "outside",
        "loop": indexed.folder,
        "self.md": "self.md",
        "dangling.md": "gone",
    }
    for name, target in links.items():
        (indexed.folder / name).symlink_to(target)
    (indexed.folder / "knot").symlink_to("knot")
    indexed.sync(NOTES)
    assert indexed.find("walrus pgbouncer") == ["ops/pool.md"]
    assert {path for path, cause in indexed.problems().items() if "link" in cause} == set(links)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read everything")
def test_what_may_not_be_read_is_named(indexed):
    indexed.write({"shut/a.md": "walrus", "b.md": "walrus"})
    (indexed.folder / "shut").chmod(0o100)
    (indexed.folder / "b.md").chmod(0)
    indexed.sync()
    (indexed.folder / "shut").chmod(0o700)
    assert indexed.problems() == {
        "shut": "a folder that may not be read",
        "b.md": "permission denied",
    }


def test_a_pipe_is_named_and_not_waited_for(indexed):
    os.mkfifo(indexed.folder / "pipe.md")
    indexed.sync()
    assert indexed.problems() == {"pipe.md": "not a regular file"}


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS refuses such a name")
def test_a_name_that_is_not_utf8_is_named(indexed):
    indexed.sync({os.fsdecode(b"caf\xe9.md"): "walrus", **NOTES})
    assert list(indexed.problems().values()) == ["its name is not UTF-8; rename it"]
    assert indexed.find("pgbouncer") == ["ops/pool.md"]
