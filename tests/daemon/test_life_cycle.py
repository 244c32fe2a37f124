"""One daemon for each user: how it comes, how long it stays and how it goes."""

import json
import shutil
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from brain_inject.bank.registry import Registry
from tests.rigs.installation import install_copy
from tests.rigs.notes import ABOUT, INVOICES, NOTES
from tests.rigs.user import Project, User, write_files
from tests.rigs.waiting import eventually

PROMPT = ABOUT[INVOICES]
IDLE_S = 2


def daemons(user):
    """Give the ids of all daemon processes, serving or not, that have this user's state."""
    columns = ["-ww", "-o", "pid=,command="]
    options = ["-A", "-E", *columns] if sys.platform == "darwin" else ["axeww", *columns]
    lines = subprocess.check_output(["ps", *options], errors="replace").splitlines()
    marks = ("-m brain_inject.daemon", f"BRAIN_INJECT_HOME={user.home.override}")
    return [int(line.split()[0]) for line in lines if all(mark in line for mark in marks)]


def test_on_macos_it_serves_from_a_new_program_and_not_from_a_bare_fork(user):
    start = "import sys, brain_inject.daemon.__main__ as d; sys.platform = 'darwin'; d.main()"
    subprocess.run([sys.executable, "-c", start], env=user.environment, check=True)
    pid = eventually(user.daemon_pid)
    assert pid in daemons(user)  # the fork's command line was `-c ...`
    assert str(pid) in user.run("daemon", "start").stdout


def test_it_opens_more_files_than_the_shell_that_started_it_may(user):
    start = ["sh", "-c", 'ulimit -Sn 24; exec "$0" daemon start', *user.program]
    subprocess.run(start, env=user.environment, check=True)
    pid, projects = user.daemon_pid(), [user.project(NOTES) for _ in range(4)]
    assert [project.recalls(PROMPT) for project in projects] == [[INVOICES]] * 4
    assert user.daemon_pid() == pid


def test_start_status_and_stop(user):
    assert user.run("daemon", "status", status=1).stdout == "not running\n"
    assert "ready" in user.run("daemon", "start").stdout
    status = json.loads(user.run("daemon", "status", "--json").stdout)
    assert (status["running"], status["model_state"]) == (True, "ready")
    assert str(status["pid"]) in user.run("daemon", "start").stdout
    for private in (user.home.socket, user.home.socket.parent, user.home.cache):
        assert not private.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    assert user.run("daemon", "stop").stdout == "stopped\n"
    assert user.run("daemon", "stop").stdout == "not running\n"
    assert not user.home.socket.exists()


def test_a_cold_prompt_a_session_start_and_a_command_each_start_it(user):
    project = user.cold_project(NOTES)
    chat = project.chat()
    assert chat.say(PROMPT).paths == [INVOICES]

    user.stop_daemon()
    chat.fire("SessionStart", source="resume")
    assert user.daemon_pid()
    assert chat.say(PROMPT).paths == []  # it has not forgotten what the context holds

    user.stop_daemon()
    hit = project.json("search", "rounding money")[0]
    assert (hit["path"], hit["similarity"] > 0) == (INVOICES, True)

    user.stop_daemon()
    chat.fire("SessionEnd", reason="other")
    eventually(lambda: not daemons(user))


def test_twenty_cold_hooks_and_ten_restarts_leave_one_daemon(user):
    project = user.cold_project(NOTES)
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(project.recalls, [PROMPT] * 20)) == [[INVOICES]] * 20
    eventually(lambda: daemons(user) == [user.daemon_pid()])
    for _ in range(10):
        user.stop_daemon()
        assert project.recalls(PROMPT) == [INVOICES]
    eventually(lambda: daemons(user) == [user.daemon_pid()])


@pytest.mark.parametrize("ending", ["SessionEnd", "the harness dies"])
def test_it_stays_while_a_conversation_is_open_and_leaves_when_idle(user, ending):
    project = user.cold_project(NOTES)
    user.configure(idle_minutes=IDLE_S / 60)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as harness:
        chat = project.chat()
        chat.environment["CLAUDE_PID"] = str(harness.pid)
        chat.fire("SessionStart", source="startup")
        pid = user.daemon_pid()
        chat.say("Hello.")
        time.sleep(2 * IDLE_S)
        assert user.daemon_pid() == pid
        if ending == "SessionEnd":
            chat.fire("SessionEnd", reason="other")
            eventually(lambda: not daemons(user))
    eventually(lambda: not daemons(user))


def test_after_an_upgrade_the_next_prompt_replaces_it(user):
    source = install_copy(user)
    project = Project(user, user.folder / "shop")
    project.write(NOTES)
    project.run("init")
    old = user.daemon_pid()
    with (source / "brain_inject" / "__init__.py").open("a") as module:
        module.write('__version__ = "99.0"\n')
    (source / "hooks" / "client.py").touch()  # an installer writes every file anew
    assert project.recalls(PROMPT) == [INVOICES]
    assert user.daemon_pid() not in (old, None)
    assert project.json("daemon", "status")["version"] == "99.0"


def test_after_an_upgrade_that_moves_the_stores_code_the_store_replaces_it(user):
    source = install_copy(user)
    project = user.cold_project({})
    project.run("daemon", "start")
    folder = source / "brain_inject" / "daemon" / "store"
    (folder / "host.py").rename(folder / "moved.py")
    for file in source.glob("brain_inject/daemon/**/*.py"):
        file.write_text(file.read_text().replace("daemon.store.host", "daemon.store.moved"))
    (source / "hooks" / "client.py").touch()
    project.run("store", "write", "semantic", "mascot", "walrus", "--text")
    assert "walrus" in project.run("store", "read", "semantic", "mascot").stdout


def test_the_hook_search_and_index_work_at_the_same_time(project):
    project.write({f"log/{n}.md": f"Day {n} of the harvest was dry." for n in range(200)})
    with ThreadPoolExecutor(3) as pool:
        indexing = pool.submit(project.run, "index")
        search = pool.submit(project.json, "search", PROMPT)
        while not indexing.done():
            assert project.recalls(PROMPT) == [INVOICES]
    assert "205 fragments" in indexing.result().stdout
    assert search.result()[0]["path"] == INVOICES


@pytest.mark.parametrize("name", ["Mary O'Neil $HOME", "very-long-" * 12], ids=["quoted", "long"])
def test_a_home_with_an_awkward_name(home, embedder, name):
    (home / name).mkdir()
    with User(home / name) as user:
        install_copy(user)
        project = Project(user, user.folder / "my shop")
        project.write(NOTES)
        project.run("init")
        user.stop_daemon()
        assert project.recalls(PROMPT) == [INVOICES]
        project.run("uninstall")
        assert json.loads(project.claude_settings.read_text()) == {}
    shutil.rmtree(user.home.socket.parent)


def test_without_brain_inject_home_the_platforms_folders_are_used(home, embedder):
    with User(home, BRAIN_INJECT_HOME="") as user:
        project = user.cold_project(NOTES)
        assert project.recalls(PROMPT) == [INVOICES]
        assert user.home.log.is_relative_to(home)
        assert user.home.log.exists()


def test_a_harness_that_lacks_the_shells_xdg_variables_still_recalls(home, embedder):
    xdg = {f"XDG_{kind}_HOME": str(home / f"my={kind}") for kind in ("STATE", "DATA", "CACHE")}
    with User(home, BRAIN_INJECT_HOME="", **xdg) as user:
        chat = user.cold_project(NOTES).chat()
        chat.environment = {name: v for name, v in chat.environment.items() if name not in xdg}
        assert chat.submit(PROMPT).paths == [INVOICES]


def test_a_harness_with_other_xdg_variables_is_told_and_starts_no_stray_daemon(home, embedder):
    with User(home, BRAIN_INJECT_HOME="") as user:
        chat = user.cold_project(NOTES).chat()
        chat.environment["XDG_STATE_HOME"] = str(home / "elsewhere")
        assert "XDG_STATE_HOME" in [chat.submit(PROMPT).notice for _ in range(2)][-1]
        assert not (home / "elsewhere").exists()


def test_a_harness_that_reaches_the_same_home_through_a_link_recalls(home, embedder):
    (home / "link").symlink_to(home)
    with User(home, BRAIN_INJECT_HOME="") as user:
        chat = user.cold_project(NOTES).chat()
        chat.environment["HOME"] = str(home / "link")
        assert chat.submit(PROMPT).paths == [INVOICES]


CLOSE_WITH_NO_TIME = """
import os, pathlib, sys
from brain_inject.system.home import Home
from brain_inject.daemon import open_banks, service as module

open_banks._CLOSE_TIMEOUT_S = 0
service = module.Service(Home.find())
for root in sys.argv[1:]:
    service.bank(pathlib.Path(root)).refresher.wait()
service.close()
os._exit(0)
"""


def test_out_of_time_it_saves_the_largest_index_and_the_others_refill(user, tmp_path):
    small, large = (Registry(user.home).register(tmp_path / name) for name in ("small", "large"))
    write_files(small.fragments, {INVOICES: NOTES[INVOICES]})
    write_files(large.fragments, NOTES)
    command = [sys.executable, "-c", CLOSE_WITH_NO_TIME, small.root, large.root]
    subprocess.run(command, env=user.environment, check=True)
    indexes = user.home.cache / "indexes"
    assert [seal.relative_to(indexes).parts[0] for seal in indexes.rglob("seal.json")] == [large.id]
    assert INVOICES in Project(user, tmp_path / "small").run("search", PROMPT).stdout
