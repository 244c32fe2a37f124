"""The table of `doctor`'s checks, and the functions that run them and their repairs."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from brain_inject.doctor import _bank, _git, _hooks, _private, _services, _threshold
from brain_inject.doctor._context import CheckContext, SkippedError
from brain_inject.doctor.findings import Finding
from brain_inject.errors import BrainInjectError
from brain_inject.system.home import Home

Report = list[tuple[str, Finding]]
"""Each finding, with the name of the check that made it."""

_CHECKS: dict[str, Callable[[CheckContext], Iterable[Finding]]] = {
    "index": _bank.index,
    "content": _bank.content,
    "registration": _bank.registration,
    "threshold": _threshold.threshold,
    "repeats": _threshold.repeats,
    "hooks": _hooks.hooks,
    "daemon": _services.daemon,
    "model": _services.model,
    "settings": _services.settings,
    "back ends": _services.back_ends,
    "git": _git.git,
    "private data": _private.private_data,
    "other agents": _private.lost_agents,
}
"""The likeliest causes of stale or missing recall come first."""
_MAX_ROUNDS = 3
"""One repair can uncover the next: the index first, and then the hooks."""


def examine(home: Home, folder: Path, warn: Callable[[str], object]) -> Report:
    """Run every check on a folder's bank."""
    context, report = CheckContext(home, folder, warn), Report()
    for name, check in _CHECKS.items():
        try:
            report.extend((name, finding) for finding in check(context))
        except SkippedError as cause:
            report.append((name, Finding("skipped", f"not checked; see {cause}")))
        except (BrainInjectError, OSError) as error:
            report.append((name, Finding("problem", str(error), "mend what that names")))
    return report


def repair(home: Home, folder: Path, warn: Callable[[str], object]) -> Report:
    """Try each safe fix once. A problem counts as fixed only if a new check does not find it."""
    report, tried = examine(home, folder, warn), Report()
    for _ in range(_MAX_ROUNDS):
        pending = [(name, f) for name, f in report if f.repair and (name, f) not in tried]
        if not pending:
            break
        for name, finding in pending:
            try:
                if finding.repair:
                    finding.repair()
            except (BrainInjectError, OSError) as error:
                warn(f"{name} could not be fixed: {error}")
        report, tried = examine(home, folder, warn), tried + pending
    unresolved = {name for name, finding in report if finding.repair or finding.status == "skipped"}
    fixed = [
        (name, replace(finding, status="fixed", fix=None, repair=None))
        for name, finding in tried
        if name not in unresolved
    ]
    return fixed + report
