import shutil
import threading
from contextlib import ExitStack

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from brain_inject.protocol.client import Client
from brain_inject.web.app import listen, make_server
from brain_inject.web.guard import Keys
from tests.rigs import apt

_NAMES = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture
def serve():
    """Run the page's real server on a thread; give a client that has the token, and the keys."""
    with ExitStack() as stack:

        def start(home, root):
            listener, keys = stack.enter_context(listen(0)), Keys()
            port = listener.getsockname()[1]
            server = make_server(Client(home, root), port, keys)
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            client = httpx2.Client(
                base_url=f"http://127.0.0.1:{port}",
                headers={"authorization": f"Bearer {keys.token}"},
                timeout=60,
                trust_env=False,
            )
            return stack.enter_context(client), keys

        yield start


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        if not any(map(shutil.which, _NAMES)):
            apt.install("chromium", "Chromium or Chrome on PATH")
        program = next(filter(None, map(shutil.which, _NAMES)))
        yield playwright.chromium.launch(executable_path=program, timeout=120_000)


@pytest.fixture
def page(browser):
    """Any script error, breach of the policy or request to another host fails the test."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        yield page
        assert page.evaluate("window.ran") is None
    assert faults == []


@pytest.fixture
def visit(page, serve):
    """Open a project's page at one of its views."""

    with ExitStack() as stack:

        def go(project, view="Turns"):
            stack.enter_context(project.user.acting())
            client, keys = serve(project.user.home, project.root)
            page.goto(f"{client.base_url}#key={keys.ticket}")
            page.get_by_role("link", name=view).click()

        yield go
