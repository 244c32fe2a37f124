"""Checks that the bank is registered, indexed and not empty."""

import json
from collections.abc import Iterator
from functools import partial

from brain_inject.bank.agent import ALL
from brain_inject.bank.registry import Registry
from brain_inject.doctor._context import CheckContext
from brain_inject.doctor.findings import Finding, first_few
from brain_inject.errors import NoBankError
from brain_inject.protocol import operations
from brain_inject.text.printing import counted

_MAX_FILE_PROBLEMS = 20


def index(context: CheckContext) -> Iterator[Finding]:
    """Check that the index matches the files, and that the refresher watches them."""
    if isinstance(report := context.index_report_or_error, str):
        fix = "mend what it names; if that is the Qdrant server, start it or unset `qdrant_url`"
        yield Finding("problem", f"the index cannot be opened: {report}", fix)
        return
    status = report.status
    reconcile = partial(context.client.call, operations.RECONCILE, None)
    if status.failure:
        fix = "mend what it names, then run `brain-inject index`"
        yield Finding("problem", f"indexing has stopped: {status.failure}", fix, reconcile)
    elif report.stale:
        message = f"the index is stale for {first_few(report.stale)}"
        yield Finding("problem", message, "read every file again", reconcile)
    elif not status.up_to_date:
        yield Finding("note", "indexing is under way", "`brain-inject index` waits for it")
    else:
        yield Finding("ok", f"{counted(status.fragments, 'fragment')} indexed as on disk")
    if not report.watching:
        yield Finding(
            "note",
            "the refresher cannot watch every folder, so it looks for edits every 15 seconds",
            "restore a folder that is gone; on Linux, raise fs.inotify.max_user_watches",
        )
    problems = [problem for problem in status.problems if problem != status.failure]
    if len(problems) > _MAX_FILE_PROBLEMS:
        rest = len(problems) - _MAX_FILE_PROBLEMS
        problems[_MAX_FILE_PROBLEMS:] = [f"and {rest:,} more, which `brain-inject status` lists"]
    for problem in problems:
        fix = "mend the file, or name it in its folder's .brainignore"
        if problem.startswith(str(context.agent.paths.sidecar)):
            fix = "until then, only the triggers in front matter count"
        yield Finding("problem", problem, None if "collection remove" in problem else fix)


def content(context: CheckContext) -> Iterator[Finding]:
    """Check that the searched tiers hold something that may surface."""
    tiers, report, agent = context.settings.tiers, context.index_report, context.agent
    names, config = ", ".join(tiers), agent.paths.settings
    if unknown := [tier for tier in tiers if tier not in report.tiers]:
        fix = f"in {context.file_that_sets('tiers')}, choose among {', '.join(report.tiers)}"
        yield Finding("problem", f"`tiers` names {first_few(unknown)}, which this bank lacks", fix)
    elif report.searched > report.muted:
        muted = f" ({report.muted:,} muted)" if report.muted else ""
        yield Finding(
            "ok", f"recall searches {counted(report.searched, 'fragment')}{muted} in {names}"
        )
    elif report.muted:
        fix = "`brain-inject feedback` lists them, and `feedback clear FRAGMENT` ends a mute"
        yield Finding("problem", f"every fragment in {names} is muted", fix)
    elif filled := [tier for tier, count in report.tiers.items() if count and tier != ALL]:
        fix = f"set `tiers = {json.dumps([*tiers, *filled])}` in {config}"
        message = f"recall searches {names}, which is empty; your notes are in {first_few(filled)}"
        yield Finding("problem", message, fix)
    else:
        yield Finding("problem", f"recall searches {names}, which is empty", _how_to_fill(context))


def _how_to_fill(context: CheckContext) -> str:
    agent = context.agent
    if stray_files := sorted(
        file.name for file in agent.paths.folder.glob("*.md") if file != agent.paths.readme
    ):
        return f"move {first_few(stray_files)} from {agent.paths.folder} into {agent.fragments}"
    if (ignore := agent.fragments / ".brainignore").exists():
        return f"see whether {ignore} leaves everything out"
    return "add notes with `brain-inject remember TEXT` or `brain-inject import`"


def registration(context: CheckContext) -> Iterator[Finding]:
    """Check that the folder has a registered bank."""
    registry = Registry(context.home)
    try:
        agent = registry.find(context.folder)
    except NoBankError:
        if (root := registry.nearest_bank(context.folder)) is None:
            fix = "run `brain-inject init` in the project's root"
            yield Finding("problem", f"{context.folder} has no bank", fix)
        else:
            message = f"{root / '.brain'} is not registered, as after a clone, so it does nothing"
            yield Finding("problem", message, f"if you trust it, run `brain-inject init` in {root}")
    else:
        added = (
            f", with {first_few([c.name for c in agent.collections])}" if agent.collections else ""
        )
        place = f", in a worktree of {agent.main_root}" if agent.main_root else ""
        yield Finding("ok", f"{agent.name} reads {agent.fragments}{added}{place}")
