"""The page's guards, and what it does without a daemon."""

import json

import pytest

from brain_inject.bank.registry import Registry
from brain_inject.errors import UsageError
from brain_inject.system.home import Home
from brain_inject.tending import editing
from brain_inject.web._markup import opening_of, tree_of
from brain_inject.web.app import listen
from tests.rigs.user import write_files


@pytest.fixture
def agent(home):
    return Registry(Home.find()).register(home / "project")


@pytest.fixture
def served(serve, agent, home):
    return serve(Home.find(), home / "project")


def test_only_the_page_itself_is_answered(served):
    client, keys = served
    port = client.base_url.port

    def status(**headers):
        return client.post("/api/enter", content="null", headers=headers).status_code

    assert status() == status(origin=f"http://127.0.0.1:{port}") == 200
    assert status(host=f"localhost:{port}") == 200
    for token in ("", "Bearer", "Bearer wrong", keys.token, b"Bearer \xe9"):
        assert status(authorization=token) == 401
    for host in (f"example.com:{port}", f"127.0.0.1.example.com:{port}", "127.0.0.1"):
        assert status(host=host, origin=f"http://{host}") == 403
        assert client.get("/", headers={"host": host}).status_code == 403
    for origin in ("https://example.com", "null", f"http://127.0.0.1:{port + 1}"):
        assert status(origin=origin) == 403
    ticket = f"Bearer {keys.ticket}"
    assert [status(authorization=ticket), status(authorization=ticket)] == [200, 401]

    for path, code in {"/": 200, "/main.js": 200, "/%2e%2e/_guard.py": 404}.items():
        response = client.get(path)
        assert (response.status_code, keys.token in response.text) == (code, False)
        assert "default-src 'none'" in response.headers["content-security-policy"]


def test_it_listens_on_loopback_and_names_a_port_that_is_taken():
    with listen(0) as first:
        host, port = first.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(UsageError, match=f"port {port} .*in use"):
            listen(port)


def test_looking_at_an_empty_bank_starts_and_makes_nothing(served, agent):
    client, _ = served
    before = set(agent.paths.folder.iterdir())
    answers = {
        name: client.post(f"/api/{name}", json={"known": None, "start": True}).json()
        for name in ("turns", "tasks", "graph", "learning")
    }
    assert answers["tasks"]["tasks"] == answers["graph"]["links"] == []
    assert answers["turns"]["conversations"] == answers["learning"]["changes"] == []
    assert not Home.find().socket.exists()
    assert set(agent.paths.folder.iterdir()) == before


def test_a_bad_save_changes_nothing(served, agent, home):
    client, _ = served
    write_files(home, {"outside.md": "Text"})
    write_files(agent.fragments, {"a.md": "Text"})
    (agent.fragments / "link.md").symlink_to(home / "outside.md")
    good = {
        "file": "a.md",
        "audience": "team",
        "text": "New",
        "version": editing.read(agent, "a.md")[1],
    }
    for change, code, cause in [
        ({"version": "older"}, 409, "changed on disk"),
        ({"file": "gone.md"}, 409, "moved or deleted"),
        ({"file": "../../../outside.md"}, 400, "outside the bank"),
        ({"file": str(home / "outside.md")}, 400, "outside the bank"),
        ({"file": "link.md"}, 400, "through a link"),
        ({"file": "a\0.md"}, 400, "null"),
        ({"text": "---\ntitle: never closed"}, 400, "never closed"),
        ({"text": ""}, 400, "no text"),
        ({"text": "---\nkind: rule\n---\n<!-- hidden -->\n"}, 400, "no text"),
        ({"text": 5}, 400, "Expected `str`"),
    ]:
        response = client.post("/api/save", json=good | change)
        assert (response.status_code, cause in response.text) == (code, True), response.text
    assert (home / "outside.md").read_text() == (agent.fragments / "a.md").read_text() == "Text"


def test_an_edit_keeps_the_mark_and_line_ends_of_its_file(agent):
    write_files(agent.fragments, {"a.md": "\ufeffOne\r\nTwo\r\n"})
    text, version = editing.read(agent, "a.md")
    editing.save(agent, "a.md", text + "Three\n", version)
    assert (agent.fragments / "a.md").read_bytes().decode() == "\ufeffOne\r\nTwo\r\nThree\r\n"


def test_markup_holds_no_html_no_picture_and_only_safe_links():
    text = (
        "<b>x</b> ![p](https://example.com/p) [d](data:image/png;a) [[a|A]] <https://example.com>"
    )
    [(_, _, nodes)] = tree_of(text, lambda link: f"{link.target}.md")
    assert [node for node in nodes if node != " "] == [
        "<b>x</b> ",
        ("span", {}, ["[image: p]"]),
        ("span", {}, ["d"]),
        ("a", {"address": "a.md"}, ["A"]),
        ("a", {"url": "https://example.com"}, ["https://example.com"]),
    ]
    assert json.dumps(tree_of("*" * 3000 + "deep" + "*" * 3000, lambda link: None))


def test_an_excerpt_keeps_code_as_it_was_written():
    text = "Run `git push <branch>`, **twice**.\n\n- One\n- Two"
    assert opening_of(text, 100) == "Run git push <branch>, twice. One Two"
