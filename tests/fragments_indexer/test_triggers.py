import pytest

from fragments_indexer import Triggers, parse_fragment


def read(front_matter):
    return parse_fragment(f"---\n{front_matter}\n---\nA note.\n".encode())


@pytest.mark.parametrize(
    ("front_matter", "triggers"),
    [
        ("kind: Rule\nwhen: add a package", Triggers(kind="rule", when=("add a package",))),
        ("commands:\n- npm i\nhold: true", Triggers(commands=("npm i",), hold=True)),
        ("errors:\n- error: unknown flag", Triggers(errors=("error: unknown flag",))),
        ("errors: [404]", Triggers(errors=("404",))),
        ("globs: src/**,*.{ts,js}", Triggers(paths=("src/**", "*.ts", "*.js"))),
        ("globs: **/*.ts\nalwaysApply: true", Triggers(paths=("**/*.ts",), always=True)),
        ('applyTo: "./docs/*.md"', Triggers(paths=("docs/*.md",))),
        ("triggers: [deploy]", Triggers(when=("deploy",))),
        ("metadata:\n  type: feedback", Triggers(kind="rule")),
        ("globs:\nalwaysApply: false", Triggers()),
    ],
)
def test_triggers_are_read_in_our_spelling_and_in_other_tools(front_matter, triggers):
    fragment = read(front_matter)
    assert (fragment.triggers, fragment.warning) == (triggers, None)


@pytest.mark.parametrize(
    "front_matter", ["kind: law", "always: maybe", "hold: true", "when: [[a]]"]
)
def test_what_is_not_understood_is_named_and_the_note_is_kept(front_matter):
    fragment = read(front_matter)
    assert f"`{front_matter.partition(':')[0]}`" in fragment.warning
    assert fragment.body == "A note."
