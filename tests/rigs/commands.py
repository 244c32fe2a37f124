"""Run a project's commands in this process, which saves starting Python each time."""

import json
import shlex
from contextlib import chdir

from typer.testing import CliRunner

from brain_inject.cli.app import make_app


def run(project, *arguments, status=0):
    """Give what a command prints. What the real program reports as an error is raised."""
    with project.user.acting(), chdir(project.root):
        result = CliRunner().invoke(make_app(arguments[0]), arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


def report(project, *arguments, status=0):
    return json.loads(run(project, *arguments, "--json", status=status))


def problems(project, *options):
    """Give the findings for which `doctor` exits with 1."""
    findings = report(project, "doctor", *options, status=1)["findings"]
    return [each for each in findings if each["status"] == "problem"]


def follow(project, fix):
    """Run the first command that a fix offers."""
    return run(project, *shlex.split(fix.split("`")[1])[1:])
