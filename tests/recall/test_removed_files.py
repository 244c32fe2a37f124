"""A note that names a file which has left the repository."""

import pytest

from brain_inject.walker.removed_files import RemovedFiles
from tests.rigs.commands import report
from tests.rigs.user import write_files
from tests.rigs.waiting import eventually

FILES = [
    "src/old.py",
    "src/moved.py",
    "src/café.py",
    "build",
    ".env",
    "app/[id]/page.tsx",
    "back.py",
    "Makefile",
    "My Notes.md",
]


@pytest.fixture
def repository(project):
    write_files(project.root, {name: name for name in FILES})
    project.git("init")
    project.git("add", *(f":(literal){name}" for name in FILES))
    project.git("commit", "-m", "Begin")
    return project


def test_only_names_that_now_mean_no_file_are_gone(repository):
    repository.git("rm", "-r", "src/old.py", "src/café.py", "build", "app", "back.py")
    repository.git("rm", "--cached", ".env")
    repository.git("mv", "src/moved.py", "moved.py")
    repository.git("commit", "-m", "Tidy")
    repository.git("checkout", "HEAD~", "back.py")
    (removed := RemovedFiles(repository.root)).refresh(timeout=None)
    gone = ["src/old.py", "old.py", "src/moved.py", "café.py", "app/[id]/page.tsx"]
    text = "See `./src/old.py:12`, [old.py](x), src/moved.py. Also café.py and app/[id]/page.tsx"
    assert removed.named_in(text) == gone
    assert removed.named_in("moved.py, build, .env, back.py, never.py, lib/old.py, bold.py") == []


def test_a_file_is_found_as_people_write_its_name(repository):
    repository.git("rm", "src/old.py", "Makefile", "My Notes.md")
    (removed := RemovedFiles(repository.root)).refresh(timeout=None)
    for lead_in in ("@", "../../", f"{repository.root}/"):
        assert removed.named_in(f"See {lead_in}src/old.py.") == ["src/old.py"]
    assert removed.named_in("The Makefile reads `My Notes.md`.") == ["Makefile", "My Notes.md"]


def test_the_block_and_tidy_say_so(repository):
    def block():
        chat = repository.chat()
        chat.fire("SessionStart", source="startup")
        return chat.run("make dinner").block

    repository.write({"zebra.md": "---\ncommands: [make dinner]\n---\nFeed it in src/old.py."})
    repository.index()
    assert ("Feed it" in block(), "no_longer" in block()) == (True, False)
    repository.git("rm", "src/old.py")
    eventually(lambda: 'no_longer_in_repo="src/old.py"' in block())
    assert ("stale", "zebra.md") in [(e["kind"], e["path"]) for e in report(repository, "tidy")]
