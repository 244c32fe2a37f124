import json
import tracemalloc

import pytest

from brain_inject import UsageError
from brain_inject.harnesses.replay import records_in
from brain_inject.harnesses.transcripts.playback import Playback
from brain_inject.protocol.conversation import AgentCall
from tests.harnesses.test_recordings import FIXTURES, READ_IT, payloads
from tests.rigs.chat_messages import anthropic, completions, responses
from tests.rigs.commands import report, run
from tests.rigs.notes import (
    ABOUT,
    CERTIFICATE,
    GENERATED,
    INVOICES,
    MIGRATIONS,
    NOTES,
    PNPM,
    RELEASE,
    RULES,
    UNRELATED,
)
from tests.rigs.transcript import Transcript

MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "One?"},
    {"role": "assistant", "content": "Yes."},
    {"role": "user", "content": "Two?"},
]


def prompts_in(file):
    moments = Playback(file.parent, 5).moments(records_in(file, set()))
    return (conversation for moment, conversation in moments if moment == "prompt")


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
    first, second = prompts_in(file)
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
    turns = sum(1 for _ in prompts_in(transcript.file))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (turns, peak < transcript.file.stat().st_size / 3) == (300, True)


@pytest.mark.parametrize("harness", ["codex", "gemini"])
def test_the_transcripts_of_other_harnesses_are_read(home, harness):
    prompts = [each for each in payloads(harness, home) if "prompt" in each]
    file = home / prompts[0]["transcript_path"]
    first, second, *later = prompts_in(file)
    assert (first.prompt, first.exchanges) == ("Read my note.", ())
    assert [each.reply for each in second.exchanges] == [READ_IT]
    assert f"file:{CERTIFICATE}" in second.in_context
    if harness == "gemini":  # its compression writes two of these a second time
        assert [each.prompt for each in later[:3]] == ["Tell me more.", "Thanks.", "Go on."]
        assert later[2].in_context == {}


def moments(project, file, *options):
    """Give the moments inside each turn of a replay, each with what it would show."""
    turns = report(project, "replay", str(file), *options)
    return [[(each["moment"], each["shown"]) for each in turn["moments"]] for turn in turns]


def test_tool_calls_holds_and_tasks_are_played(shared_user):
    project = shared_user.project(NOTES | RULES)
    transcript = Transcript(project.root / "transcript.jsonl")
    transcript.prompt("Carry on with the ticket.")
    transcript.tool("Bash", {"command": "npm install lodash"})
    transcript.tool("Bash", {"command": "npm install zod"}, "\ud800")
    transcript.tool("Edit", {"file_path": str(project.root / "src/generated/client.ts")})
    transcript.tool("Bash", {"command": "touch released"})
    transcript.tool("Bash", {"command": "touch released # \ud800"})
    transcript.compact()
    transcript.prompt("And the next one.")
    transcript.tool("Bash", {"command": "touch released"})
    transcript.tool("Agent", {"prompt": ABOUT[INVOICES]})

    first, second = moments(project, transcript.file)
    held = [("hold", [RELEASE]), ("tools", [])]
    assert first == [("tools", [PNPM]), ("tools", []), ("tools", [GENERATED]), *held, ("tools", [])]
    assert second[:3] == [*held, ("task", [INVOICES])]
    assert moments(project, transcript.file, "--set", "every=5")[1][:3] == second[:3]
    assert moments(project, transcript.file, "--set", "mid_turn=false") == [[], []]
    printed = run(project, "replay", str(transcript.file))
    assert "after: run npm install lodash" in printed
    assert f"recalled {PNPM} (commands: npm install)" in printed
    assert "would speak in 2 of 2 turns" in printed


def batches(file):
    found = Playback(file.parent, 5).moments(records_in(file, set()))
    return [conversation.calls for moment, conversation in found if moment == "tools"]


def test_claude_codes_parallel_calls_are_one_batch():
    (batch,) = batches(FIXTURES / "claude-code" / "parallel-tools-autocompact.jsonl")
    assert [call.kind for call in batch] == ["command", "command"]


def test_a_call_that_was_rewound_is_not_played(tmp_path):
    transcript = Transcript(tmp_path / "transcript.jsonl")
    transcript.exchange("One?", "Yes.")
    kept = transcript.tip
    transcript.prompt("Two?")
    transcript.tool("Bash", {"command": "rewound"})
    transcript.tip = kept
    transcript.prompt("Three?")
    transcript.tool("Bash", {"command": "kept"})
    assert batches(transcript.file) == [(AgentCall("command", "kept", "ok"),)]


@pytest.mark.parametrize("shape", [completions, responses, anthropic])
def test_the_tool_calls_of_chat_messages_are_played(tmp_path, shape):
    messages = [*MESSAGES, *shape("run", {"cmd": "make"}, "Error: boom"), MESSAGES[1]]
    (file := tmp_path / "chat.jsonl").write_text("\n".join(map(json.dumps, messages)))
    assert batches(file) == [(AgentCall("command", "make", "Error: boom", failed=True),)]
