import json
import tracemalloc

import pytest

from brain_inject import UsageError
from brain_inject.harnesses.replay import prompts_in, records_in
from tests.harnesses.test_recordings import READ_IT, payloads
from tests.rigs.commands import report, run
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, MIGRATIONS, UNRELATED
from tests.rigs.transcript import Transcript

MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "One?"},
    {"role": "assistant", "content": "Yes."},
    {"role": "user", "content": "Two?"},
]


def test_a_replay_decides_as_the_hook_did_and_changes_nothing(project):
    chat = project.chat()
    live = [chat.say(each).paths for each in (UNRELATED, ABOUT[INVOICES], ABOUT[INVOICES])]
    chat.transcript.compact()
    live.append(chat.say(ABOUT[INVOICES]).paths)
    chat.transcript.tool("Read", {"file_path": str(project.fragments / CERTIFICATE)})
    live.append(chat.say(ABOUT[CERTIFICATE]).paths)
    assert live == [[], [INVOICES], [], [INVOICES], []]

    file, logged = str(chat.transcript.file), report(project, "log")
    assert [turn["shown"] for turn in report(project, "replay", file)] == live
    other = report(project, "replay", file, "--set", "every=3", "--set", "eagerness=quiet")
    assert [turn["shown"] for turn in other] == [[], [], [INVOICES], [], []]
    printed = run(project, "replay", file, "--candidates")
    assert MIGRATIONS in printed
    assert "would speak in 2 of 5 turns" in printed
    assert report(project, "log") == logged


def test_bad_input_is_named(project):
    (project.root / "notes.txt").write_bytes(b"\xff not a transcript\n[1]\n7\n")
    for arguments, cause in [
        ([], "has kept no conversation"),
        (["missing.jsonl"], "is not a file"),
        (["notes.txt"], "holds no prompt .*decode byte 0xff"),
        (["--set", "top_k"], "NAME=VALUE"),
        (["--set", "top_k=0"], "--set: .* >= 1"),
        (["--set", "eagernes=quiet"], "did you mean `eagerness`"),
    ]:
        with pytest.raises(UsageError, match=cause):
            run(project, "replay", *arguments)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(MESSAGES, indent=2),
        "\ufeff" + json.dumps({"messages": MESSAGES}),
        "\r\n".join(map(json.dumps, MESSAGES)),
        "[\n" + ",\n".join(map(json.dumps, MESSAGES)) + "\n]",
        json.dumps(MESSAGES).replace('"user"', '"User "').replace('"assistant"', '"AI"'),
        json.dumps(MESSAGES)
        .replace('"role"', '"type"')
        .replace('"user"', '"human"', 2)
        .replace('"assistant"', '"ai"'),
    ],
    ids=["list", "request", "lines", "a line each", "letter case", "LangChain"],
)
def test_chat_messages_are_read(tmp_path, text):
    (file := tmp_path / "chat.json").write_text(text, encoding="utf-8")
    first, second = prompts_in(records_in(file, set()), 5, {})
    assert (first.prompt, second.prompt, second.exchanges[0].reply) == ("One?", "Two?", "Yes.")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(MESSAGES, indent=2).replace('"Yes."', '"Yes.",'), "read .*line 1[23]"),
        (json.dumps([{"rôle": "user"}], indent=2), "read .message 0 must be a mapping"),
        (json.dumps(MESSAGES[0]), "can be read; give"),
        ("", "can be read; give"),
    ],
    ids=["comma", "key", "system", "empty"],
)
def test_a_file_that_cannot_be_replayed_is_told_why(tmp_path, text, cause):
    (file := tmp_path / "chat.json").write_text(text)
    with pytest.raises(UsageError, match=cause):
        records_in(file, set())


def test_a_broken_line_is_named(project):
    lines = [json.dumps(each) for each in MESSAGES]
    (project.root / "chat.jsonl").write_text("\n".join([*lines[:2], "", f"{lines[2]},", lines[3]]))
    result = project.run("replay", "chat.jsonl")
    assert "1 line of broken JSON, the first at line 4" in result.stderr
    assert "of 2 turns" in result.stdout


def test_a_long_transcript_is_not_held_in_memory(tmp_path):
    transcript = Transcript(tmp_path / "long.jsonl")
    for number in range(300):
        transcript.exchange("Next?", f"{number} {'x' * 10_000}")
    tracemalloc.start()
    turns = sum(1 for _ in prompts_in(records_in(transcript.file, set()), 5, {}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (turns, peak < transcript.file.stat().st_size / 3) == (300, True)


@pytest.mark.parametrize("harness", ["codex", "gemini"])
def test_the_transcripts_of_other_harnesses_are_read(home, harness):
    prompts = [each for each in payloads(harness, home) if "prompt" in each]
    file = home / prompts[0]["transcript_path"]
    first, second, *later = prompts_in(records_in(file, set()), 5, {})
    assert (first.prompt, first.exchanges) == ("Read my note.", ())
    assert [each.reply for each in second.exchanges] == [READ_IT]
    assert f"file:{CERTIFICATE}" in second.in_context
    if harness == "gemini":  # its compression writes two of these a second time
        assert [each.prompt for each in later[:3]] == ["Tell me more.", "Thanks.", "Go on."]
        assert later[2].in_context == {}
