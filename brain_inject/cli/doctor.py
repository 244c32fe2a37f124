"""`doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from brain_inject.cli.terminal import JsonFlag, echo, print_json, warn
from brain_inject.doctor.checks import examine, repair
from brain_inject.doctor.findings import Finding
from brain_inject.system.home import Home
from brain_inject.text.printing import counted


def doctor(
    *,
    fix: Annotated[bool, typer.Option("--fix", help="Apply the fixes that are safe.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Find out why recall is stale, silent or repetitive. Exit 1 if something needs you."""
    report = (repair if fix else examine)(Home.find(), Path.cwd(), warn)
    problems = [finding for _, finding in report if finding.status == "problem"]
    if as_json:
        print_json({"ok": not problems, "findings": [_finding_json(*each) for each in report]})
    else:
        _print_report(report)
        echo(f"\n{_summary(problems, after_fix=fix)}", bold=True)
    raise typer.Exit(1 if problems else 0)


def _finding_json(check: str, finding: Finding) -> dict[str, object]:
    return {
        "check": check,
        "status": finding.status,
        "message": finding.message,
        "fix": finding.fix,
        "automatic": finding.repair is not None,
    }


def _print_report(report: list[tuple[str, Finding]]) -> None:
    for name, finding in report:
        if finding.status != "skipped":
            echo(f"{finding.status:9}{name:14}{finding.message}", bold=finding.status == "problem")
        if finding.fix:
            echo(f"{'':23}Fix: {finding.fix}")
    if skipped := [name for name, finding in report if finding.status == "skipped"]:
        echo(f"{'skipped':9}{', '.join(skipped)}", dim=True)


def _summary(problems: list[Finding], *, after_fix: bool) -> str:
    if not problems:
        return "Nothing needs you. If a note did not surface, ask `brain-inject why FRAGMENT`."
    fixable = 0 if after_fix else sum(finding.repair is not None for finding in problems)
    hint = f" `brain-inject doctor --fix` can see to {fixable}." if fixable else ""
    return f"{counted(len(problems), 'problem')}.{hint}"
