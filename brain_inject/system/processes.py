"""Run our own modules as child processes, where long work cannot hold up a prompt."""

import os
import subprocess
import sys


def python_command(python: str) -> list[str]:
    """Give the words that start a Python, ignoring cwd, locale and PYTHON variables."""
    return [python, "-E", "-P", "-X", "utf8"]


def module_command(module: str) -> list[str]:
    """Give the command that runs one of our modules in this Python."""
    return [*python_command(sys.executable), "-m", module]


def run_child(root: str, variables: dict[str, str], module: str, *arguments: str) -> str | None:
    """Run one of our modules in a project at low priority. Give its error text if it fails."""
    result = subprocess.run(
        ["nice", *module_command(module), *arguments],
        cwd=root,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        check=False,
    )
    if result.returncode:
        return result.stderr.strip()[-2000:] or f"exit status {result.returncode}"
    return None
