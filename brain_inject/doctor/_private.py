"""Checks of what is kept outside the project: clashing names, refused requests, lost agents."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from brain_inject.bank.notices import take_notices
from brain_inject.bank.registry import Registry
from brain_inject.doctor._context import CheckContext
from brain_inject.doctor.findings import Finding, first_few
from brain_inject.system.files import first_line, real_path

_MAX_AGENTS = 5


def private_data(context: CheckContext) -> Iterator[Finding]:
    """Check the agent's own private data."""
    agent, notes = context.agent, context.agent.notes
    yield from (Finding("note", line) for line in take_notices(agent))
    if clashes := [path for path in notes.scan() if notes.place_of(path).path != path]:
        message = f"another audience's note has the name of {first_few(sorted(clashes))}"
        yield Finding("note", message, "both are recalled; `brain-inject move` renames one")
    for file in sorted(agent.paths.refused.glob("*.json")):
        message = f"a request from a sandbox was refused: {first_line(file.with_suffix('.txt'))}"
        yield Finding("problem", message, f"run its command again if need be, and delete {file}")


def lost_agents(context: CheckContext) -> Iterator[Finding]:
    """Name the agents whose project is gone. One that worked in this folder comes first."""
    folder = real_path(context.folder)
    lost = Registry(context.home).without_project()
    lost.sort(key=lambda each: not folder.is_relative_to(each.root))
    for each in lost[:_MAX_AGENTS]:
        restore = f"brain-inject init --restore {shlex.quote(str(each.paths.private))}"
        state = "is no longer in" if Path(each.root).is_dir() else "is gone from"
        is_kept = each.paths.record.exists()
        data = "is kept" if is_kept else "was still in its .brain"
        for_clone = f" for a new clone, run `{restore}` in it;" if is_kept else ""
        yield Finding(
            "note",
            f"{each.name}'s project {state} {each.root}, and its private data {data}",
            f"if it has moved, use it there;{for_clone} or else `brain-inject erase {each.id}`",
        )
    if rest := [each.name for each in lost[_MAX_AGENTS:]]:
        yield Finding("note", f"so are the projects of {first_few(rest)}")
