"""`remember`, `index`, `search`, `status`, `demo` and `--version`."""

import os
import pty
import subprocess
from contextlib import suppress

import pytest

from brain_inject import __version__
from tests.rigs.commands import report, run
from tests.rigs.notes import CERTIFICATE, INVOICES, NOTES


def paths(project, *arguments):
    return [hit["path"] for hit in project.json("search", *arguments)]


def test_version(shared_user):
    assert shared_user.run("--version").stdout == f"brain-inject {__version__}\n"


@pytest.mark.parametrize("command", ["index", "status", "search x", "remember x"])
def test_outside_a_bank_a_command_points_to_init(user, command):
    assert "brain-inject init" in user.run(*command.split(), status=1).stderr
    assert not user.daemon_pid()


def test_what_is_remembered_can_be_found_at_once(project):
    text = "Staging resets every Monday at 03:00."
    command = ["remember", text, "--bucket", "ops/db", "--tag", "a: b", "--tag", "é"]
    assert project.run(*command).stdout == project.run(*command).stdout
    (file,) = (project.fragments / "ops/db").iterdir()
    hit = project.json("search", "when does staging reset")[0]
    assert (hit["path"], hit["text"], hit["tags"]) == (f"ops/db/{file.name}", text, ["a: b", "é"])


def test_remember_reads_stdin_and_overwrites_nothing(project):
    for body in ("Walrus 🚀", "Badger"):
        project.run("remember", "-", stdin=f"# Mascot\n\n{body}\n")
    hits = project.json("search", "mascot", "-n", "2")
    assert {(hit["title"], hit["text"]) for hit in hits} == {
        ("Mascot", "Walrus 🚀"),
        ("Mascot", "Badger"),
    }


@pytest.mark.parametrize(
    ("lines", "options"), [("tags: [zoo]\r\n", []), ("date: 2026-01-02\n", ["--tag", "zoo"])]
)
def test_remember_keeps_a_notes_own_front_matter(project, lines, options):
    note = f"---\ntitle: Otters\nsource: keeper\n{lines}---\nThey eat fish.\n"
    for _ in range(2):
        project.run("remember", "-", *options, stdin=note)
    (file,) = project.fragments.glob("otters*")
    hit = project.json("search", "otters")[0]
    assert (hit["title"], hit["text"], hit["tags"]) == ("Otters", "They eat fish.", ["zoo"])
    assert (file.read_text().count("date:"), "source: keeper" in file.read_text()) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["remember", " "], "empty"),
        (["remember", b"caf\xe9"], "not UTF-8"),
        (["remember", "x", "--bucket", "../out"], "plain subfolder"),
        (["remember", "x", "--bucket", "a/node_modules"], "plain subfolder"),
        (["remember", "--tag", "b", "--", "---\ntags: a\n---\nOtters."], "leave out --tag"),
        (["search", " "], "empty"),
        (["search", "x", "--tier", "archive"], "no tier 'archive'"),
        (["search", "x", "-n", "0"], "number of results"),
        (["search", "x", "--min-score", "2"], "from 0 to 1"),
    ],
)
def test_misuse_is_one_line(project, arguments, cause):
    result = project.run(*arguments, status=1)
    assert (result.stdout, cause in result.stderr, result.stderr.count("\n")) == ("", True, 1)


@pytest.mark.parametrize("command", ["show loop/a.md", "remember x --bucket loop", "mcp --project"])
def test_a_loop_of_links_is_one_line_too(project, command):
    for loop in (project.root / "loop", project.fragments / "loop", project.user.folder / "loop"):
        if not loop.is_symlink():
            loop.symlink_to(loop)
    arguments = [*command.split(), *[str(loop)] * command.endswith("project")]
    assert project.run(*arguments, status=1).stderr.count("\n") == 1


def test_names_whose_accents_a_mac_holds_apart_can_be_typed(project):
    project.write({"cafe\u0301/re\u0301sume\u0301.md": "Otters eat fish."})
    (folder := project.root / "e\u0301tudes").mkdir()
    assert "Added études " in run(project, "collection", "add", str(folder))
    assert "Otters" in run(project, "show", "café/résumé.md")
    assert len(report(project, "list", "--bucket", "café")) == 1
    assert len(report(project, "search", "otters", "--bucket", "café")) == 1
    run(project, "forget", "cafe\u0301/re\u0301sume\u0301.md")
    assert "Restored" in run(project, "forget", "--undo", "café/résumé.md")


def test_search_finds_by_meaning_and_keeps_to_its_limits(project):
    query = "https is broken on the web server"
    hits = project.json("search", query, "--tier", "brain")
    assert hits[0].keys() >= {"path", "title", "score", "similarity", "text"}
    assert hits[0]["path"] == CERTIFICATE
    scores = [hit["score"] for hit in hits]
    assert [1, *scores, 0] == sorted([1, *scores, 0], reverse=True)
    assert paths(project, query, "-n", "1") == [CERTIFICATE]
    assert paths(project, query, "--min-score", str(scores[0] - 1e-6)) == [CERTIFICATE]
    assert paths(project, query, "--min-score", "1") == []


def test_search_prints_for_people(project):
    project.write({"缓存.md": "缓存" + "\x1b[2J" + "放在边缘节点" * 80})
    project.index()
    output = project.run("search", "invoice totals", "-n", "1").stdout
    assert all(part in output for part in (INVOICES, "Invoice totals are rounded", "VAT on"))
    output = project.run("search", "缓存", "-n", "1").stdout
    assert ("放在边缘节点" in output, "\x1b" in output) == (True, False)


def test_index_and_status_count_the_notes_and_name_a_bad_file(project):
    project.write({"new.md": "New.", "old.md": "café".encode("cp1252")})
    for command in ("index", "status"):
        result = project.run(command)
        assert f"{len(NOTES) + 1} fragments" in result.stdout
        assert f"{project.fragments / 'old.md'}: not UTF-8" in result.stderr
    assert project.json("status")["bank"]["unembedded"] == 0


def test_index_fails_when_it_cannot_bring_the_index_up_to_date(project):
    project.write({".brainignore": b"\xff"})
    assert ".brainignore" in project.run("index", status=1).stderr


def test_index_shows_progress_on_a_terminal_only(project):
    assert project.run("index").stderr == ""
    screen, terminal = pty.openpty()
    environment = project.user.environment | {"TERM": "xterm"}
    command, shown = [*project.user.program, "index"], b""
    with subprocess.Popen(command, cwd=project.root, env=environment, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):  # how Linux says that the terminal has closed
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    assert b"Indexing" in shown


def test_the_demo_recalls_once_stays_silent_once_and_leaves_nothing(user):
    output = user.run("demo").stdout
    assert all(part in output for part in ("hook recalls", "<fragment path=", "hook stays silent"))
    assert "rules/use-pnpm.md" in output.partition("$ cd web && npm i")[2]
    assert not user.home.override.exists()
    assert not (user.folder / ".brain").exists()
