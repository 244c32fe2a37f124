"""`import`: a long file, a folder and Claude Code's auto-memory."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_inject.bank.agent import Agent
from brain_inject.bank.forget import forgotten
from brain_inject.bank.mirror import Mirror
from brain_inject.errors import UsageError
from brain_inject.harnesses.instructions import Instructions
from brain_inject.importing.notes import import_notes
from brain_inject.importing.sections import sections
from brain_inject.tending.changes import apply
from brain_inject.tending.plans import plan_move
from fragments_indexer import Triggers, parse_fragment
from tests.rigs.claude_home import claude_folder_of, recorded_chat
from tests.rigs.notes import ABOUT, INVOICES, NOTES
from tests.rigs.user import write_files

TOKEN = "ghp_" + "a1B2" * 9
LONG = "# Notes\n\nOdds.\n\n## VPN\n\nUse it.\n\n### Why\n\nSSH.\n\n## Backups\n\nNightly.\n"
MEMORY = {
    "MEMORY.md": "- [Invoices](invoices.md): rounding\n",
    "invoices.md": "---\nname: invoices\ndescription: Rounding: per line\nmetadata:\n"
    f"  type: project\n---\n{NOTES[INVOICES]}",
}


class ImportingProject:
    """A project in which imports run within the test's own process."""

    def __init__(self, root):
        self.root = root
        self.agent = Agent("id", "shop", str(root), data=root.parent / ".data")
        self.agent.fragments.mkdir(parents=True)
        self.imported = self.agent.paths.private_fragments / "imported"

    def bring(self, source, files=None):
        write_files(self.root, files or {})
        return import_notes(self.agent, self.root / source, Instructions(self.agent))

    def fragments(self):
        return {
            str(file.relative_to(self.imported)): parse_fragment(file.read_bytes())
            for file in self.imported.rglob("*.md")
        }

    def bodies(self):
        return {path: fragment.body for path, fragment in self.fragments().items()}


@pytest.fixture
def importer(home):
    return ImportingProject(home / "shop")


def test_a_file_is_split_by_heading(importer):
    importer.bring("NOTES.md", {"NOTES.md": f"---\ntags: [ops]\ndate: 2026-01-02\n---\n{LONG}"})
    found = importer.fragments()
    assert {path: (each.title, each.body) for path, each in found.items()} == {
        "notes/notes.md": ("Notes", "Odds."),
        "notes/vpn.md": ("VPN", "Use it.\n\n### Why\n\nSSH."),
        "notes/backups.md": ("Backups", "Nightly."),
    }
    assert {(each.tags, str(each.date)) for each in found.values()} == {(("ops",), "2026-01-02")}


def test_a_long_section_is_split_again_but_never_inside_code(importer):
    code = "```sh\n# one\n# two\n```"
    text = f"## Ops\n### Fix\n{code}\n### Fix\n{'word ' * 900}\n## 缓存: 🚀\nEdge."
    importer.bring("a.md", {"a.md": text})
    found = importer.fragments()
    assert {path: each.title for path, each in found.items()} == {
        "a/ops/fix.md": "Ops > Fix",
        "a/ops/fix.2.md": "Ops > Fix",
        "a/缓存.md": "缓存: 🚀",
    }
    assert found["a/ops/fix.md"].body == code


@given(st.lists(st.sampled_from(["# H", "## H", "### H", "```", "", "text", "long " * 500])))
def test_splitting_loses_and_repeats_no_text(lines):
    def words(text):
        return [word for word in text.split() if word.strip("#H")]

    body = "\n".join(lines)
    assert words(" ".join(text for _, text in sections(body))) == words(body)


def test_a_file_saved_the_windows_way_gives_the_same_fragments(importer):
    importer.bring("NOTES.md", {"NOTES.md": LONG})
    report = importer.bring("NOTES.md", {"NOTES.md": "\ufeff" + LONG.replace("\n", "\r\n")})
    assert list(report.outcomes.values()) == ["unchanged"] * 3


def test_importing_again_updates_adds_and_sets_aside(importer):
    importer.bring("NOTES.md", {"NOTES.md": LONG})
    changed = LONG.replace("Nightly", "Hourly").replace("## VPN", "## Proxy")
    report = importer.bring("NOTES.md", {"NOTES.md": changed})
    assert report.outcomes == {"notes.md": "unchanged", "proxy.md": "new", "backups.md": "updated"}
    assert importer.bodies().keys() == {"notes/notes.md", "notes/proxy.md", "notes/backups.md"}
    assert importer.bodies()["notes/backups.md"] == "Hourly."
    assert [each.path for each in forgotten(importer.agent)] == ["imported/notes/vpn.md"]


def test_a_persons_edits_deletions_and_own_files_stand(importer):
    importer.bring("NOTES.md", {"NOTES.md": LONG})
    mine = {"notes/backups.md": "Mine.", "notes/vpn.md": "Also mine.", "notes/new.md": "My own."}
    write_files(importer.imported, mine)
    (importer.imported / "notes/notes.md").unlink()
    assert set(importer.bring("NOTES.md").outcomes.values()) == {"unchanged"}
    report = importer.bring(
        "NOTES.md", {"NOTES.md": "Intro.\n## Backups\nHourly.\n## New\nTheirs."}
    )
    assert list(report.outcomes.values()) == ["kept"] * 3
    assert importer.bodies() == mine


def test_deleting_the_bucket_starts_afresh(importer):
    folder = importer.bring("NOTES.md", {"NOTES.md": LONG}).folder
    shutil.rmtree(folder)
    assert list(importer.bring("NOTES.md").outcomes.values()) == ["new"] * 3


def test_sources_of_one_name_keep_apart_and_outlive_a_move(importer, home):
    for place in ("a", "b"):
        importer.bring(f"{place}/notes.md", {f"{place}/notes.md": f"From {place}."})
    assert importer.bodies() == {"notes/notes.md": "From a.", "notes-2/notes.md": "From b."}
    moved = importer.agent.moved_to(importer.root.rename(home / "moved"))
    report = import_notes(moved, home / "moved/b/notes.md", ())
    assert (report.folder.name, report.outcomes) == ("notes-2", {"notes.md": "unchanged"})


def test_a_folder_is_copied_file_by_file_and_a_bad_file_is_named(importer):
    left_out = {"wiki/.draft.md": "x", "wiki/node_modules/a.md": "x", "wiki/logo.png": "x"}
    importer.bring("wiki", {"wiki/ops/long.md": LONG, "wiki/a.md": "A.", **left_out})
    before = importer.bodies()
    assert before.keys() == {"wiki/ops/long.md", "wiki/a.md"}
    problem, others = importer.bring("wiki", {"wiki/a.md": b"caf\xe9"}).problems
    assert "logo.png" in others
    assert problem.startswith(f"{importer.root / 'wiki/a.md'}: not UTF-8")
    assert importer.bodies() == before


def test_what_the_harness_loads_is_left_out(importer):
    loaded = [
        "CLAUDE.md",
        "src/CLAUDE.md",
        "AGENTS.md",
        "style.md",
        "deep.md",
        ".claude/rules/a.md",
    ]
    files = dict.fromkeys([*loaded, "named.md"], "Text.")
    files |= {"CLAUDE.md": "Follow @style.md. Not `@named.md`.", "style.md": "@deep.md @style.md"}
    importer.bring(".", files)
    assert importer.bodies().keys() == {"shop/named.md"}
    for name in loaded:
        with pytest.raises(UsageError, match=r"loads .* by itself"):
            importer.bring(name)


def test_secrets_and_private_text_stay_behind(importer):
    text = f"---\ndescription: {TOKEN} works\n---\n## Key {TOKEN}\nA <private>b\n## Walrus\n"
    report = importer.bring("a.md", {"a.md": f"Intro.\n{text}c</private> d\n## Next\nE."})
    importer.bring("wiki", {"wiki/b.md": text})
    assert report.redacted == [importer.root / "a.md"]
    assert importer.fragments()["wiki/b.md"].description == "[redacted] works"
    assert importer.bodies()["a/key-redacted.md"] == "A [redacted] d"
    stored = str([(file, file.read_text()) for file in importer.imported.rglob("*.*")]).lower()
    assert not [word for word in (TOKEN[4:].lower(), "walrus") if word in stored]


@pytest.mark.parametrize(
    ("source", "content", "cause"),
    [
        ("missing.md", None, "does not exist"),
        (".brain/fragments", None, "in this bank already"),
        ("empty.md", " \n", "holds no notes"),
        ("old.md", b"caf\xe9", "not UTF-8"),
        ("huge.md", "x" * 5_000_000, "larger than 4 MB"),
    ],
    ids=["missing", "the bank", "empty", "cp1252", "huge"],
)
def test_a_wrong_source_is_named_and_nothing_is_written(importer, source, content, cause):
    with pytest.raises(UsageError, match=cause):
        importer.bring(source, content and {source: content})
    assert not importer.imported.exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2, "files": 1}, "newer"),
        ({"files": 1}, "damaged"),
        ({"files": {"../a": ""}}, "leads out"),
    ],
)
def test_a_record_that_cannot_be_trusted_is_refused(importer, change, cause):
    record = importer.bring("NOTES.md", {"NOTES.md": LONG}).folder / ".written.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | change))
    with pytest.raises(UsageError, match=cause):
        importer.bring("NOTES.md")


def test_the_auto_memory_can_be_copied_and_then_surfaces(project):
    (project.fragments / INVOICES).unlink()
    write_files(claude_folder_of(project) / "memory", MEMORY)
    assert "1 new" in project.run("import").stdout
    assert project.recalls(ABOUT[INVOICES]) == ["imported/auto-memory/invoices.md"]
    assert "auto-memory" not in project.run("init").stdout


def test_an_import_is_private_until_its_bucket_is_moved_among_the_teams_notes(project):
    def for_git():
        return project.git("ls-files", "--others", "--exclude-standard", ".brain/*/imported/*")

    project.git("init")
    write_files(project.root, {"NOTES.md": LONG})
    assert "They are private" in project.run("import", "NOTES.md").stdout
    assert not for_git()
    shutil.move(project.paths.private_fragments / "imported", project.fragments)
    write_files(project.root, {"NOTES.md": f"{LONG}## More\nText."})
    assert "1 new, 3 unchanged" in project.run("import", "NOTES.md").stdout
    assert "notes/more.md" in for_git()


@pytest.mark.parametrize("interruptions", [[0], [4], [4, 2], [2, 5, 1]])
def test_interrupted_imports_leave_no_copy_behind(importer, monkeypatch, interruptions):
    def version(number, count=6):
        return {f"wiki/{name}.md": f"Version {number}." for name in range(count)}

    for number, writes in enumerate(interruptions):
        left, put = iter(range(writes)), Mirror.put
        with monkeypatch.context() as patch, pytest.raises(StopIteration):  # noqa: PT012
            patch.setattr(Mirror, "put", lambda *a, n=left, put=put: (next(n), put(*a))[1])
            importer.bring("wiki", version(number))
    (importer.root / "wiki/0.md").unlink()
    importer.bring("wiki", dict(list(version("last").items())[1:]))
    assert importer.bodies() == {f"wiki/{name}.md": "Version last." for name in range(1, 6)}


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_link_that_move_has_mended_freezes_no_copy(importer, is_edited):
    write_files(importer.agent.fragments, {"vpn.md": "Use it."})
    importer.bring("wiki", {"wiki/a.md": "See [[vpn]]."})
    if is_edited:
        write_files(importer.imported, {"wiki/a.md": "Mine. See [[vpn]]."})
    apply(importer.agent, plan_move(importer.agent, "vpn.md", "tunnel.md"))
    assert importer.bring("wiki").outcomes == {"a.md": "unchanged"}
    assert "[[tunnel]]" in importer.bodies()["wiki/a.md"]
    report = importer.bring("wiki", {"wiki/a.md": "New."})
    assert report.outcomes == {"a.md": "kept" if is_edited else "updated"}


def test_each_file_of_a_folder_is_read_or_named(importer):
    names = ("a.md", "b.mdx", "c.rst", "d.org")
    report = importer.bring("wiki", {f"wiki/{name}": "Text." for name in names})
    assert report.outcomes == {"a.md": "new", "b.mdx": "new"}
    assert "c.rst, d.org" in report.problems[0]
    with pytest.raises(UsageError, match=r"left out.*e\.rst"):
        importer.bring("other", {"other/e.rst": "Text."})


def test_auto_memory_that_is_missing_or_another_projects_too_is_not_taken(shared_user, project):
    assert "no auto-memory" in project.run("import", status=1).stderr
    write_files(claude_folder_of(project) / "memory", MEMORY)
    twin = Path(*str(project.root).rsplit("-", 1))
    recorded_chat(project, twin).transcript.exchange("Hello.", "Hi.")
    assert f"auto-memory with {twin}" in project.run("import", status=1).stderr


def test_a_copy_that_became_a_loop_of_links_is_named(shared_user, tmp_path):
    project = shared_user.project()
    write_files(tmp_path, {"notes/vpn.md": "Use the VPN."})
    project.run("import", tmp_path / "notes")
    (copy,) = project.paths.private_fragments.rglob("*.md")
    copy.unlink()
    copy.symlink_to(copy.name)
    write_files(tmp_path, {"notes/vpn.md": "Use the new VPN."})
    assert f"{copy}: too many levels" in project.run("import", tmp_path / "notes").stderr
    assert copy.is_symlink()


def test_a_copy_keeps_its_triggers_but_may_not_bypass_the_gate(importer):
    head = f"globs: src/**\nalwaysApply: true\nhold: true\ncommands: [login {TOKEN}]\nkind: rule"
    importer.bring("rules", {"rules/a.md": f"---\n{head}\n---\nBe kind.\n"})
    (copy,) = importer.fragments().values()
    assert copy.triggers == Triggers("rule", commands=("login [redacted]",), paths=("src/**",))


def test_a_bare_heading_and_a_note_with_bad_front_matter_are_imported(importer):
    text = "---\nauthor: @sam\n---\n## Never deploy on Fridays\n\n## Reviews\n\nAsk for two."
    report = importer.bring("rules.md", {"rules.md": text})
    assert sorted(importer.bodies().values()) == ["Ask for two.", "Never deploy on Fridays"]
    assert "`author`" in report.problems[0]
