"""`doctor`: the likeliest causes of stale or missing recall first, then the machinery."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from brain_inject._home import Home
from brain_inject.cli._doctor._finding import Finding, Patient, SkippedError
from brain_inject.cli._terminal import JsonFlag, counted, say, say_json, warn
from brain_inject.errors import BrainInjectError

Report = list[tuple[str, Finding]]

_MOST_ROUNDS = 3
"""One repair can uncover the next: a moved bank first, and then its hooks."""


def doctor(
    *,
    fix: Annotated[bool, typer.Option("--fix", help="Apply the fixes that are safe.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Find out why recall is stale, silent or repetitive. Exit 1 if something needs you."""
    report = _repaired() if fix else _examined()
    problems = [finding for _, finding in report if finding.status == "problem"]
    if as_json:
        say_json({"ok": not problems, "findings": [_for_programs(*each) for each in report]})
    else:
        _print(report)
        say(f"\n{_verdict(problems, tried=fix)}", bold=True)
    raise typer.Exit(1 if problems else 0)


def _examined() -> Report:
    from brain_inject.cli._doctor import _bank, _hooks, _machinery, _threshold

    checks: dict[str, Callable[[Patient], Iterable[Finding]]] = {
        "index": _bank.index,
        "content": _bank.content,
        "registration": _bank.registration,
        "threshold": _threshold.threshold,
        "repeats": _threshold.repeats,
        "hooks": _hooks.hooks,
        "daemon": _machinery.daemon,
        "model": _machinery.model,
        "settings": _machinery.settings,
        "back ends": _machinery.back_ends,
    }
    patient, report = Patient(Home.find(), Path.cwd()), Report()
    for name, check in checks.items():
        try:
            report.extend((name, finding) for finding in check(patient))
        except SkippedError as cause:
            report.append((name, Finding("skipped", f"not checked; see {cause}")))
        except (BrainInjectError, OSError) as error:
            report.append((name, Finding("problem", str(error), "mend what that names")))
    return report


def _repaired() -> Report:
    """Try each safe fix once. A problem counts as fixed only if the next look does not find it."""
    report, tried = _examined(), Report()
    for _ in range(_MOST_ROUNDS):
        due = [(name, f) for name, f in report if f.repair and (name, f) not in tried]
        if not due:
            break
        for name, finding in due:
            try:
                if finding.repair:
                    finding.repair()
            except (BrainInjectError, OSError) as error:
                warn(f"{name} could not be fixed: {error}")
        report, tried = _examined(), tried + due
    still = {name for name, finding in report if finding.repair or finding.status == "skipped"}
    fixed = [
        (n, replace(f, status="fixed", fix=None, repair=None)) for n, f in tried if n not in still
    ]
    return fixed + report


def _for_programs(check: str, finding: Finding) -> dict[str, object]:
    return {
        "check": check,
        "status": finding.status,
        "message": finding.message,
        "fix": finding.fix,
        "automatic": finding.repair is not None,
    }


def _print(report: Report) -> None:
    for name, finding in report:
        if finding.status != "skipped":
            say(f"{finding.status:9}{name:14}{finding.message}", bold=finding.status == "problem")
        if finding.fix:
            say(f"{'':23}Fix: {finding.fix}")
    if skipped := [name for name, finding in report if finding.status == "skipped"]:
        say(f"{'skipped':9}{', '.join(skipped)}", dim=True)


def _verdict(problems: list[Finding], *, tried: bool) -> str:
    if not problems:
        return "Nothing needs you. If a note did not surface, ask `brain-inject why FRAGMENT`."
    safe = 0 if tried else sum(finding.repair is not None for finding in problems)
    offer = f" `brain-inject doctor --fix` can see to {safe}." if safe else ""
    return f"{counted(len(problems), 'problem')}.{offer}"
