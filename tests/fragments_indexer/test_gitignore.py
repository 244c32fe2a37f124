"""A collection heeds `.gitignore` as git does, and watches only what it reads."""

import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from fragments_indexer import Collection
from fragments_indexer._watching import make_watcher
from tests.rigs.user import write_files

NOTES = ["a.md", "build/b.md", "docs/c.md", "docs/draft-d.md", "docs/keep/draft-e.md", "src/f.txt"]


@pytest.fixture
def top(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    write_files(tmp_path, dict.fromkeys(NOTES, "A walrus."))
    return tmp_path


def scanned(folder, glob=None):
    return sorted(Collection("notes", folder, glob, heeds_git=True).scan())


@pytest.mark.parametrize(
    "rules",
    [
        {".gitignore": "build/\n*.txt\n"},
        {".gitignore": "\ufeffdraft-*\r\n", "docs/keep/.gitignore": "!draft-e.md\n"},
        {".gitignore": "/docs/*/*\n!/docs/keep/*e.md\n"},
        {".gitignore": "docs/keep\n!docs/keep/draft-e.md\n"},
        {".gitignore": b"!\n\\\n[z-a]\n# caf\xe9\n/a.md\n"},
        {".git/info/exclude": "c.md\na.md\n", "docs/.gitignore": "!c.md\n/keep/"},
        {"build/.gitignore": "*"},
        {".gitignore": "/*\n!/docs/\n"},
        {".gitignore": "docs/**\n!docs/c.md\n"},
    ],
)
def test_it_reads_what_git_would_add(top, rules):
    write_files(top, rules)
    for folder in (top, top / "docs"):
        command = ["git", "ls-files", "--others", "--exclude-standard", "*.md", "*.txt"]
        for_git = subprocess.check_output(command, cwd=folder, text=True).split()
        assert scanned(folder) == for_git


@pytest.mark.parametrize("rules", [{".gitignore": "docs"}, {"docs/.gitignore": "*"}])
def test_a_folder_that_the_person_has_named_is_read_though_git_ignores_it(top, rules):
    write_files(top, rules)
    assert scanned(top / "docs/keep") == ["draft-e.md"]


def test_what_a_glob_spells_out_is_read_though_git_ignores_it(top):
    write_files(top, {".gitignore": "a.md\ndocs/\nbuild\n"})
    assert scanned(top, "a.md,docs/keep/**,b.*") == ["a.md", "docs/keep/draft-e.md"]


def test_brainignore_overrules_git_and_a_virtual_environment_is_no_memory(top):
    files = {"env/pyvenv.cfg": "", "env/lib/LICENSE.txt": "MIT", ".gitignore": "a.md\nbuild\ndocs"}
    write_files(top, files | {".brainignore": "!a.md"})
    assert scanned(top) == ["a.md", "src/f.txt"]


def test_a_repositorys_licence_and_files_for_tools_are_no_memory_unless_asked_for(top):
    others = ["LICENSE.md", "LICENSE-MIT.txt", "src/CMakeLists.txt", "requirements-dev.txt"]
    write_files(top, dict.fromkeys([*others, "requirements.txt", "docs/requirements.md"], "Text."))
    assert scanned(top) == sorted([*NOTES, "docs/requirements.md"])
    assert scanned(top, "requirements.txt") == ["requirements.txt"]
    write_files(top, {".brainignore": "!LICENSE.md"})
    assert "LICENSE.md" in scanned(top)


class Watching:
    def __init__(self, folder, glob=None):
        self.collection = Collection("notes", folder, glob, heeds_git=True)
        self.heard = threading.Event()
        self.watcher = make_watcher([folder], self.heard.set)

    def scan(self):
        self.heard.clear()
        self.watcher.before_scan()
        self.collection.scan(self.watcher.watch)
        self.watcher.after_scan()

    def close(self):
        self.watcher.close()


def watched_folders(top):
    infos = (each.read_text() for each in Path("/proc/self/fdinfo").iterdir() if each.exists())
    text = "".join(infos)
    folders = (each for each in top.rglob("*") if each.is_dir())
    return sorted(str(f.relative_to(top)) for f in folders if f" ino:{f.stat().st_ino:x} " in text)


@pytest.mark.skipif(sys.platform != "linux", reason="counts inotify's watches")
@pytest.mark.parametrize(("glob", "folders"), [(None, ["docs", "src"]), ("docs/*.md", ["docs"])])
def test_only_the_folders_that_are_read_are_watched(top, glob, folders):
    write_files(top, {"node_modules/a/b.md": "", ".venv/lib/a.txt": ""})
    with closing(Watching(top, glob)) as watching:
        watching.scan()
        write_files(top, {".gitignore": "build\nkeep"})
        assert watching.heard.wait(30)
        watching.scan()
        assert watched_folders(top) == folders
    assert watched_folders(top) == []


def test_only_a_change_to_a_note_sets_a_scan_going(top):
    write_files(top, {".gitignore": "build\nout\n", "other/a.md": ""})
    with (
        closing(Watching(top, "*.md,!other/*")) as watching,
        closing(Watching(top / "other")) as last,
    ):
        watching.scan(), last.scan()
        write_files(top, dict.fromkeys(["build.log", "build/b.md", "out/c.md", "src/a.py"], "x"))
        write_files(top, {"other/a.md": "Events come in order, so this one is the last."})
        assert last.heard.wait(30)
        assert not watching.heard.is_set()
        write_files(top, {"src/new.md": "A badger."})
        assert watching.heard.wait(30)
