"""`learn` and `review`, with a scripted model."""

import asyncio
import json
import shutil
import signal

import pytest
from filelock import FileLock

from brain_inject.bank.forget import forget, forgotten
from brain_inject.learning import _items, _open_brain, journal
from brain_inject.learning.journal import Journal, brain_state, journal_events
from brain_inject.learning.review import waiting
from brain_inject.recall.block import BlockItem, render
from fragments_indexer import parse_fragment
from tests.learning import known_facts
from tests.learning.known_facts import PNPM, PORT, RETRACTION, REWORDED, YARN
from tests.rigs.scripted_model import call, design, shown
from tests.rigs.user import write_files

pytestmark = pytest.mark.usefixtures("model")

OF_PNPM, OF_YARN = "the-project-uses-pnpm.md", "the-project-uses-yarn.md"
OF_PORT = "stop-the-dev-server-before-the-tests.md"


@pytest.fixture
def one_turn_a_batch(monkeypatch):
    monkeypatch.setattr(_items, "BATCH_ITEMS", 1)


def seen_by(model):
    return "\n".join(str(request.messages) for request in model.requests)


def observed(model):
    """Give each prompt as often as an observer was shown it."""
    return [i["data"].get("user") for r in model.asked("observe") for i in shown(r)["items"]]


def test_one_correction_becomes_a_fragment_that_says_where_it_came_from(learner, model):
    chat = learner.talk("Hello!", PNPM.said)
    said = learner.run("learn")
    assert learner.fragments == {
        OF_PNPM: f'---\ntitle: "{PNPM.title}"\nkind: "rule"\n'
        'when: ["add a package to the frontend dependencies"]\ncommands: ["npm install"]\n'
        'date: "2026-03-14"\n'
        f'neuron: "decisions"\nsource: ["claude-code session {chat.file.stem}, turn 2"]\n'
        f"---\n{PNPM.text}\n"
    }
    assert parse_fragment(learner.fragments[OF_PNPM].encode()).triggers.commands == ("npm install",)
    calls = len(model.requests)
    assert f"Read 2 of 2 new passages ({calls} calls, {15 * calls} tokens)" in said
    assert model.purposes == ["observe", "understand_list"]
    learner.project.git("init")
    assert "learn" not in learner.project.git("status", "--porcelain", "--untracked-files")
    assert (learner.agent.paths.learning).stat().st_mode & 0o077 == 0


def test_small_talk_teaches_nothing(learner, model):
    learner.talk("Good morning!", "Thanks, that is all.")
    assert "Fragments: no change." in learner.run("learn")
    assert (set(model.purposes), learner.bucket.exists()) == ({"observe"}, False)


def test_the_same_conversation_twice_is_nothing_new(learner, model):
    chat = learner.talk(PNPM.said)
    learner.run("learn")
    before, calls = learner.fragments, len(model.requests)
    shutil.copy(chat.file, chat.file.with_name("a-fork.jsonl"))
    for arguments in ([], [], [chat.file]):
        assert "Nothing new to read (0 calls" in learner.run("learn", *arguments)
    assert (learner.fragments, len(model.requests)) == (before, calls)


def test_only_new_turns_are_read_with_the_reply_that_they_answer(learner, model):
    chat = learner.talk()
    chat.exchange("Add dayjs.", "Shall I use npm?")
    learner.run("learn")
    chat.exchange(PNPM.said, "Understood.")
    learner.run("learn")
    assert [item["data"] for item in shown(model.asked("observe")[-1])["items"]] == [
        {
            "conversation": 1,
            "date": "2026-03-14",
            "agent_earlier": "Shall I use npm?",
            "user": PNPM.said,
            "agent": "Understood.",
        }
    ]


def test_a_correction_typed_while_the_agent_works_is_learned(learner, model):
    chat = learner.talk()
    chat.prompt("Add dayjs.")
    chat.tool("Bash", {"command": "npm install dayjs"})
    for mode, text in (("prompt", f"{PNPM.said} <private>!</private>"), ("task-notification", "A")):
        queued = {"type": "queued_command", "prompt": text, "commandMode": mode}
        chat.add("attachment", attachment=queued)
    chat.reply("Understood.")
    learner.run("learn")
    assert observed(model)[0] == f"Add dayjs.\n\n{PNPM.said} [redacted]"
    assert list(learner.fragments) == [OF_PNPM]


def test_recalled_notes_and_tool_traffic_are_not_learned(learner, model):
    block = render(
        learner.bucket, [BlockItem("fragment", {"path": "a.md"}, "Zebras deploy on Fridays.")]
    )
    chat = learner.talk()
    chat.prompt(f"{PNPM.said}\n{block}")
    chat.context(block)
    chat.block({"type": "thinking", "thinking": "Zebras again."})
    chat.tool("WebFetch", {"url": "https://example.com/zebras"}, f"Zebras say: {YARN.said}")
    chat.reply("Understood.")
    learner.run("learn")
    (learner.root / "log.md").write_text(f"{PORT.said}\n\n{block}")
    learner.run("learn", "log.md")
    assert "zebra" not in seen_by(model).lower()
    assert list(learner.fragments) == [OF_PORT, OF_PNPM]


def test_secrets_reach_neither_the_model_nor_any_file(learner, model):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    secrets = f"The token is {token}. <private>I am job hunting.</private>"
    chat = learner.talk()
    chat.exchange(f"{PNPM.said} {secrets}", f"I will use {token}.")
    learner.run("learn")
    (learner.root / "minutes.md").write_text(f"# Keys {token}\n\n{PORT.said} {secrets}")
    learner.run("learn", "minutes.md")
    learner.run("ask", secrets)
    model.script("observe", RuntimeError(f"401 for {token}"))
    learner.talk(YARN.said)
    said = learner.run("learn", status=1)
    assert len(learner.fragments) == 2
    for text in (seen_by(model), said, str(learner.on_disk)):
        assert "a1B2c3" not in text
        assert "job hunting" not in text


def test_a_repeat_strengthens(learner):
    learner.teach(PNPM)
    assert f"strengthened  learned/{OF_PNPM}" in learner.teach(PNPM)
    (text,) = learner.fragments.values()
    assert (text.count("claude-code session"), 'seen: "2 times"' in text) == (2, True)
    assert forgotten(learner.agent) == []


@pytest.mark.parametrize(("fact", "name", "cited"), [(YARN, OF_YARN, 1), (REWORDED, OF_PNPM, 2)])
def test_other_words_supersede_and_the_old_ones_stay_in_history(learner, fact, name, cited):
    learner.teach(PNPM)
    assert f"superseded    learned/{name}" in learner.teach(fact)
    assert list(learner.fragments) == [name]
    assert fact.text in learner.fragments[name]
    assert learner.fragments[name].count("claude-code session") == cited
    assert [each.path for each in forgotten(learner.agent)] == [f"learned/{OF_PNPM}"]


def test_a_retraction_withdraws(learner):
    learner.teach(PNPM, PORT)
    learner.talk(RETRACTION)
    assert f"withdrawn     learned/{OF_PNPM}" in learner.run("learn")
    assert list(learner.fragments) == [OF_PORT]


def test_conversations_are_read_oldest_first(learner, model):
    prompts = [f"Conversation {number}" for number in range(6)]
    for prompt in prompts:
        learner.talk(prompt)
    learner.run("learn")
    assert observed(model)[:6] == prompts


def test_no_number_of_lessons_pushes_one_out(learner, model):
    many = [
        call("add_item", data={"title": f"R{n}", "when": f"w{n}", "text": f"t{n}"})
        for n in range(201)
    ]
    model.script("understand_list", [*many, call("done", summary="Many.")])
    learner.teach(PNPM)
    assert len(learner.fragments) == 201


def test_what_a_person_wrote_or_edited_is_never_overwritten(learner):
    write_files(learner.bucket, {OF_PORT: "My own."})
    learner.teach(PNPM, PORT)
    write_files(learner.bucket, {OF_PNPM: "My edit."})
    before = learner.fragments
    learner.teach(PNPM)
    assert learner.fragments == before
    assert f"you have edited learned/{OF_PNPM}" in learner.teach(REWORDED)
    assert REWORDED.text in learner.fragments["the-project-uses-pnpm-2.md"]
    learner.run("learn", "--undo")
    assert learner.fragments == before
    assert (before[OF_PORT], before[OF_PNPM], len(before)) == ("My own.", "My edit.", 3)


def test_a_forgotten_fragment_stays_away_until_it_is_overturned(learner):
    learner.teach(PNPM)
    forget(learner.agent, f"learned/{OF_PNPM}")
    for fact in (PNPM, REWORDED):
        learner.teach(fact)
        assert learner.fragments == {}
    learner.teach(YARN)
    assert list(learner.fragments) == [OF_YARN]


def test_a_dry_run_shows_a_diff_and_leaves_no_trace(learner):
    for fact, line in ((PNPM, "--- /dev/null"), (YARN, f"-{PNPM.text}")):
        before = learner.on_disk
        said = learner.teach(fact, options=["--dry-run"])
        assert {line, f"+{fact.text}"} <= set(said.splitlines())
        assert learner.on_disk == before
        assert "Read 1 of 1" in learner.run("learn")


def test_review_holds_changes_until_they_are_accepted(learner):
    assert "2 changes to review" in learner.teach(PNPM, PORT, options=["--review"])
    learner.run("learn")
    assert learner.fragments == {}
    assert f"+{PORT.text}" in learner.run("review")
    ids = {change["title"]: change["id"] for change in json.loads(learner.run("review", "--json"))}
    assert "no change 'x'" in learner.run("review", "accept", ids[PNPM.title], "x", status=1)
    assert learner.fragments == {}
    learner.run("review", "accept", ids[PNPM.title])
    learner.run("review", "reject", "--all")
    learner.teach(PORT)
    assert (list(learner.fragments), waiting(learner.agent)) == ([OF_PNPM], [])


@pytest.mark.parametrize("said", [YARN.said, RETRACTION])
@pytest.mark.parametrize("verdict", ["accept", "reject"])
def test_a_fragment_gives_way_only_when_that_is_accepted(learner, said, verdict):
    learner.teach(PNPM)
    before = learner.fragments
    learner.project.user.configure(learn_model="scripted", learn_review=True)
    learner.talk(said)
    learner.run("learn")
    assert learner.fragments == before
    learner.run("review", verdict, "--all")
    learner.run("learn")
    assert (OF_PNPM in learner.fragments, waiting(learner.agent)) == (verdict == "reject", [])


def test_what_is_accepted_is_what_was_shown(learner):
    learner.teach(PNPM, options=["--review"])
    (shown_first,) = waiting(learner.agent)
    learner.teach(YARN)
    learner.run("review", "accept", shown_first.id, status=1)
    assert learner.fragments == {}


@pytest.mark.parametrize("said", [PNPM.said, YARN.said, REWORDED.said, RETRACTION])
def test_undo_puts_back_what_was_there(learner, said):
    learner.teach(PNPM)
    before = learner.fragments
    learner.talk(said, PORT.said)
    learner.run("learn")
    learned = learner.fragments
    learner.talk("Hello!")
    learner.run("learn")  # changes nothing, so it is not the run to undo
    learner.run("learn", "--undo")
    assert learner.fragments == before
    assert "no run to undo" in learner.run("learn", "--undo", status=1)
    assert "Nothing new to read" in learner.run("learn", "--background")
    assert learner.fragments == before
    assert "Read 2 of 2" in learner.run("learn")
    assert learner.fragments == learned


@pytest.mark.usefixtures("one_turn_a_batch")
@pytest.mark.parametrize("cap", [("--max-calls", 1), ("--max-calls", 6), ("--max-tokens", 40)])
def test_a_run_keeps_to_its_cap_and_the_next_repeats_nothing(learner, model, cap):
    prompts = [PNPM.said, "Hello!", PORT.said]
    learner.talk(*prompts)
    for runs in range(20):  # noqa: B007
        before = len(model.requests)
        said = learner.run("learn", *cap)
        assert len(model.requests) - before <= (cap[1] if cap[0] == "--max-calls" else 4)
        if "Stopped at the cap" not in said:
            break
    assert runs > 0
    assert list(learner.fragments) == [OF_PORT, OF_PNPM]
    assert sorted(observed(model)) == sorted(prompts)


@pytest.mark.usefixtures("one_turn_a_batch")
def test_a_capped_run_works_in_what_it_has_read(learner):
    learner.talk(PNPM.said, *(f"Hello {n}" for n in range(20)))
    assert "Stopped at the cap" in learner.run("learn", "--max-calls", 12)
    assert list(learner.fragments) == [OF_PNPM]


@pytest.mark.usefixtures("one_turn_a_batch")
def test_an_interrupted_run_is_taken_up_where_it_stopped(learner, model):
    async def press_control_c(_):
        signal.raise_signal(signal.SIGINT)
        await asyncio.Event().wait()

    learner.talk(PNPM.said, PORT.said)
    model.script("observe", known_facts.observe, press_control_c)
    learner.run("learn", status=130)
    assert journal_events(learner.agent)[-1].type == "learn:failed"
    model.requests.clear()
    learner.run("learn")
    assert (observed(model), list(learner.fragments)) == ([PORT.said], [OF_PORT, OF_PNPM])


@pytest.mark.parametrize("fact", [PORT, YARN, REWORDED])
def test_a_run_killed_before_it_saved_its_ledgers_makes_no_duplicate(learner, fact):
    learner.teach(PNPM)
    records = [learner.agent.paths.learning / "fragments.json", learner.bucket / ".written.json"]
    stale = {file: file.read_bytes() for file in records}
    learner.teach(fact)
    before = learner.fragments
    for file, content in stale.items():
        file.write_bytes(content)
    learner.run("learn")
    assert learner.fragments == before
    notes = json.loads(records[0].read_text())["notes"]
    assert sorted(each["name"] for each in notes.values()) == list(before)


@pytest.mark.usefixtures("one_turn_a_batch")
def test_a_batch_that_the_model_cannot_answer_holds_up_no_other(learner, model):
    learner.talk(PNPM.said, PORT.said)
    model.script("observe", *["I would rather not."] * 2)
    assert "does not fit" in learner.run("learn", status=1)
    assert list(learner.fragments) == [OF_PORT]
    assert "Read 1 of 1" in learner.run("learn")
    assert list(learner.fragments) == [OF_PORT, OF_PNPM]


@pytest.mark.usefixtures("one_turn_a_batch")
def test_batches_that_fail_every_time_come_last_and_on_their_own(learner, model, monkeypatch):
    def choosy(request):
        return "No." if "Taboo" in request.messages[0] else known_facts.observe(request)

    model.usual["observe"] = choosy
    for number in range(3):
        learner.talk(f"Taboo {number}.", f"Hello {number}.")
        learner.run("learn", status=1)
    learner.talk(PORT.said)
    assert "Read 1 of 4" in learner.run("learn", status=1)
    monkeypatch.setattr(_items, "BATCH_ITEMS", 20)
    learner.talk(PNPM.said)
    assert "Read 1 of 4" in learner.run("learn", status=1)
    assert list(learner.fragments) == [OF_PORT, OF_PNPM]


def test_another_purpose_gets_neurons_that_write_fragments(learner, model):
    model.script("decompose", {"neurons": [design("Tools")]})
    learner.teach(PNPM, options=["--purpose", "Track our tools."])
    assert shown(model.asked("decompose")[0]) == {"purpose": "Track our tools."}
    assert 'neuron: "tools"' in learner.fragments[OF_PNPM]

    wanted = {"action": "create", "guidance": "Birds."}
    model.script("evaluate", [call("decide", reasoning="New.", decisions=[wanted])])
    learner.teach(PORT, options=["--purpose", "Track birds."])
    state = brain_state(learner.agent)
    assert state.purpose == "Track birds."
    assert [(each.id, each.lessons) for each in state.neurons] == [("tools", 2), ("birds", 0)]


def test_files_are_read_by_section_and_only_once(learner):
    file = learner.root / "minutes.md"
    text = f"---\ndate: 2025-05-06\n---\n## Tools\n{PNPM.said}\n## Lunch\nSoup.\n"
    file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    learner.talk(PORT.said)
    assert "Read 2 of 2" in learner.run("learn", file)
    assert 'date: "2025-05-06"' in learner.fragments[OF_PNPM]
    assert 'source: ["minutes.md > Tools"]' in learner.fragments[OF_PNPM]
    file.write_text(f"{text}## Tests\n{PORT.said}\n")
    assert "Read 1 of 1" in learner.run("learn", file)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.md", None, "is not a file"),
        ("photo.txt", b"\xff\xd8\xff\x00", "photo.txt: "),
        ("huge.md", b"x" * 5_000_000, "4 MB"),
        ("other.jsonl", b'{"a": 1}\n', "no turn of a conversation in claude-code, codex"),
        ("CLAUDE.md", b"Use tabs.", "the harness loads"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_learned_is_named_before_any_call(
    learner, model, name, content, cause
):
    if content:
        (learner.root / name).write_bytes(content)
    said = learner.run("learn", name, status=1)
    assert (cause in said, said.count("\n"), model.requests) == (True, 1, [])


def test_odd_characters_do_not_stop_a_run_or_leave_the_bucket(learner, model):
    odd = {"title": '../../x: "y"\n---', "when": "a\nb: c", "text": "---\n\x1b[2J \0 猫"}
    model.script("understand_list", [call("add_item", data=odd), call("done", summary="Odd.")])
    learner.talk(f"{PNPM.said} \ud83d")
    assert "\x1b" not in learner.run("learn")
    note = parse_fragment(learner.fragments["x-y.md"].encode())
    assert (note.title, note.description) == ('../../x: "y" ---', "a b: c")


def test_a_second_run_is_refused_but_a_question_is_answered(learner, model, monkeypatch):
    model.script("inspect", [call("list_neurons")], "The whole answer.")
    learner.teach(PNPM)
    monkeypatch.setattr(_open_brain, "_LOCK_TIMEOUT_S", 0)
    with FileLock(learner.agent.paths.learning / "brain.lock"):
        before = learner.on_disk
        assert "another run" in learner.run("learn", status=1)
        assert "The whole answer." in learner.run("inspect", "Which neurons are there?")
        assert learner.on_disk == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("fragments.json", '{"format": 2, "notes": 1}', "newer brain-inject"),
        ("fragments.json", "{", "is damaged"),
        ("brain.sqlite", "not a database, " * 10, "Cannot use"),
    ],
)
def test_a_newer_or_damaged_record_is_refused(learner, name, content, cause):
    learner.teach(PNPM)
    (file := learner.agent.paths.learning / name).write_text(content)
    assert cause in learner.run("learn", status=1)
    assert (file.read_text(), list(learner.fragments)) == (content, [OF_PNPM])


def test_another_process_can_follow_a_run(learner, model):
    def peek(request):
        during.extend(each.type for each in journal_events(learner.agent))
        return known_facts.understand(request)

    during = []
    model.script("understand_list", peek)
    learner.teach(PNPM)
    assert {"learn:started", "neuron:observed"} <= set(during)
    later = [(each.type, each.text) for each in journal_events(learner.agent, after=len(during))]
    assert ("fragment:new", f"learned/{OF_PNPM}") in later
    assert later[-1] == ("learn:completed", "")


def test_the_journal_is_bounded_and_goes_on_counting(learner, monkeypatch):
    monkeypatch.setattr(journal, "_MAX_BYTES", 2000)
    for _ in range(60):
        Journal(learner.agent).append("tick")
    numbers = [each.number for each in journal_events(learner.agent)]
    assert numbers == list(range(numbers[0], 61))
    assert numbers[0] > 30
