"""What brings a note at a command, a file or an error: its triggers, or else its own words."""

import pytest

from brain_inject.bank.settings import Settings
from brain_inject.errors import BrainInjectError
from brain_inject.protocol.conversation import AgentCall, Conversation
from brain_inject.recall._evidence import measure
from brain_inject.recall._gate import judge
from brain_inject.recall._models import WEIGHTS
from brain_inject.recall._strategies import drift_cues, drift_search
from tests.rigs.notes import ABOUT, INVOICES, NOTES

PROMPT = "Please carry on with the ticket."
FRIDAY = "Ask Priya first, since the shop is busiest on Fridays.\n"
CROWD = {
    f"rules/{area}-{n}.md": f"# The {area} service\n\nNever {deed} in the {area} service."
    for area in ("order", "billing", "stock", "mail", "login", "search")
    for n, deed in enumerate(("log a token", "retry a write", "skip a test", "share a cache"))
}
"""Enough rules on one project that being on topic is not enough."""


def note(front_matter, text=FRIDAY):
    return f"---\n{front_matter}\n---\n{text}"


def ran(line, output="", *, failed=False):
    return AgentCall("command", line, output, failed)


def shown(bank, *calls, prompt=PROMPT):
    result = bank.recall(Conversation(prompt, calls=calls))
    return {each.passage.path: each.trigger for each, why in result.outcomes if why == "shown"}


@pytest.mark.parametrize("others", [{}, NOTES, CROWD], ids=["alone", "mixed", "crowd"])
@pytest.mark.parametrize(
    ("front_matter", "call", "miss"),
    [
        ("commands: npm install", ran("cd web && CI=1 npm install x"), ran('grep "npm install"')),
        ("paths: db/**/*.sql", AgentCall("edit", "db/a/b.sql"), AgentCall("edit", "x/db/b.sql")),
        ("paths: *.lock", AgentCall("read", "web/a.lock"), AgentCall("read", "/etc/a.lock")),
        ("errors: EMFILE", ran("make", "emfile: oh", failed=True), ran("cat log", "EMFILE")),
        ("errors: no such host", ran("make", "No  such\nhost"), ran("make", "no such file")),
    ],
)
def test_a_trigger_brings_a_note_that_shares_no_word_with_the_call(
    bank, others, front_matter, call, miss
):
    key, value = front_matter.split(": ")
    bank.add(others | {"it.md": note(f'{key}: ["{value}"]')})
    assert shown(bank, call) == {"it.md": front_matter}
    assert shown(bank, miss) == {}


@pytest.mark.parametrize("others", [{}, NOTES, CROWD], ids=["alone", "mixed", "crowd"])
def test_a_phrase_brings_a_note_at_a_prompt_like_it(bank, others):
    bank.add(others | {"it.md": note("when: [ship this to production]")})
    assert shown(bank, prompt="OK, ship it to prod.") == {"it.md": "when: ship this to production"}
    assert "it.md" not in shown(bank, prompt="Make the footer darker.")


def test_an_error_that_the_user_pastes_fires_too(bank):
    bank.add(NOTES | {"it.md": note("errors: [ERR_WALRUS]")})
    assert "it.md" in shown(bank, prompt=f"{'Look at this. ' * 400} ERR_WALRUS {'Why? ' * 900}")


@pytest.mark.parametrize("others", [{}, NOTES, CROWD], ids=["alone", "mixed", "crowd"])
@pytest.mark.parametrize(
    ("text", "call"),
    [
        ("Use pnpm, never npm", ran("cd web && npm i left-pad")),
        ("# Use pnpm, never npm\n\nA second lock file breaks it.", ran("npm i left-pad")),
        ("Never use npm or yarn.", ran("yarn add left-pad")),
        ("Never use `--no-verify` when committing.", ran("git commit --no-verify -m x")),
        ("Never run `prisma migrate reset`.", ran("npx prisma migrate reset --force")),
        ("# Packages\n\nWe use uv instead of pip here.", ran("pip install requests")),
        ("Don't run `git push --force` on main.", ran("git push --force origin main")),
        (
            "Never edit `src/api/client.ts`; it is generated.",
            AgentCall("edit", "src/api/client.ts"),
        ),
        (
            'If the build says "heap out of memory", close the emulator first.',
            ran("make", "FATAL: JavaScript heap out of memory", failed=True),
        ),
    ],
)
def test_a_note_without_triggers_comes_by_what_it_quotes_or_forbids(bank, others, text, call):
    bank.add(others | {"it.md": text})
    assert shown(bank, call) == {"it.md": None}
    assert shown(bank, ran("ls -la", "total 0"), ran("git status"), AgentCall("read", "a.py")) == {}


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Never run `docker compose down -v`.", "docker compose ps"),
        ("Never use `git push --force`.", "git push origin feature"),
        ("The tarball has no git, so the build should not need it.", "git diff"),
    ],
)
def test_a_rule_is_not_spent_on_a_harmless_command(bank, text, line):
    bank.add(NOTES | {"it.md": text})
    assert shown(bank, ran(line)) == {}


def test_an_error_is_found_among_many_lines_that_passed(bank):
    bank.add(NOTES | {"it.md": "# Redis refuses connections\n\nECONNREFUSED on 6379: start it."})
    passed = "".join(f" ✓ the cart handles error number {n}\n" for n in range(60))
    output = f"{passed}Error: connect ECONNREFUSED 127.0.0.1:6379 (redis)\n{passed}"
    assert list(shown(bank, ran("pnpm test", output, failed=True))) == ["it.md"]


def test_a_subagents_task_and_an_error_are_read_for_their_meaning(bank):
    bank.add(NOTES)
    assert list(shown(bank, AgentCall("task", ABOUT[INVOICES]))) == [INVOICES]
    assert list(shown(bank, ran("make test", ABOUT[INVOICES], failed=True))) == [INVOICES]


def test_among_a_projects_notes_a_symptom_surfaces_and_the_mere_topic_does_not(bank):
    bank.add(CROWD | NOTES)
    assert list(shown(bank, prompt=ABOUT[INVOICES])) == [INVOICES]
    assert shown(bank, prompt="Rename a variable in one of the services.") == {}


@pytest.mark.parametrize("model", WEIGHTS)
def test_a_misspelt_feature_is_an_error(bank, model):
    bank.add(NOTES)
    pool = drift_search(drift_cues(Conversation(PROMPT), Settings()), bank.walker, Settings())
    weights = WEIGHTS | {model: WEIGHTS[model] | {"cosnie": 1.0}}
    with pytest.raises(BrainInjectError, match="cosnie"):
        judge(pool, measure(pool), Settings(), weights)
