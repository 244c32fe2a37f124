"""Every command, option and Python name of release 0.1.0 is still there."""

import inspect
import re
import sys
from importlib import import_module
from importlib.metadata import entry_points

import pytest

from tests.release.conftest import SURFACE


@pytest.mark.parametrize(("command", "options"), SURFACE["commands"].items())
def test_a_command_has_its_options(command, options, monkeypatch, capsys):
    (program,) = entry_points(group="console_scripts", name="brain-inject")
    monkeypatch.setattr(sys, "argv", ["brain-inject", *command.split(), "--help"])
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit) as ending:
        program.load()()
    printed = capsys.readouterr().out
    assert (ending.value.code, f"brain-inject {command}" in printed) == (0, True)
    assert set(options.split()) <= set(re.findall(r"--?[\w-]+", printed))


def test_every_python_name_takes_its_arguments():
    for place, parameters in SURFACE["python"].items():
        module, name, *member = re.split(r"[:.](?=[^:]*$)", place)
        found = getattr(import_module(module), name)
        if member and parameters is None:
            fields = (vars(kind).get("__annotations__", ()) for kind in found.__mro__)
            assert hasattr(found, *member) or any(member[0] in each for each in fields), place
        elif parameters is not None:
            _check_call(getattr(found, *member) if member else found, parameters, place)


def _check_call(function, parameters, place):
    """Old calls must bind: by position, by keyword, and with every default left out."""
    signature = inspect.signature(function)
    this = [None] if "self" in signature.parameters else []
    leading, _, keywords = (part.split() for part in parameters.partition("*"))
    names = [name for name in signature.parameters if name != "self"]
    assert names[: len(leading)] == [name.rstrip("=") for name in leading], place
    signature.bind(*this, *leading, **{name.rstrip("="): None for name in keywords})
    required = [name for name in leading if not name.endswith("=")]
    signature.bind(*this, *required, **{name: None for name in keywords if not name.endswith("=")})
