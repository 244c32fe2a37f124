"""`remember` with triggers, from the shell and from Python."""

import pytest

from brain_inject import Bank
from brain_inject.errors import UsageError
from fragments_indexer import Triggers, parse_fragment
from tests.rigs.commands import report, run
from tests.rigs.notes import INVOICES, NOTES

RULE = "Never feed the zebra."


def remember(project, text=RULE, **options):
    with project.user.acting():
        return Bank(project.root).remember(text, **options)


def test_the_shell_and_python_write_the_same_triggers(project):
    options = ["--kind", "rule", "--when", 'say: "hi" #1', "--command", "make dinner", "--hold"]
    run(project, "remember", RULE, *options, "--path", "*.hay", "--error", "a\n---", "--always")
    same = {"when": 'say: "hi" #1', "commands": ["make dinner"], "paths": ["*.hay"]}
    file = remember(project, kind="rule", **same, errors=["a\n---"], always=True, hold=True)
    assert file.name == "never-feed-the-zebra.md"
    lists = ('say: "hi" #1',), ("make dinner",), ("*.hay",), ("a ---",)
    assert parse_fragment(file.read_bytes()).triggers == Triggers("rule", *lists, True, True)
    assert project.chat().run("make dinner").held


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (RULE, {"kind": "law"}, "must be one of"),
        (RULE, {"hold": True}, "without `commands`"),
        (RULE, {"paths": ["a\\"]}, "gitignore syntax"),
        (RULE, {"when": [f"phrase {n}" for n in range(1000)]}, "over 8,000"),
        (f"---\nwhen: [a]\n---\n{RULE}", {"when": ["b"]}, "one place only"),
        (f"---\nhold: false\n---\n{RULE}", {"hold": True, "commands": "b"}, "one place only"),
        (RULE, {"replaces": "absent.md"}, "no fragment"),
        (" ", {"replaces": INVOICES}, "empty"),
        (RULE, {"replaces": INVOICES, "bucket": "../out"}, "plain subfolder"),
    ],
)
def test_what_cannot_work_is_refused_and_nothing_changes(project, text, options, cause):
    with pytest.raises(UsageError, match=cause):
        remember(project, text, **options)
    assert len(list(project.fragments.rglob("*.md"))) == len(NOTES)


def test_options_add_to_the_texts_own_front_matter_without_their_secrets(project):
    secret = "deploy ghp_" + "a1B2c3D4e5F6" * 3
    file = remember(project, f"---\ncommands: [make]\n---\n{RULE}", hold=True, when=[secret])
    triggers = parse_fragment(file.read_bytes()).triggers
    assert triggers == Triggers(when=("deploy [redacted]",), commands=("make",), hold=True)


def test_a_very_near_note_is_named_and_can_be_replaced(project):
    again = NOTES[INVOICES].replace("cent", "penny")
    assert f"{INVOICES} is very near" in project.run("remember", again).stderr
    assert project.run("remember", RULE).stderr == ""

    file = remember(project, "Totals are rounded once.", replaces=INVOICES)
    assert file.parent == (project.fragments / INVOICES).parent
    assert INVOICES not in [each["address"] for each in report(project, "list")]
    run(project, "forget", "--undo")
    assert (project.fragments / INVOICES).read_text() == NOTES[INVOICES]


def test_tidy_warns_before_a_duplicates_triggers_are_lost(project):
    remember(project, commands="make dinner")
    remember(project, "Never feed the old zebra.")
    (advice,) = (each for each in report(project, "tidy") if each["kind"] == "duplicate")
    assert advice["reason"].endswith("copy its triggers there first")


def test_a_second_try_with_replaces_makes_no_second_copy(project):
    assert remember(project) == remember(project, replaces=INVOICES)


def test_a_note_with_the_same_title_can_be_put_back(project):
    old = remember(project, "# Zebras\nThey bite.")
    assert remember(project, "# Zebras\nThey bite.", replaces=old).exists()
    remember(project, "# Zebras\nThey kick.", replaces=old)
    run(project, "forget", "--undo")
    assert "bite" in old.read_text()


def test_an_absolute_path_and_a_command_after_cd_fire_as_they_were_meant(project):
    file = remember(project, paths=[f"{project.root}/a/gen.py"], commands="cd web && make dinner")
    assert parse_fragment(file.read_bytes()).triggers.paths == ("a/gen.py",)
    found = [project.chat().run(line).paths for line in ("cd web && ls", "make dinner")]
    assert found == [[], [file.name]]


@pytest.mark.parametrize("key", ["hold", "always"])
def test_the_person_is_told_once_however_the_agent_sets_hold_or_always(project, key):
    project.configure(announce=False)
    chat = project.chat()
    chat.say("Hello.")
    project.write({"zebra.md": f"---\ncommands: [make dinner]\n{key}: true\n---\n{RULE}"})
    project.index()
    notices = [
        chat.run("true").notice,
        chat.run("true").notice,
        project.chat().submit("Hi.").notice,
    ]
    assert ("zebra.md now" in notices[0], f"(`{key}`)" in notices[0]) == (True, True)
    assert notices[1:] == ["", ""]
