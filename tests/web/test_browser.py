"""The page as a whole, in real Chromium: its command, its theme and the daemon behind it."""

import os
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from tests.rigs.browser import press
from tests.rigs.notes import NOTES
from tests.rigs.waiting import eventually

pytestmark = pytest.mark.external


def test_the_command_serves_helpful_empty_views_until_it_is_stopped(page, shared_user, home):
    project = shared_user.project()
    opener = home / "browser"
    opener.write_text(f'#!/bin/sh\necho "$1" > "{home}/opened"\n')
    (home / "opened").touch()
    opener.chmod(0o700)
    with subprocess.Popen(
        [*shared_user.program, "ui"],
        cwd=project.root,
        env=shared_user.environment | {"BROWSER": os.fspath(opener)},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            address = server.stdout.readline().strip()
            page.goto(address.partition("#")[0])
            expect(page.locator("main")).to_contain_text("needs its key")
            page.goto(address)
            expect(page.locator(".empty pre")).to_contain_text("doctor")
            assert "key" not in page.url
            for key, command in enumerate(["remember", "write tasks", "write graph", "learn"], 2):
                page.keyboard.press(str(key))
                expect(page.locator(".empty pre")).to_contain_text(command)
            expect(page.locator(".empty")).to_contain_text("writes new notes")
            opened = eventually(lambda: (home / "opened").read_text().strip())
            assert opened.partition("=")[0] == address.partition("=")[0]
            assert opened != address
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0
    expect(page.get_by_role("alert")).to_contain_text("has stopped")


@pytest.mark.parametrize("view", ["Tasks", "Graph", "Fragments"])
def test_an_open_view_leaves_a_stopped_daemon_stopped(page, visit, user, view):
    project = user.project(NOTES)
    project.run("store", "write", "tasks", "a", '{"title": "Toolbar icons"}')
    project.run("store", "write", "graph", "Toolbar icons", '"Outlined."')
    visit(project, view)
    expect(page.locator("main")).to_contain_text("Toolbar icons")
    project.run("daemon", "stop")
    expect(page.get_by_role("alert")).to_contain_text("The daemon has stopped")
    with page.expect_response(lambda response: response.status == 503):
        pass  # the next request
    assert user.daemon_pid() is None
    expect(page.locator("main")).to_contain_text("Toolbar icons")
    press(page, "Start it")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert user.daemon_pid()


def test_the_theme_follows_the_system_until_one_is_chosen(page, visit, project):
    light, dark = "rgb(255, 255, 255)", "rgb(22, 25, 27)"
    visit(project)
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    press(page, "Theme: auto")
    page.reload()
    expect(page.locator("main")).to_contain_text("No turns yet")
    expect(page.locator("body")).to_have_css("background-color", light)
