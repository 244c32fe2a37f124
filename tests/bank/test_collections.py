"""More folders, in tiers."""

import shutil

import pytest

from brain_inject import Bank
from brain_inject.bank.agent import Agent
from brain_inject.harnesses.instructions import Instructions
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, NOTES
from tests.rigs.user import Project, write_files
from tests.rigs.waiting import eventually


@pytest.fixture
def project(shared_user):
    return shared_user.project({INVOICES: NOTES[INVOICES]})


@pytest.fixture
def vault(tmp_path):
    write_files(tmp_path / "My Vault", {CERTIFICATE: NOTES[CERTIFICATE]})
    return tmp_path.resolve() / "My Vault"


def found(project, word, *options):
    hits = project.json("search", word, "--mode", "keyword", *options)
    return sorted(hit["address"] for hit in hits)


def test_a_collection_is_searched_in_its_tier_until_it_is_removed(project, vault):
    added = project.run("collection", "add", vault, "--tier", "docs").stdout
    assert "Added My-Vault to the tier docs: 1 fragment." in added
    assert found(project, "certbot") == []
    for options in (["--tier", "docs"], ["--tier", "all"], ["-c", "My-Vault"]):
        assert found(project, "certbot", *options) == [f"My-Vault:{CERTIFICATE}"]
    assert found(project, "invoice", "-c", "My-Vault") == []
    assert project.run("list", "--tier", "docs", "--files").stdout == f"{vault / CERTIFICATE}\n"
    assert project.run("show", f"My-Vault:{CERTIFICATE}").stdout == NOTES[CERTIFICATE]
    listed = [
        (c["name"], c["fragments"], c["recalled"]) for c in project.json("collection", "list")
    ]
    assert listed == [("brain", 1, True), ("My-Vault", 1, False)]

    project.run("collection", "remove", "My-Vault")
    assert found(project, "certbot", "--tier", "all") == []
    assert (vault / CERTIFICATE).read_text() == NOTES[CERTIFICATE]


def test_settings_choose_the_tiers_that_surface(project, vault, refused):
    project.run("collection", "add", vault, "--name", "vault")
    assert project.recalls(ABOUT[CERTIFICATE]) == []
    project.configure(tiers=["brain", "vault"])
    answer = project.chat().submit(ABOUT[CERTIFICATE])
    assert (answer.paths, 'collection="vault"' in answer.block) == ([CERTIFICATE], True)
    assert "setting `tiers`" in refused(project, "collection", "remove", "vault")


@pytest.mark.parametrize("name", ["CLAUDE.md", "api/AGENTS.md", "memory/MEMORY.md", "included.md"])
def test_a_file_that_the_harness_loads_is_found_but_never_injected(project, name):
    docs = project.root / "docs"
    write_files(project.root, {"CLAUDE.md": "See @docs/included.md", "docs/plain.md": "An otter."})
    write_files(docs, {name: NOTES[CERTIFICATE]})
    project.run("collection", "add", docs, "--tier", "brain")
    assert found(project, "certbot") == [f"docs:{name}"]
    assert project.recalls(ABOUT[CERTIFICATE]) == []
    assert "loads by itself" in project.run("log").stdout.replace("\n", " ")
    with project.user.acting():
        assert Bank(project.root).recall([{"role": "user", "content": ABOUT[CERTIFICATE]}]) == ""
    (docs / name).rename(docs / "plain.md")
    project.index()
    assert project.recalls(ABOUT[CERTIFICATE]) == ["plain.md"]


def test_a_letta_agent_has_loaded_only_its_own_system_memory(tmp_path):
    loaded = Instructions(Agent("id", "shop", str(tmp_path), data=tmp_path), "agent-1")
    paths = ["agent-1/memory/system/a.md", "agent-1/memory/a.md", "agent-2/memory/system/a.md"]
    assert [tmp_path / path in loaded for path in paths] == [True, False, False]


def test_a_collection_is_kept_fresh(project, vault):
    project.run("collection", "add", vault, "--name", "vault")
    write_files(vault, {"new/otter.md": "An otter."})
    eventually(lambda: found(project, "otter", "-c", "vault") == ["vault:new/otter.md"])
    (vault / CERTIFICATE).unlink()
    assert found(project, "certbot", "-c", "vault") == []


def test_a_glob_chooses_the_files_and_can_be_changed(project, vault):
    names = ["a.md", "b.rst", "drafts/c.md", ".obsidian/d.md", "node_modules/e/README.md"]
    write_files(vault, dict.fromkeys(names, "An otter."))
    project.run("collection", "add", vault, "--name", "v", "--mask", "**/*.md,!drafts/**")
    assert found(project, "otter", "-c", "v") == ["v:a.md"]
    project.run("collection", "add", vault, "--name", "v", "--tier", "other")
    assert found(project, "otter", "--tier", "other") == ["v:a.md"]
    project.run("collection", "add", vault, "--name", "v", "--glob", "*.rst")
    assert found(project, "otter", "--tier", "other") == ["v:b.rst"]


def test_a_letta_memory_folder_may_lie_in_a_hidden_one(project, tmp_path):
    memory = tmp_path / ".letta" / "agents" / "agent-1" / "memory"
    write_files(memory, {"system/human.md": "---\ndescription: The user\n---\nKeeps an otter.\n"})
    project.run("collection", "add", memory, "--tier", "brain")
    assert found(project, "otter") == ["memory:system/human.md"]


def test_a_folder_that_has_gone_is_named_and_harms_nothing(project, vault):
    project.run("collection", "add", vault, "--name", "vault")
    shutil.rmtree(vault)
    assert "(missing)" in project.run("collection", "list").stdout
    assert "collection remove vault" in project.run("status").stderr
    assert found(project, "invoice", "--tier", "all") == [INVOICES]


def test_a_collection_inside_the_project_moves_with_it(project):
    write_files(project.root, {"docs/otter.md": "An otter."})
    project.run("collection", "add", "docs")
    moved = Project(project.user, project.root.rename(f"{project.root}-moved").resolve())
    moved.run("init")
    assert found(moved, "otter", "-c", "docs") == ["docs:otter.md"]


def test_misuse_is_one_line_and_adds_nothing(project, vault, neighbour, refused):
    project.run("collection", "add", vault, "--name", "vault")
    (project.root / "link").symlink_to(neighbour.fragments)
    for arguments, cause in [
        (["add", "nowhere"], "nowhere does not exist; give a folder"),
        (["add", vault / CERTIFICATE], "is not a folder"),
        (["add", vault, "--name", "all"], "reserved"),
        (["add", vault, "--name", "a:b"], "letters, digits"),
        (["add", vault, "--name", "twin"], "is the collection 'vault' already"),
        (["add", vault / "ops", "--name", "vault"], "choose another --name"),
        (["add", vault, "--glob", "*.{md,txt}"], "write it as"),
        (["add", ".brain/fragments"], "in this bank already"),
        (["add", "link"], "another agent's bank"),
        (["add", neighbour.root], "holds the bank of"),
        (["remove", "brain"], "the bank itself"),
        (["remove", "other"], "no collection 'other'"),
    ]:
        assert cause in refused(project, "collection", *arguments)
    assert "leave the tier out" in refused(project, "search", "x", "-c", "vault", "--tier", "brain")
    assert "never changed" in refused(project, "forget", f"vault:{CERTIFICATE}")
    assert [each["name"] for each in project.json("collection", "list")] == ["brain", "vault"]
    assert [each["name"] for each in neighbour.json("collection", "list")] == ["brain"]
