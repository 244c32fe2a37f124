"""The guide's examples run, and the reference leaves nothing out."""

import ast
import dataclasses
import inspect
import re
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

import pytest

from brain_inject import synthesis
from brain_inject.synthesis import (
    Brain,
    BrainConfig,
    Health,
    Learning,
    LearnResult,
    NeuronConfig,
    PydanticAIRuntime,
    TextNeuron,
)
from brain_inject.synthesis._settings import flatten

DOCS = Path(__file__).parents[2] / "docs"
GUIDE = (DOCS / "brain.md").read_text(encoding="utf-8")
REFERENCE = (DOCS / "brain-reference.md").read_text(encoding="utf-8")
# Each table row that starts with one name, as that name and the row's other cells.
ROWS = {
    name: [cell.strip() for cell in cells.split("|")]
    for name, cells in re.findall(r"^\| `([^`]+)` \|(.*)\|$", REFERENCE, re.MULTILINE)
}
EVENT_PREFIXES = ("brain:", "neuron:", "evaluator:", "evolution:")


def code_spans(text):
    return set(re.findall(r"`([^`\n]+)`", text))


def section(heading):
    """The text under a heading, with its subsections. Empty if there is no such heading."""
    pattern = rf"^(#+) {heading}\n(.*?)(?=^(?!\1#)#|\Z)"
    found = re.search(pattern, REFERENCE, re.MULTILINE | re.DOTALL)
    return found[2] if found else ""


def literal_values(annotation):
    return set(get_args(annotation)) if get_origin(annotation) is Literal else set()


def events_in_the_code():
    """Yield each event's name, with the payload keys that its call passes by keyword."""
    for path in Path(synthesis.__file__).parent.glob("*.py"):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            match call:
                case ast.Call(func=function, args=[ast.Constant(value=str(name)), *_]):
                    method = ast.unparse(function).rpartition(".")[2]
                    keys = {keyword.arg for keyword in call.keywords} - {None}
                    if method == "emit":
                        yield (name if name.startswith(EVENT_PREFIXES) else f"neuron:{name}"), keys
                    elif method == "operation":
                        yield f"{name}:started", keys
                        yield f"{name}:failed", keys | {"error"}
    # These events are named at run time, after the status of the stage that failed.
    for status in literal_values(get_type_hints(LearnResult)["status"]):
        if status.endswith(":error"):
            yield f"neuron:{status}", {"error"}


@pytest.mark.anyio
async def test_the_examples_run_in_order(model, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(PydanticAIRuntime, "call", lambda _, request: model.call(request))
    names = {}
    for example in re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL):
        result = eval(compile(example, "brain.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        if inspect.isawaitable(result):
            await result
    assert "The whole answer." in capsys.readouterr().out
    assert [item.sources for item in names["pitfalls"].items] == [("chat-7:12",)]


def test_every_call_and_error_is_in_the_reference():
    calls = {name for kind in (Brain, TextNeuron) for name in dir(kind) if name[0] != "_"}
    errors = {name for name in synthesis.__all__ if name.endswith("Error")}
    assert calls - set(re.findall(r"\w+", " ".join(code_spans(section("Calls"))))) == set()
    assert errors - code_spans(section("Errors")) == set()


def test_every_setting_has_a_row_with_its_default():
    defaults = dict(flatten(BrainConfig(prompt="p", model="m")))
    neuron_settings = NeuronConfig.model_fields.keys() - Learning.model_fields.keys()
    documented = set(re.findall(r"^\| `([^`]+)` \|", section("Settings"), re.MULTILINE))
    assert documented == defaults.keys() | neuron_settings
    for name, default in defaults.items():
        if name != "prompt" and not name.endswith("model"):
            assert ROWS[name][0] == f"`{default}`", name


def test_every_choice_of_a_setting_is_explained():
    groups = (NeuronConfig, type(Learning().governance))
    fields = [field for group in groups for field in group.model_fields.values()]
    choices = {value for field in fields for value in literal_values(field.annotation)}
    assert choices - code_spans(section("Settings")) == set()


def test_every_event_has_a_row_with_its_payload():
    events = list(events_in_the_code())
    assert {name for name in ROWS if name.startswith(EVENT_PREFIXES)} == dict(events).keys()
    for name, keys in events:
        assert keys - {"neuron_id"} <= code_spans(ROWS[name][-1]), name


def test_every_result_has_its_fields_and_statuses():
    for name in synthesis.__all__:
        if dataclasses.is_dataclass(kind := getattr(synthesis, name)):
            hints = get_type_hints(kind)
            values = {value for hint in hints.values() for value in literal_values(hint)}
            # A small type is described in a sentence, and has no section of its own.
            documented = code_spans(section(name) or REFERENCE)
            assert (hints.keys() | values) - documented == set(), name
    for function, heading in ((Health.status.fget, "Health"), (Brain.get_neuron_status, "Brain")):
        assert literal_values(get_type_hints(function)["return"]) <= code_spans(section(heading))
