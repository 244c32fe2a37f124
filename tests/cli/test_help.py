"""`--help` shows the everyday commands, and `--help-all` every command."""

import re

import pytest
import typer
from typer.testing import CliRunner

from brain_inject.cli.app import make_app


def help_for(option):
    result = CliRunner().invoke(make_app(option), [option], env={"COLUMNS": "200"})
    assert result.exit_code == 0
    return re.findall(r"^│ ([a-z]+) ", result.output, re.MULTILINE), result.output


def test_help_shows_a_few_commands_and_the_way_to_the_rest():
    few, text = help_for("--help")
    every, _ = help_for("--help-all")
    assert {"init", "remember", "search", "why", "doctor"} <= set(few)
    assert (few[0], len(few) <= 15) == ("init", True)
    assert sorted(every) == sorted(typer.main.get_command(make_app()).commands)
    assert f"`brain-inject --help-all` lists {len(every) - len(few)} more" in text


@pytest.mark.parametrize(("typed", "meant"), [("serch", "search"), ("tidi", "tidy")])
def test_a_typo_is_answered_with_the_command_meant(typed, meant):
    result = CliRunner().invoke(make_app(typed), [typed])
    assert (result.exit_code, f"Did you mean '{meant}'" in result.stderr) == (2, True)
