"""The Python examples in the store's pages run."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["store.md", "store-sharing.md"])
def test_the_example_runs(agent, host, page, monkeypatch):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    monkeypatch.chdir(agent.project.root)
    with host.acting(), agent.subscribe() as events:
        exec(example, {})
        assert next(events).entry.key.startswith("call_")
