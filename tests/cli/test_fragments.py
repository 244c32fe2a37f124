"""`list`, `show` and `forget`."""

import shutil

from tests.rigs.notes import ABOUT, INVOICES, NOTES


def test_list_shows_what_is_on_disk_now(project):
    project.write({"new.md": "---\ndate: 2026-03-04\ntags: [pets]\n---\n# Otters\n\nThey swim."})
    lines = project.run("list").stdout.splitlines()
    assert [line.split()[0] for line in lines] == sorted([*NOTES, "new.md"])
    assert ["new.md", "2026-03-04", "Otters", "#pets", "[team]"] in [line.split() for line in lines]


def test_a_bank_that_is_not_registered_is_named_from_a_subfolder(project):
    copy = shutil.copytree(project.root, project.root.with_name(f"{project.root.name}-copy"))
    (copy / "src").mkdir()
    for command in (["list"], ["search", "invoices"]):
        error = project.run(*command, cwd=copy / "src", status=1).stderr
        assert f"{copy}/.brain is not registered" in error
        assert error.endswith(f"run `brain-inject init` in {copy}\n")


def test_a_missing_file_is_named_in_plain_words(project, refused):
    error = refused(project, "store", "import", "gone.jsonl")
    assert error == "error: gone.jsonl: No such file or directory\n"


def test_show_takes_any_name_that_fits_one_fragment(project):
    file = project.fragments / INVOICES
    for name in (INVOICES, "invoices", f"brain:{INVOICES}", file, file.relative_to(project.root)):
        assert project.run("show", name).stdout == NOTES[INVOICES]
    assert project.json("show", "invoices.md")["file"] == str(file)
    project.write({"menus/cafe\u0301.md": "Spelt as the Finder spells it."})
    assert project.json("show", "caf\u00e9")["path"] == "menus/cafe\u0301.md"


def test_show_gives_a_range_of_lines_as_they_were_saved(project):
    project.write({"windows.md": "\ufeffone\r\ntwo\r\nthree \x1b]0;title\x07\r\nfour\r\n"})
    assert project.run("show", "windows", "-l", "1").stdout == "one\n"
    shown = project.run("show", "windows", "--from", "2", "-l", "2").stdout
    assert shown == "two\nthree \ufffd]0;title\ufffd\n"


def test_show_says_why_it_cannot(project, neighbour, refused):
    project.write({"old/invoices.md": "Older.", "latin.md": "café".encode("cp1252")})
    (project.fragments / "link.md").symlink_to(neighbour.fragments / "private.md")
    for name, cause in [
        ("invoices", f"fits 2 fragments; name one, such as {INVOICES}, old/invoices.md"),
        ("otters", "there is no fragment 'otters'"),
        ("latin.md", "not UTF-8"),
        ("link.md", "symbolic link"),
        ("../id", "outside this bank"),
        (neighbour.fragments / "private.md", "outside this bank"),
    ]:
        assert cause in refused(project, "show", name)


def test_a_forgotten_fragment_is_gone_until_it_is_put_back(project):
    assert f"forget --undo {INVOICES}" in project.run("forget", INVOICES).stdout
    assert project.recalls(ABOUT[INVOICES]) == []
    assert project.json("search", "invoice", "--mode", "keyword", "--tier", "all") == []
    assert [each["path"] for each in project.json("list", "--forgotten")] == [INVOICES]
    project.git("init")
    assert "forgotten" not in project.git("status", "--short", "--untracked-files=all")

    project.run("forget", "--undo")
    assert (project.fragments / INVOICES).read_text() == NOTES[INVOICES]
    assert project.json("search", "invoice")[0]["path"] == INVOICES
    assert project.json("list", "--forgotten") == []


def test_undo_overwrites_nothing_and_every_version_is_kept(project, refused):
    file = project.fragments / INVOICES
    project.run("forget", file)
    file.write_text("Second.")
    assert "exists again" in refused(project, "forget", "--undo", INVOICES)
    project.run("forget", "decisions/invoices")
    for text in ("Second.", NOTES[INVOICES]):
        project.run("forget", "--undo", INVOICES)
        assert file.read_text() == text
        file.unlink()


def test_forget_moves_nothing_outside_the_bank(project, neighbour, refused):
    private = neighbour.fragments / "private.md"
    (project.fragments / "door").symlink_to(neighbour.fragments)
    for arguments, cause in [
        ([private], "outside the bank"),
        (["../id"], "outside the bank"),
        (["door/private.md"], "through a link"),
        (["decisions"], "there is no fragment"),
        (["old-queue"], "give its whole path"),
        ([], "name the fragment"),
        (["--undo"], "nothing has been forgotten"),
    ]:
        assert cause in refused(project, "forget", *arguments)
    assert private.exists()
