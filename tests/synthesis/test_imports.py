"""What the library loads, and what loads it."""

import subprocess
import sys

HEAVY = ("brain_inject.synthesis", "pydantic_ai", "json_repair")
CREATE = (
    "import asyncio; from brain_inject.synthesis import Brain;"
    "asyncio.run(Brain.create(prompt='p', model='test'))"
)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def test_the_library_loads_no_other_part_and_no_provider():
    modules = python("import sys, brain_inject.synthesis; print(*sys.modules)").stdout.split()
    ours = {".".join(m.split(".")[:2]) for m in modules if m.startswith(("brain_", "fragments_"))}
    assert ours == {"brain_inject", "brain_inject.synthesis"}
    assert "pydantic_ai" not in modules


def test_search_loads_none_of_it(project, monkeypatch):
    monkeypatch.setitem(project.user.environment, "PYTHONPROFILEIMPORTTIME", "1")
    imports = project.run("search", "anything").stderr
    assert "brain_inject.cli" in imports
    assert not [name for name in HEAVY if name in imports]


def test_a_missing_extra_gives_the_install_command():
    error = python(f"import sys; sys.modules['pydantic_ai'] = None; {CREATE}").stderr.splitlines()[
        -1
    ]
    assert "pydantic_ai" in error
    assert 'pip install ".[synthesis]"' in error
    assert 'pipx install --force ".[synthesis]"' in error
