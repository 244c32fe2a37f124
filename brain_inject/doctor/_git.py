"""Checks that git neither loses nor exposes anything, and that the team's part is in order."""

import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.bank.collections import missing_team_collections
from brain_inject.bank.migration import left_behind
from brain_inject.bank.project_files import EXCLUDED, SHARED
from brain_inject.bank.registry import Registry
from brain_inject.doctor._context import CheckContext
from brain_inject.doctor.findings import Finding, first_few
from brain_inject.harnesses.hook_files import neighbours_of
from brain_inject.harnesses.table import HARNESSES
from brain_inject.system.git import (
    ask_git,
    checkout_of,
    in_main_checkout,
    is_ignored,
    is_tracked,
    tracked_in,
)
from brain_inject.system.git_exclude import exclude
from brain_inject.text.printing import counted


def git(context: CheckContext) -> Iterator[Finding]:
    """Check what git tracks and ignores of the bank and the hooks."""
    agent = context.agent
    findings = [*_left_in_project(agent), *_team_collections(agent)]
    if in_repository := checkout_of(Path(agent.root)):
        findings += [*_committed(agent), *_not_ignored(agent), *_team_notes(agent)]
        findings += _second_agent(agent, Registry(context.home))
    where = "out of git's reach" if in_repository else "outside the project"
    yield from findings or [Finding("ok", f"private data is {where}, in {agent.paths.private}")]


def _left_in_project(agent: Agent) -> Iterator[Finding]:
    if places := [str(each.relative_to(agent.root)) for each in left_behind(agent)]:
        yield Finding(
            "problem",
            f"private data is within git's reach: {first_few(places)}; an earlier release"
            " has written it since the upgrade, or git has brought it",
            "keep what you need, and delete it: `move NOTE --private` takes a note, and `store"
            " import` what the earlier release's `store export` prints",
        )


def _team_collections(agent: Agent) -> Iterator[Finding]:
    listed = missing_team_collections(agent)
    if names := [each.name for each in listed if Path(agent.root, each.path).is_dir()]:
        message = f"the team has collections that you lack: {first_few(names)}"
        yield Finding("note", message, "if you trust them, run `brain-inject init`")


def _committed(agent: Agent) -> Iterator[Finding]:
    folder = agent.paths.folder
    names = sorted({path.partition("/")[0] for path in tracked_in(folder)} - set(SHARED))
    private = [folder / name for name in names if not name.endswith(".md")]
    if files := [*private, *filter(is_tracked, _hook_files(agent))]:
        paths = shlex.join(map(str, files))
        yield Finding(
            "problem",
            f"git tracks what belongs to this machine: {first_few([f.name for f in files])}",
            f"run `git rm -r --cached {paths}`; what was committed stays in the history",
        )


def _not_ignored(agent: Agent) -> Iterator[Finding]:
    def ignore_them() -> None:
        exclude(Path(agent.root), EXCLUDED)
        for harness in HARNESSES.values():
            harness.keep_out_of_git(agent)

    files = [each for each in (agent.paths.id, *_hook_files(agent)) if each.exists()]
    if seen := [f.name for f in files if not (is_ignored(f, f.parent) or is_tracked(f))]:
        message = f"`git add -A` would commit {first_few(seen)}"
        yield Finding("problem", message, "name them in .git/info/exclude", ignore_them)


def _team_notes(agent: Agent) -> Iterator[Finding]:
    listed = partial(ask_git, agent.fragments, "ls-files", "-z", "--others", "--exclude-standard")
    notes = agent.notes.scan().keys()
    if not agent.fragments.is_dir():
        message = "this checkout has no .brain/fragments, as on a branch older than the bank"
        yield Finding("note", message, "merge the branch that has the team's notes")
    elif ignored := notes & set(listed("--ignored").split("\0")):
        message = f"git ignores {counted(len(ignored), 'team note')}, which `git clean -x` deletes"
        yield Finding("note", message, "commit them, or `brain-inject move NOTE --private`")
    elif new := notes & set(listed().split("\0")):
        message = f"{counted(len(new), 'team note')} not yet in git, which `git clean` deletes"
        yield Finding("note", message, "commit them, or `brain-inject move NOTE --private`")


def _second_agent(agent: Agent, registry: Registry) -> Iterator[Finding]:
    main = in_main_checkout(Path(agent.root))
    for other in neighbours_of(agent, registry):
        if other.root == str(main):
            message = f"this worktree has an agent of its own, apart from that of {main}"
            yield Finding("note", message, "to have one for both, run `brain-inject erase` here")


def _hook_files(agent: Agent) -> list[Path]:
    return [file for harness in HARNESSES.values() for file in harness.files_in_project(agent)]
