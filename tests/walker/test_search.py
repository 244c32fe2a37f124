"""The filters, modes and outputs of `search`, and its shortcut through the daemon."""

import os
import pty
import subprocess
import sys

import pytest

from brain_inject.cli import shortcut
from brain_inject.system.home import Home, build_time
from tests.rigs.notes import CERTIFICATE, NOTES
from tests.rigs.user import User

MAY, JUNE, UNDATED, LONG = "ops/db/may.md", "ops/june.md", "opsec/undated.md", "handbook.md"
CHAPTERS = {"Feeding": "hay and oats", "Shearing": "blades", "Trekking": "saddlebags"}
DATED = {
    MAY: "---\ndate: 2026-05-01\ntags: [Backup, db]\n---\n# May\n\nThe snapshot failed.\n",
    JUNE: "---\ndate: 2026-06-01\ntags: [backup]\n---\n# June\n\nThe snapshot worked.\n",
    UNDATED: "# Undated\n\nA snapshot is encrypted.\n",
    LONG: "# Handbook\n\n"
    + "".join(
        f"## {name}\n\n{f'For {name} the alpaca needs {needs}. ' * 18}\n\n"
        for name, needs in CHAPTERS.items()
    ),
}


@pytest.fixture(scope="module")
def project(shared_user):
    return shared_user.project(NOTES | DATED)


def paths(project, *arguments):
    return [hit["path"] for hit in project.json("search", *arguments)]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {MAY, JUNE, UNDATED}),
        ("--bucket ops", {MAY, JUNE}),
        ("--bucket ops/db/ --bucket ./opsec", {MAY, UNDATED}),
        ("--bucket nowhere", set()),
        ("--tag BACKUP", {MAY, JUNE}),
        ("--tag #backup --tag db", {MAY}),
        ("--since 2026-06-01", {JUNE}),
        ("--until 2026-05-01", {MAY}),
        ("--since 2026-05-02 --until 2026-05-31", set()),
        ("-c brain --tier all --tag db", {MAY}),
    ],
)
def test_search_and_list_filter_alike(project, options, expected):
    assert set(paths(project, "snapshot", "--mode", "keyword", *options.split())) == expected
    listed = {each["path"] for each in project.json("list", *options.split())}
    assert listed & {MAY, JUNE, UNDATED} == expected


def test_a_filter_also_holds_for_vectors(project):
    assert paths(project, "copies of the data", "--mode", "vector", "--tag", "db") == [MAY]


def test_keyword_mode_needs_a_word_and_vector_mode_does_not(project):
    assert paths(project, "SSL website", "--mode", "keyword") == []
    assert paths(project, "SSL website", "--mode", "vector")[0] == CERTIFICATE
    (hit,) = project.json("search", "certbot", "--mode", "keyword")
    assert (hit["address"], hit["similarity"]) == (CERTIFICATE, None)


def test_a_fragment_comes_once_unless_passages_are_asked_for(project):
    assert paths(project, "alpaca", "--mode", "keyword") == [LONG]
    hits = project.json("search", "alpaca", "--mode", "keyword", "--passages")
    assert [hit["path"] for hit in hits] == [LONG] * len(CHAPTERS)
    assert len({hit["text"] for hit in hits}) == len(CHAPTERS)


def test_full_gives_the_whole_body(project):
    best, whole = (project.run("search", "saddlebags", "-n", "1", *f) for f in ([], ["--full"]))
    assert [needs in best.stdout for needs in CHAPTERS.values()] == [False, False, True]
    assert all(needs in whole.stdout for needs in CHAPTERS.values())


def test_files_names_each_file_once(project):
    result = project.run("search", "alpaca", "--mode", "keyword", "--passages", "--files")
    assert result.stdout == f"{project.fragments / LONG}\n"


def test_explain_prints_the_parts_of_the_score(project):
    (hit,) = project.json("search", "certbot", "-n", "1")
    output = project.run("search", "certbot", "-n", "1", "--explain").stdout
    assert hit["explanation"]
    assert all(f"{name} {value:+.2f}" in output for name, value in hit["explanation"].items())
    assert f"similarity {hit['similarity']:.2f}" in output


def test_all_lifts_the_limit(project):
    assert len(paths(project, "notes")) == 5
    assert len(paths(project, "notes", "--all")) == len(NOTES | DATED)


def test_a_query_needs_no_quotes_and_may_begin_with_a_dash(project):
    assert project.json("search", "expired", "nginx") == project.json("search", "expired nginx")
    assert CERTIFICATE in project.run("search", "-n", "1", "--", "--certbot").stdout


def test_no_match_is_said_on_stderr(project):
    result = project.run("search", "zzyzx", "--mode", "keyword")
    assert (result.stdout, result.stderr) == ("", "Nothing matches.\n")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--tier old", "no tier 'old'; this bank has: brain, all"),
        ("-c old", "no collection 'old'; this bank has: brain"),
        ("--since yesterday", "write it as YYYY-MM-DD"),
        ("--since 2026-02-01 --until 2026-01-01", "no day is both"),
        ("--files --json", "leave out --json"),
        ("--full --passages", "not both"),
    ],
)
def test_misuse_is_one_line(project, refused, options, cause):
    assert cause in refused(project, "search", "x", *options.split())


def test_help_and_unknown_options_reach_the_caller(project):
    assert "--min-score" in project.run("search", "--help").stdout
    assert "--bogus" in project.run("search", "x", "--bogus", status=2).stderr


def run_python(project, code, *arguments):
    command = [sys.executable, "-P", "-c", code, *arguments]
    environment = project.user.environment | {"LANG": "C", "PYTHONIOENCODING": "cp1252"}
    return subprocess.run(
        command, cwd=project.root, env=environment, capture_output=True, check=True
    )


def test_with_a_daemon_running_a_search_imports_next_to_nothing(project):
    project.run("search", "the daemon loads the parser")
    code = (
        "import sys; before = set(sys.modules); from brain_inject.cli import main; main();"
        " print(*sorted(set(sys.modules) - before), file=sys.stderr)"
    )
    result = run_python(project, code, "search", "certbot")
    assert CERTIFICATE.encode() in result.stdout
    ours = {"brain_inject", "brain_inject.cli", "brain_inject.cli.shortcut"}
    assert set(result.stderr.decode().split()) <= {"_socket", *ours}


@pytest.mark.parametrize("options", [[], ["--json"], ["--files"], ["--explain", "--full"]])
def test_the_shortcut_prints_what_the_usual_way_does(project, options):
    arguments = ["search", "сертификат 🚀 certbot", *options]
    short = run_python(project, "from brain_inject.cli import main; main()", *arguments)
    usual = "from brain_inject import cli; cli.search_in_daemon = lambda _: False; cli.main()"
    assert run_python(project, usual, *arguments).stdout == short.stdout != b""


def test_style_shows_on_a_terminal_only(project):
    screen, terminal = pty.openpty()
    command = [*project.user.program, "search", "certbot", "-n", "1"]
    subprocess.check_call(command, stdout=terminal, cwd=project.root, env=project.user.environment)
    assert os.read(screen, 4096).startswith(b"\x1b[1m")
    assert "\x1b" not in project.run("search", "certbot").stdout
    os.close(screen)
    os.close(terminal)


def test_a_closed_pipe_ends_the_search_quietly(project):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [*project.user.program, "search", "certbot"],
        cwd=project.root,
        env=project.user.environment,
        stdout=writer,
        stderr=subprocess.PIPE,
        check=False,
    )
    os.close(writer)
    assert result.stderr == b""


@pytest.mark.parametrize(
    "variables", [{}, {"XDG_STATE_HOME": "{home}/xdg"}, {"BRAIN_INJECT_HOME": "~/elsewhere/"}]
)
def test_the_shortcut_looks_where_the_daemon_listens(home, monkeypatch, variables):
    monkeypatch.delenv("BRAIN_INJECT_HOME")
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(home=home))
    assert shortcut.usual_socket() == str(Home.find().state / "run" / "socket")
    assert shortcut.usual_build_time() == build_time()


def test_search_works_where_the_shortcut_cannot(home, embedder):
    with User(home, BRAIN_INJECT_HOME=str(home / ("long" * 30))) as user:
        project = user.project(NOTES)
        assert paths(project, "certbot", "-n", "1") == [CERTIFICATE]
        user.stop_daemon()
        assert paths(project, "certbot", "-n", "1") == [CERTIFICATE]
