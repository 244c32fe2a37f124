"""Projects in real git repositories."""

import json
import uuid

from tests.rigs.notes import NOTES
from tests.rigs.user import Project, write_files

HARBOUR = "The harbour crane jams in frost, so grease its slewing ring before lifting."
ABOUT_HARBOUR = "Why does the harbour crane jam in frost? Should I grease the slewing ring?"
HARBOUR_PATH = "the-harbour-crane-jams-in-frost-so-grease.md"


def empty_repository(user, files=None):
    """Make a repository whose branch `old` is older than anything that is added later."""
    project = Project(user, user.folder / f"repository-{uuid.uuid4().hex[:6]}")
    project.git("init", "--initial-branch", "main")
    write_files(project.root, {"README": "A shop.\n", **(files or {})})
    commit(project)
    project.git("branch", "old")
    return project


def repository(user, notes=NOTES, files=None):
    """Make a repository, run `init` in it, and commit the bank."""
    project = empty_repository(user, files)
    project.write(notes)
    project.run("init")
    commit(project)
    return project


def commit(project):
    project.git("add", "-A")
    project.git("commit", "--allow-empty", "-m", "Work")


def changes(project):
    """Give the paths that `git add -A` would add, change or delete."""
    return [line[3:] for line in project.git("status", "--porcelain", "-uall").splitlines()]


def clone_of(project, user=None, root=None):
    root = root or project.root.with_name(f"clone-{uuid.uuid4().hex[:6]}")
    project.git("clone", "--quiet", ".", root)
    return Project(user or project.user, root)


def worktree_of(project, *branch):
    root = project.root.with_name(f"worktree-{uuid.uuid4().hex[:6]}")
    project.git("worktree", "add", "--quiet", root, *branch)
    worktree = Project(project.user, root)
    worktree.claude_settings = project.claude_settings  # which Claude Code reads there
    return worktree


def findings(project, check, status=0):
    """Give what one of `doctor`'s checks has to say, apart from `ok`."""
    found = json.loads(project.run("doctor", "--json", status=status).stdout)["findings"]
    return [each for each in found if each["check"] == check and each["status"] != "ok"]
