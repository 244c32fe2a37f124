"""Is the bank registered, fresh and not empty?"""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import NoneType

from brain_inject._agent import ALL, Registry
from brain_inject.cli._doctor._finding import Finding, Patient, some
from brain_inject.cli._terminal import counted
from brain_inject.errors import NoBankError

_MOST_FILES_NAMED = 20


def index(patient: Patient) -> Iterator[Finding]:
    """Hold the index against the files, and ask after the refresher."""
    if isinstance(found := patient.examined, str):
        fix = "mend what it names; if that is the Qdrant server, start it or unset `qdrant_url`"
        yield Finding("problem", f"the index cannot be opened: {found}", fix)
        return
    status = found.status
    reread = partial(patient.client.call, "doctor.reconcile", None, NoneType)
    if status.failure:
        fix = "mend what it names, then run `brain-inject index`"
        yield Finding("problem", f"indexing has stopped: {status.failure}", fix, reread)
    elif found.stale:
        message = f"the index is stale for {some(found.stale)}"
        yield Finding("problem", message, "read every file again", reread)
    elif not status.up_to_date:
        yield Finding("note", "indexing is under way", "`brain-inject index` waits for it")
    else:
        yield Finding("ok", f"{counted(status.fragments, 'fragment')} indexed as on disk")
    if not found.watching:
        yield Finding(
            "note",
            "the refresher cannot watch every folder, so it looks for edits every 15 seconds",
            "restore a folder that is gone; on Linux, raise fs.inotify.max_user_watches",
        )
    left_out = [problem for problem in status.problems if problem != status.failure]
    if len(left_out) > _MOST_FILES_NAMED:
        rest = len(left_out) - _MOST_FILES_NAMED
        left_out[_MOST_FILES_NAMED:] = [f"and {rest:,} more, which `brain-inject status` lists"]
    for problem in left_out:
        yield Finding("problem", problem, "mend the file, or name it in its folder's .brainignore")


def content(patient: Patient) -> Iterator[Finding]:
    """See that the searched tiers hold something that may surface."""
    tiers, found, agent = patient.settings.tiers, patient.examination, patient.agent
    names, config = ", ".join(tiers), agent.brain / "config.toml"
    if unknown := [tier for tier in tiers if tier not in found.tiers]:
        fix = f"in {patient.file_that_sets('tiers')}, choose among {', '.join(found.tiers)}"
        yield Finding("problem", f"`tiers` names {some(unknown)}, which this bank lacks", fix)
    elif found.searched > found.muted:
        muted = f" ({found.muted:,} muted)" if found.muted else ""
        yield Finding(
            "ok", f"recall searches {counted(found.searched, 'fragment')}{muted} in {names}"
        )
    elif found.muted:
        fix = "`brain-inject feedback` lists them, and `feedback clear FRAGMENT` ends a mute"
        yield Finding("problem", f"every fragment in {names} is muted", fix)
    elif filled := [tier for tier, count in found.tiers.items() if count and tier != ALL]:
        fix = f"set `tiers = {json.dumps([*tiers, *filled])}` in {config}"
        message = f"recall searches {names}, which is empty; your notes are in {some(filled)}"
        yield Finding("problem", message, fix)
    else:
        yield Finding("problem", f"recall searches {names}, which is empty", _how_to_fill(patient))


def _how_to_fill(patient: Patient) -> str:
    agent = patient.agent
    if strays := sorted(file.name for file in agent.brain.glob("*.md")):
        return f"move {some(strays)} from {agent.brain} into {agent.fragments}"
    if (ignore := agent.fragments / ".brainignore").exists():
        return f"see whether {ignore} leaves everything out"
    return "add notes with `brain-inject remember TEXT` or `brain-inject import`"


def registration(patient: Patient) -> Iterator[Finding]:
    """See that the folder has a live bank. Only one that has moved is registered unasked."""
    registry = Registry(patient.home)
    try:
        agent = registry.find(patient.folder)
    except NoBankError:
        if (root := registry.nearest_brain(patient.folder)) is None:
            fix = "run `brain-inject init` in the project's root"
            yield Finding("problem", f"{patient.folder} has no bank", fix)
        elif former := registry.moved_from(root):
            message = f"the bank has moved from {Path(former.root)}, and is not registered here"
            fix = f"run `brain-inject init` in {root}"
            yield Finding("problem", message, fix, lambda: registry.register(root))
        else:
            message = f"{root / '.brain'} is not registered, as after a clone, so it does nothing"
            yield Finding("problem", message, f"if you trust it, run `brain-inject init` in {root}")
    else:
        added = f", with {some([c.name for c in agent.collections])}" if agent.collections else ""
        yield Finding("ok", f"{agent.name} reads {agent.fragments}{added}")
