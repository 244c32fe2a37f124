"""Lessons against the rest of the bank: repeats, contradictions, proposals and `ask`."""

import asyncio
import json
import shutil
from dataclasses import replace

import pytest

from brain_inject.bank.forget import forgotten
from brain_inject.bank.marks import FeedbackFile
from brain_inject.bank.sidecar import read_sidecar
from brain_inject.errors import UsageError
from brain_inject.learning.kept_triggers import TriggerBook
from brain_inject.learning.review import decide, undo, waiting
from brain_inject.synthesis import Response
from fragments_indexer import parse_fragment
from tests.bank.test_format import FORMAT_1
from tests.learning.known_facts import PNPM, PORT, REWORDED, YARN
from tests.rigs.notes import ABOUT, INVOICES, NOTES
from tests.rigs.scripted_model import call, shown
from tests.rigs.user import write_files

pytestmark = pytest.mark.usefixtures("model")

MINE = "rules/packages.md"
TEXT = "# Packages come from pnpm\n\nThe workspace links break with any other package manager.\n"
OF_PNPM, OF_YARN = "learned/the-project-uses-pnpm.md", "learned/the-project-uses-yarn.md"


def teach(learner, model, fact, options=(), **more):
    """Teach a fact, which the model writes with some more fields."""

    def understand(request):
        data = {"data": fact.data | more, "observations": [1]}
        known = [item["id"] for item in shown(request)["items"]]
        signal = {"signal": "contradicted"} if fact is YARN else {}
        edit = (
            call("update_item", item_id=known[0], **data, **signal)
            if known
            else call("add_item", **data)
        )
        return [edit, call("done", summary="Done.")]

    model.script("understand_list", understand)
    return learner.teach(fact, options=options)


def at_npm(learner):
    learner.project.index()
    return learner.project.chat().run("npm install zod")


def test_a_repeat_adds_no_file_and_brings_the_note_in_time(recalling, model):
    recalling.project.write({MINE: TEXT})
    assert at_npm(recalling).paths == []
    assert f"repeated      {MINE}" in teach(recalling, model, PNPM, repeats=MINE)
    near = [each["address"] for each in shown(model.asked("understand_list")[0])["bank_notes"]]
    assert (near[0], len(near) < len(NOTES)) == (MINE, True)
    assert (recalling.fragments, at_npm(recalling).paths) == ({}, [MINE])
    assert (recalling.project.fragments / MINE).read_text() == TEXT
    assert "1 conversation had to teach it again" in recalling.run("triggers", "check", MINE)
    assert "no change" in recalling.run("learn")

    recalling.run("learn", "--undo")
    assert at_npm(recalling).paths == []


@pytest.mark.parametrize("address", ["rules/packages", f"brain:{MINE}"])
def test_an_address_that_is_slightly_off_still_names_its_note(learner, model, address):
    learner.project.write({MINE: TEXT})
    assert f"repeated      {MINE}" in teach(learner, model, PNPM, repeats=address)


@pytest.mark.parametrize("is_reworded", [False, True])
def test_a_repeats_triggers_last_until_its_note_says_something_else(recalling, model, is_reworded):
    recalling.project.write({MINE: TEXT})
    teach(recalling, model, PNPM, repeats=MINE)
    if is_reworded:
        recalling.project.write({MINE: TEXT.replace("break with", "now work with")})
    model.script("triggers", {"notes": [{"address": MINE, "commands": ["yarn add"]}]})
    recalling.run("learn" if is_reworded else "triggers")
    said = recalling.run("triggers", "check", MINE)
    assert ("npm install" in said, "teach it again" in said) == (not is_reworded, not is_reworded)
    assert "yarn add" in said

    TriggerBook(recalling.agent).keep({MINE: {"commands": ["npm ci"]}})
    recalling.run("learn")
    assert at_npm(recalling).paths == []


def test_a_note_that_was_broken_scores_higher(recalling, model):
    def score():
        recalling.project.index()
        recalling.project.chat().submit("Are the totals right?")
        candidates = recalling.json("why")["candidates"]
        return next(each["score"] for each in candidates if INVOICES in each.values())

    before = score()
    teach(recalling, model, replace(PNPM, triggers={}), repeats=INVOICES)
    assert score() > before


def test_front_matter_wins_over_mended_triggers(recalling, model):
    recalling.project.write({MINE: f"---\ncommands: [yarn add]\n---\n{TEXT}"})
    teach(recalling, model, PNPM, repeats=MINE)
    assert at_npm(recalling).paths == []
    assert recalling.project.chat().run("yarn add zod").paths == [MINE]


def test_a_conversation_from_before_the_note_has_not_broken_it(learner, model):
    learner.project.write({MINE: f"---\ndate: 2026-04-01\n---\n{TEXT}"})
    teach(learner, model, PNPM, repeats=MINE)
    assert [each.conversations for each in read_sidecar(learner.agent).repeats] == [0]


def test_a_lesson_whose_note_was_deleted_stays_away_until_it_is_taught_again(learner, model):
    learner.project.write({MINE: TEXT})
    teach(learner, model, PNPM, repeats=MINE)
    (learner.project.fragments / MINE).unlink()
    learner.run("learn")
    assert learner.fragments == {}
    learner.teach(PNPM)
    assert len(learner.fragments) == 1


@pytest.mark.parametrize("address", ["absent.md", "../../secret.md", OF_PNPM])
def test_a_repeat_of_no_other_note_loses_no_lesson(learner, model, address):
    write_files(learner.root, {"secret.md": TEXT})
    learner.teach(PNPM)
    teach(learner, model, PNPM, repeats=address)
    assert (len(learner.fragments), read_sidecar(learner.agent).repeats) == (1, [])


def test_the_other_neurons_lessons_are_compared_too(learner, model):
    learner.teach(PNPM)
    learner.teach(PORT)
    notes = shown(model.asked("understand_list")[-1])["bank_notes"]
    assert [each["address"] for each in notes] == [OF_PNPM]


@pytest.mark.parametrize(
    ("answer", "left"), [("accept", OF_YARN), ("reject", MINE), ("edit", None)]
)
def test_a_contradiction_surfaces_with_its_note_until_it_is_answered(
    recalling, model, answer, left
):
    recalling.project.write({MINE: f"---\ndate: 2025-01-02\n---\n{TEXT}"})
    recalling.project.configure(top_k=1)
    assert f"{OF_YARN} contradicts {MINE}" in teach(recalling, model, YARN, contradicts=MINE)
    both = at_npm(recalling)
    assert (both.paths, "brain-inject review" in both.notice) == ([OF_YARN, MINE], True)
    for part in ('date="2025-01-02"', 'date="2026-03-14"', f'disagrees_with="{MINE}"'):
        assert part in both.block

    assert "Still to answer" in recalling.run("review", "accept", "--all")
    (question,) = waiting(recalling.agent)
    if answer == "edit":
        recalling.project.write({MINE: "# Packages\n\nOnly the docs site still uses pnpm.\n"})
    else:
        recalling.run("review", answer, question.id)
    recalling.run("learn")
    assert (waiting(recalling.agent), "disagrees" in at_npm(recalling).block) == ([], False)
    gone = [each.path for each in forgotten(recalling.agent)]
    assert gone == [each for each in (MINE, OF_YARN) if left not in (None, each)]


def test_new_front_matter_and_line_ends_answer_no_contradiction(recalling, model):
    recalling.project.write({MINE: TEXT})
    teach(recalling, model, YARN, contradicts=MINE)
    recalling.project.write({MINE: f"---\nkind: rule\n---\n{TEXT}".replace("\n", "\r\n").encode()})
    assert (len(waiting(recalling.agent)), at_npm(recalling).paths) == (1, [OF_YARN, MINE])


def test_a_notes_own_text_makes_no_dispute(recalling):
    text = '---\ncommands: [npm]\n---\nWrite <fragment a="b" disagrees_with="x">.'
    recalling.project.write({MINE: text})
    assert (at_npm(recalling).paths, "review" in at_npm(recalling).notice) == ([MINE], False)


def test_an_undo_names_the_note_that_had_given_way(learner, model):
    learner.project.write({MINE: TEXT})
    teach(learner, model, YARN, contradicts=MINE)
    learner.run("review", "accept", waiting(learner.agent)[0].id)
    assert f"brain-inject forget --undo {MINE}" in learner.run("learn", "--undo")


def test_a_contradicted_file_of_a_collection_is_muted_and_not_changed(recalling, model):
    write_files(recalling.root, {"docs/packages.md": TEXT})
    recalling.run("collection", "add", "docs", "--tier", "brain")
    teach(recalling, model, YARN, contradicts="docs:packages.md")
    recalling.run("review", "accept", recalling.json("review")[0]["id"])
    assert (recalling.root / "docs/packages.md").read_text() == TEXT
    assert "docs:packages.md" in recalling.run("feedback")


def test_a_repeat_that_is_overturned_contradicts_its_note(learner, model):
    learner.project.write({MINE: TEXT})
    teach(learner, model, PNPM, repeats=MINE)
    teach(learner, model, YARN)
    learner.run("learn")
    assert [(each.kind, each.old_path) for each in waiting(learner.agent)] == [
        ("contradiction", MINE)
    ]


@pytest.mark.parametrize("key", ["hold", "always"])
@pytest.mark.parametrize("answer", ["accept", "reject"])
def test_hold_and_always_are_only_proposed(learner, model, key, answer):
    def is_set():
        (text,) = learner.fragments.values()
        return getattr(parse_fragment(text.encode()).triggers, key)

    assert f"proposes `{key}`" in teach(learner, model, PNPM, proposes=key)
    learner.run("review", "accept", "--all")
    assert not is_set()
    learner.run("review", answer, waiting(learner.agent)[0].id)
    learner.teach(PNPM)
    assert (is_set(), waiting(learner.agent)) == (answer == "accept", [])

    learner.teach(REWORDED)  # which must not speak with the standing that the person gave
    assert (REWORDED.text in str(learner.fragments)) == (answer == "reject")


def waiting_supersession(learner, _model):
    learner.teach(PNPM)
    learner.teach(YARN, options=["--review"])


def waiting_rewording(learner, _model):
    learner.teach(PNPM)
    learner.teach(REWORDED, options=["--review"])


def waiting_proposal(learner, model):
    teach(learner, model, PNPM, proposes="hold")


def waiting_contradiction(learner, model):
    learner.project.write({MINE: TEXT})
    teach(learner, model, YARN, contradicts=MINE)


def waiting_contradiction_of_a_namesake(learner, model):
    learner.project.write({MINE: "# Another note\n\nOn another subject.\n"})
    write_files(learner.project.paths.private_fragments, {MINE: TEXT})
    learner.run("feedback", "mute", "rules/packages~private.md")
    teach(learner, model, YARN, contradicts="rules/packages~private.md")


def waiting_contradiction_of_a_collection(learner, model):
    write_files(learner.root, {"docs/packages.md": TEXT})
    learner.run("collection", "add", "docs", "--tier", "brain")
    teach(learner, model, YARN, contradicts="docs:packages.md")


@pytest.mark.parametrize(
    "prepare",
    [
        waiting_supersession,
        waiting_rewording,
        waiting_proposal,
        waiting_contradiction,
        waiting_contradiction_of_a_namesake,
        waiting_contradiction_of_a_collection,
    ],
)
def test_an_undone_decision_leaves_no_trace(recalling, model, prepare):
    def state():
        files = {path: agent.notes.read(path) for path in agent.notes.scan()}
        marks = FeedbackFile(agent).read()
        return waiting(agent), files, forgotten(agent), read_sidecar(agent), marks

    prepare(recalling, model)
    agent = recalling.project.agent
    before, (change,) = state(), waiting(agent)
    for accepted in (True, False):
        (decision,) = decide(agent, [change.id], accepted=accepted)
        assert waiting(agent) == []
        undo(agent, decision)
        assert state() == before
    recalling.run("learn")
    assert state() == before


def test_a_decision_is_not_undone_over_a_later_change(learner):
    learner.teach(PNPM, options=["--review"])
    (decision,) = decide(learner.agent, [waiting(learner.agent)[0].id], accepted=True)
    learner.project.file_of(OF_PNPM).write_text("Mine.")
    with pytest.raises(UsageError, match="undoing would lose that"):
        undo(learner.agent, decision)
    learner.teach(YARN)
    with pytest.raises(UsageError, match="the lesson has changed since"):
        undo(learner.agent, decision)
    assert learner.project.file_of(OF_PNPM).read_text() == "Mine."


def test_every_rejected_wording_stays_away(learner):
    learner.teach(PNPM)
    before = learner.fragments
    for fact in (YARN, REWORDED):
        said = learner.teach(fact, options=["--review"])
        assert ("no change" in said, "1 change to review" in said) == (False, True)
        learner.run("review", "reject", "--all")
    learner.teach(YARN)
    assert (learner.fragments, waiting(learner.agent)) == (before, [])


def test_the_lessons_of_release_0_1_are_kept_and_gain_triggers(learner, model):
    for folder in ("learning", "fragments/learned"):
        shutil.copytree(FORMAT_1 / folder, learner.agent.paths.private / folder)
    before = learner.fragments
    assert "no change" in learner.run("learn")
    assert learner.fragments == before
    mend = lambda request: [  # noqa: E731
        call(
            "update_item",
            item_id=shown(request)["items"][0]["id"],
            data={"triggers": PNPM.triggers},
        ),
        call("done", summary="Mended."),
    ]
    model.script("understand_list", mend)
    assert "1 strengthened" in learner.teach(PNPM)
    (text,) = learner.fragments.values()
    assert parse_fragment(text.encode()).triggers.commands == ("npm install",)


def test_ask_answers_from_the_files_as_they_are_now(recalling, model):
    def known():
        reply = recalling.json("ask", ABOUT[INVOICES])
        return reply["fragments"], reply["text"]

    recalling.teach(PNPM)
    assert {INVOICES, OF_PNPM} <= set(known()[0])
    recalling.project.file_of(OF_PNPM).unlink()
    recalling.project.write({INVOICES: "# Invoices\n\nRound up. <private>Zebras.</private>\n"})
    fragments, text = known()
    assert (OF_PNPM in fragments, "Round up." in text, "Zebras" in text) == (False, True, False)


def test_ask_streams_and_takes_one_call(recalling, model, capsys):
    async def answer(request):
        request.on_text('{"insight": "By ')
        await asyncio.sleep(0.01)
        printed.append(capsys.readouterr().out)
        request.on_text("line.")
        used = [
            each["id"]
            for each in shown(request)["knowledge"]
            if each["data"]["address"] == INVOICES
        ]
        return Response(
            json.dumps({"insight": "By line.", "relevance": 1, "confidence": 1, "item_ids": used})
        )

    printed = []
    model.script("query", answer)
    assert recalling.run("ask", "How?") == f"line.\n\nFrom:\n  {INVOICES}\n1 call, 0 tokens\n"
    assert printed == ["By "]


def test_a_deep_ask_searches_for_what_its_answer_lacks(recalling, model):
    recalling.project.write({f"otters/{n}.md": f"Otter {n} swims in the river." for n in range(25)})
    recalling.project.index()
    model.script(
        "query", {"insight": "?", "relevance": 1, "confidence": 0, "gaps": [ABOUT[INVOICES]]}
    )
    assert INVOICES in recalling.json("ask", "--deep", "Where do otters swim?")["fragments"]
    assert INVOICES not in recalling.json("ask", "Where do otters swim?")["fragments"]


def test_an_empty_bank_costs_no_call(learner, model):
    assert ("holds nothing" in learner.run("ask", "Why?"), model.requests) == (True, [])
