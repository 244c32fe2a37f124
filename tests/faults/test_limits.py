"""Input past a limit is refused, by processes that have far too little memory to take it in."""

import os
import resource
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from brain_inject import Bank, UsageError
from tests.faults.disk import linux_only
from tests.rigs.hook import SILENCE
from tests.rigs.notes import ABOUT, INVOICES, NOTES

pytestmark = linux_only

ROOM_KB = 500_000
HUGE_BYTES = 4 << 30


def capped(command):
    return f"ulimit -d {ROOM_KB}; {command}"


def huge(file):
    """Make a file of zeros that takes no room on the disk."""
    file.touch()
    os.truncate(file, HUGE_BYTES)
    return file


def shell(project, command):
    environment = project.chat().environment
    options = {"cwd": project.root, "env": environment, "capture_output": True, "text": True}
    return subprocess.run(capped(command), shell=True, timeout=120, check=False, **options)


@pytest.fixture(scope="module")
def project(shared_user):
    """The daemon may grow by the same amount, and must still be the same one at the end."""
    project = shared_user.project(NOTES)
    status = Path(f"/proc/{(pid := shared_user.daemon_pid())}/status").read_text()
    most = (int(status.partition("VmData:")[2].split()[0]) + ROOM_KB) * 1024
    resource.prlimit(pid, resource.RLIMIT_DATA, (most, most))
    yield project
    assert "MemoryError" not in shared_user.home.log.read_text()
    assert shared_user.daemon_pid() == pid


def test_the_cap_holds(project):
    result = shell(project, shlex.join([sys.executable, "-c", f"bytearray({ROOM_KB * 2048})"]))
    assert "MemoryError" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("remember - < /dev/zero", "over 1 MB"),
        (f"remember walrus --tag {'a' * 9000}", "tags are over 8,000 characters"),
        (f"search {'a' * 20_001}", "over 20,000 characters"),
        ("walk invoices --depth 11", "the depth"),
        ("replay huge", "over 512 MB"),
        ("store write semantic k - < /dev/zero", "the limit"),
        (f"store write semantic k '{'[' * 65}{']' * 65}'", "nested more than 64 deep"),
        (f"store write semantic k '{'[' * 50_000}{']' * 50_000}'", "nested more than 64 deep"),
    ],
    ids=lambda text: text[:24],
)
def test_a_command_refuses_in_one_line(project, arguments, cause):
    huge(project.root / "huge")
    result = shell(project, f"{shlex.quote(str(*project.user.program))} {arguments}")
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
    assert cause in result.stderr


def test_fragments_past_a_limit_are_named_and_stop_no_other(project):
    huge(project.fragments / "large.md")
    project.write(
        {
            "front.md": f"---\ntitle: {'a' * 20_000}\n---\nText",
            "headings.md": "# a\nb\n" * 600_000,
            "nested.md": f"---\ntags: {'[' * 8000}\n---\nText",
        }
    )
    causes = ["front matter is over", "over 20,000 headings", "larger than 4 MB", "not valid YAML"]
    for problem, cause in zip(project.index().problems, causes, strict=True):
        assert cause in problem
    assert project.recalls(ABOUT[INVOICES]) == [INVOICES]


@pytest.mark.parametrize("name", ["config.toml", "fragments/.brainignore"])
@pytest.mark.parametrize("make", [huge, os.mkfifo, lambda file: file.symlink_to("/dev/zero")])
def test_settings_without_end_are_named(project, name, make):
    (file := project.root / ".brain" / name).unlink(missing_ok=True)
    make(file)
    with project.user.acting():
        Bank(project.root).remember("A trombone")  # which waits for the index
    notice = project.chat().submit(ABOUT[INVOICES]).notice
    file.unlink()
    project.index()
    assert str(file) in notice
    assert "at most 1 MB" in notice


def test_the_hook_passes_over_a_payload_that_is_endless_or_too_deep(project):
    result = shell(project, f"({project.hook_command('UserPromptSubmit')}) < /dev/zero")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert project.chat().pipe(b"[" * 10_000_000) == SILENCE


def test_the_hook_uses_the_ends_of_a_huge_prompt_and_transcript(project):
    chat = project.chat()
    huge(chat.transcript.file)
    chat.transcript.append("\n")
    chat.transcript.exchange("Hello.", "Hello.")
    assert chat.submit(f"{'. ' * 10_000_000}\n\n{ABOUT[INVOICES]}").paths == [INVOICES]


def test_a_request_that_is_too_large_is_refused(project):
    with project.user.acting(), pytest.raises(UsageError, match="over 32 MB"):
        Bank(project.root).search("a" * (33 << 20))
