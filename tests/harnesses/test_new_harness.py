"""A new harness is one module and one line: the example in docs/architecture.md is all it takes."""

import json
import re
import subprocess

from tests.rigs.installation import CHECKOUT, install_copy
from tests.rigs.notes import ABOUT, INVOICES, NOTES
from tests.rigs.user import Project, write_files


def test_the_manuals_example_installs_recalls_is_checked_and_replays(user):
    page = (CHECKOUT / "docs" / "architecture.md").read_text(encoding="utf-8")
    (module,) = re.findall(r"```python\n(.*?HARNESS = .*?)```", page, re.DOTALL)
    harnesses = install_copy(user) / "brain_inject" / "harnesses"
    (harnesses / "acme.py").write_text(module)
    table = harnesses / "table.py"
    table.write_text(table.read_text().replace('    "codex",\n', '    "codex",\n    "acme",\n'))

    project = Project(user, user.folder / "shop")
    project.write(NOTES)
    assert "acme" in user.run("install", "--help").stdout
    project.run("install", "acme")

    said = [("prompt", ABOUT[INVOICES]), ("reply", "I will look at how VAT is rounded.")]
    lines = [json.dumps({"id": str(n), "kind": k, "text": t}) for n, (k, t) in enumerate(said)]
    write_files(project.root, {"chat.jsonl": "\n".join(lines)})
    hooks = json.loads((project.root / ".acme" / "hooks.json").read_bytes())["hooks"]
    payload = {
        "hook_event_name": "BeforePrompt",
        "session_id": "one",
        "cwd": str(project.root),
        "transcript_path": str(project.root / "chat.jsonl"),
        "prompt": "ok go on",  # so that only the transcript can bring the note
    }
    printed = subprocess.check_output(
        hooks["BeforePrompt"][0]["hooks"][0]["command"],
        shell=True,
        input=json.dumps(payload).encode(),
        env=user.environment,
    )
    assert INVOICES in json.loads(printed)["hookSpecificOutput"]["additionalContext"]

    assert "acme: fired the hook" in project.run("doctor").stdout
    assert project.json("replay", "chat.jsonl")[0]["shown"] == [INVOICES]
    assert "acme" in project.run("uninstall").stdout
    assert not (project.root / ".acme").exists()
