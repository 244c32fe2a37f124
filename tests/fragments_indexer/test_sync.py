import datetime as dt
import os
import threading

import pytest

from fragments_indexer import Collection, Filter, IndexerError, sync, terms_of
from tests.fragments_indexer.indexed_folder import NOTES


def test_notes_are_found_by_word_and_by_meaning(embedded):
    embedded.sync(NOTES)
    assert embedded.find("pgbouncer") == ["ops/pool.md"]
    assert embedded.nearest("baking a loaf") == "food/bread.md"
    assert embedded.nearest("too many database clients") == "ops/pool.md"


def test_keywords_work_before_the_model_has_loaded(indexed):
    indexed.sync(NOTES)
    assert indexed.find("starter") == ["food/bread.md"]
    assert indexed.index.census().unembedded == 2


def test_unchanged_touched_renamed_and_copied_files_are_not_embedded_again(embedded):
    indexed = embedded
    indexed.sync(NOTES)
    assert len(indexed.embedder.texts) == 2
    indexed.reopen()
    os.utime(indexed.folder / "food/bread.md")
    (indexed.folder / "ops").rename(indexed.folder / "database")
    indexed.sync({"copy.md": NOTES["food/bread.md"]})
    assert len(indexed.embedder.texts) == 2
    assert indexed.nearest("too many database clients") == "database/pool.md"
    assert indexed.find("starter") == ["copy.md", "food/bread.md"]


def test_an_edit_embeds_only_the_section_that_changed(embedded):
    note = "# Pool\n## Size\nTen connections.\n## Alarms\n{}"
    embedded.sync({"pool.md": note.format("By pager.")})
    embedded.embedder.texts.clear()
    embedded.sync({"pool.md": note.format("By email.")})
    assert embedded.embedder.texts == ["Pool. Alarms\nBy email."]
    assert embedded.find("pager") == []


def test_a_sync_that_finds_no_change_changes_nothing(indexed):
    indexed.sync(NOTES)
    generation = indexed.index.generation
    indexed.sync(NOTES)
    assert indexed.index.generation == generation


def test_an_edit_that_keeps_size_and_time_is_noticed(indexed):
    indexed.sync({"a.md": "walrus"})
    before = (indexed.folder / "a.md").stat()
    indexed.write({"a.md": "badger"})
    os.utime(indexed.folder / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    indexed.sync()
    assert (indexed.find("walrus"), indexed.find("badger")) == ([], ["a.md"])


def test_a_deleted_note_leaves_the_results_and_the_counts(indexed):
    indexed.sync(NOTES)
    held, absent = terms_of("pgbouncer"), terms_of("trombone")

    def rarity(terms):
        return sum(indexed.index.rarities(terms).values())

    (passage,) = indexed.passages("pgbouncer")
    assert rarity(held) < rarity(absent)
    (indexed.folder / "ops/pool.md").unlink()
    indexed.sync()
    assert indexed.find("pgbouncer") == indexed.index.passages([passage.id]) == []
    assert rarity(held) == rarity(absent)
    assert indexed.index.chunks == indexed.index.census().fragments == 1


@pytest.mark.parametrize(
    ("within", "paths"),
    [
        (Filter(buckets=("ops",)), ["ops/a.md", "ops/db/b.md"]),
        (Filter(buckets=("ops/db",)), ["ops/db/b.md"]),
        (Filter(tags=("URGENT", "db")), ["ops/db/b.md"]),
        (Filter(since=dt.date(2024, 6, 1)), ["ops/db/b.md"]),
        (Filter(until=dt.date(2024, 1, 1)), ["ops/a.md"]),
        (Filter(collections=("other",)), ["opsx/c.md"]),
    ],
)
def test_a_search_can_be_narrowed(indexed, within, paths):
    indexed.sync(
        {
            "ops/a.md": "---\ntags: urgent\ndate: 2024-01-01\n---\nwalrus",
            "ops/db/b.md": "---\ntags: Urgent db\ndate: 2024-06-01\n---\nwalrus",
            "opsx/c.md": "walrus",
        }
    )
    sync(indexed.index, Collection("other", indexed.folder, "opsx/*.md"))
    assert indexed.find("walrus", within) == paths
    assert [outline.path for outline in indexed.index.outlines(within)] == paths


@pytest.mark.parametrize(("saved", "typed"), [("\u00e9", "e\u0301"), ("e\u0301", "\u00e9")])
def test_accents_in_names_match_in_either_unicode_form(indexed, saved, typed):
    indexed.sync({(path := f"{saved}/a.md"): f"---\ntags: {saved}\n---\nwalrus"})
    within = Filter(buckets=(typed,), tags=(typed,))
    assert indexed.find("walrus", within) == [each.path for each in indexed.index.outlines(within)]
    assert indexed.find("walrus", within) == [path]
    assert list(Collection("some", indexed.folder, f"{typed}/*.md").scan()) == [path]
    indexed.sync({".brainignore": f"{typed}/"})
    assert indexed.find("walrus") == []


def test_a_chunk_may_be_embedded_while_it_is_being_put(embedded, monkeypatch):
    """The store does so from two threads, wherever the one that puts gives way."""
    indexed, main = embedded, threading.current_thread()
    monkeypatch.setattr(
        indexed.embedder.precedence,
        "wait_for_urgent",
        lambda: threading.current_thread() is main and indexed.index.embed_batch(),
    )
    indexed.sync(NOTES)
    assert indexed.nearest("baking a loaf") == "food/bread.md"


def test_the_ignore_file_follows_gitignore_syntax(indexed):
    paths = ["a.md", "drafts/b.md", "x.wip.md", "keep.wip.md", "top.md", "deep/top.md"]
    indexed.sync(dict.fromkeys(paths, "walrus"))
    indexed.sync(
        {".brainignore": "\ufeffdrafts/\r\n# comment\r\n*.wip.md\r\n!keep.*\r\n/top.md\r\n"}
    )
    assert indexed.find("walrus") == ["a.md", "deep/top.md", "keep.wip.md"]
    (indexed.folder / ".brainignore").unlink()
    indexed.sync()
    assert indexed.find("walrus") == sorted(paths)


def test_an_unreadable_ignore_file_is_named_and_lets_nothing_in(indexed):
    with pytest.raises(IndexerError, match=r"\.brainignore"):
        indexed.sync({".brainignore": "secret.md".encode("utf-16"), "secret.md": "walrus"})
    assert indexed.find("walrus") == []
