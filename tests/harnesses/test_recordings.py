"""Conversations that the real Codex, Gemini CLI and Letta Code held, played again.

A recording has each payload that the hook got and, in between, each line that the harness wrote.
The home folder is renamed. The harness's own prompts and most of its bookkeeping are removed.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from brain_inject.bank.registry import Registry
from brain_inject.harnesses.base import HookEvent
from brain_inject.harnesses.hook_settings import hook_argv
from brain_inject.harnesses.table import HARNESSES
from brain_inject.protocol.conversation import Exchange
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, MIGRATIONS, NOTES

FIXTURES = Path(__file__).parents[1] / "fixtures"
READ_IT = "Let me look.\n\nI have read it."


def payloads(harness, home):
    """Give each payload when the transcripts are as they were at its moment."""
    recording = (FIXTURES / harness / "conversation.jsonl").read_text()
    for step in map(json.loads, recording.replace("/home/user", str(home)).splitlines()):
        if "payload" in step:
            yield step["payload"]
        else:
            (file := home / step["file"]).parent.mkdir(parents=True, exist_ok=True)
            with file.open("a") as transcript:
                print(json.dumps(step["line"]), file=transcript)


def histories(harness, home):
    """Give the history at each prompt."""
    reader = HARNESSES[harness]
    events = (reader.event(payload, None) for payload in payloads(harness, home))
    return [reader.history(event, 5) for event in events if event.moment == "prompt"]


def replies(history):
    return [exchange.reply for exchange in history.exchanges]


def injected(history):
    return {mark for mark, tokens in history.in_context.items() if tokens}


def test_codex_through_a_tool_call_a_rewind_a_compaction_and_a_fork(home):
    first, second, third, rewound, compacted, forked = histories("codex", home)
    assert first.exchanges == ()  # AGENTS.md and the environment are not the user's words
    assert [(each.prompt, each.reply) for each in second.exchanges] == [("Read my note.", READ_IT)]
    assert second.in_context == {f"file:{CERTIFICATE}": 0}
    assert (replies(third), len(injected(third))) == ([READ_IT, "Yes, it is."], 1)
    assert (rewound.exchanges, rewound.in_context) == (second.exchanges, second.in_context)
    assert rewound.abandoned == injected(third)
    assert (replies(compacted), compacted.in_context) == ([READ_IT, "Stop the worker."], {})
    assert (rewound.compaction, bool(compacted.compaction)) == (None, True)
    assert replies(forked) == [READ_IT, "Stop the worker.", "Going on."]
    assert len(injected(forked)) == 1


def test_gemini_through_a_tool_call_a_rewind_a_compression_and_a_clear(home):
    first, second, rewound, fourth, _, _, compressed, cleared = histories("gemini", home)
    assert first.exchanges == cleared.exchanges == ()
    assert [(each.prompt, each.reply) for each in second.exchanges] == [("Read my note.", READ_IT)]
    assert f"file:{CERTIFICATE}" in second.in_context
    assert (rewound.exchanges, injected(rewound)) == (second.exchanges, set())
    assert len(rewound.abandoned) == 1
    assert fourth.exchanges[-1].prompt == ABOUT[MIGRATIONS].removesuffix("?")
    assert len(injected(fourth)) == 1
    assert (replies(compressed), compressed.in_context) == (
        ["That is all.", "Welcome.", "Going on."],
        {},
    )
    assert compressed.compaction != fourth.compaction


def history_of(harness, file, *lines):
    file.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return HARNESSES[harness].history(HookEvent("prompt", "s", None, transcript=file), 5)


def codex_says(role, text):
    message = {"type": "message", "role": role, "content": [{"text": text}]}
    return {"type": "response_item", "payload": message}


def test_a_note_that_codex_has_patched_is_in_its_context(tmp_path):
    patch = f"*** Begin Patch\n*** Add File: .brain/fragments/{INVOICES}\n+Round.\n*** End Patch"
    call = {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
    history = history_of("codex", tmp_path / "r.jsonl", {"type": "response_item", "payload": call})
    assert history.in_context == {f"file:{INVOICES}": 0}


def test_codex_is_not_taken_for_the_user_in_a_rollout_that_gives_no_kinds(tmp_path):
    lines = [codex_says("user", "One?"), codex_says("user", "<environment_context>...")]
    history = history_of("codex", tmp_path / "r.jsonl", *lines, codex_says("assistant", "Yes."))
    assert history.exchanges == (Exchange("One?", "Yes."),)


@pytest.mark.parametrize("content", ["A text?", ["A text?"], {"text": "A text?"}])
def test_each_shape_of_geminis_content_is_read(tmp_path, content):
    lines = [{"id": "1", "type": "user", "content": content}]
    lines += [{"id": "2", "type": "user", "content": "<hook_context>No turn.</hook_context>"}]
    lines += [{"id": "3", "type": "gemini", "content": "Yes."}]
    history = history_of("gemini", tmp_path / "s.jsonl", *lines)
    assert history.exchanges == (Exchange("A text?", "Yes."),)


def test_a_checkpoint_of_an_earlier_gemini_replaces_the_messages(tmp_path):
    old, new = ({"id": text, "type": "gemini", "content": text} for text in ("Old.", "New."))
    history = history_of("gemini", tmp_path / "s.jsonl", old, {"$set": {"messages": [new]}})
    assert replies(history) == ["New."]


def test_letta_through_a_tool_call_and_a_compaction(home):
    first, second, compacted, _ = histories("letta", home)
    assert [(each.prompt, each.reply) for each in first.exchanges] == [("Hello.", "Hello to you.")]
    assert second.exchanges[-1].prompt == ABOUT[INVOICES]  # without reminders, ours among them
    assert (replies(second)[-1], len(injected(second))) == ("Let me look.\n\nYes, it is.", 1)
    assert (injected(compacted), replies(compacted)[-1]) == (set(), "Welcome.")
    assert f"file:{CERTIFICATE}" in compacted.in_context  # that tool call outlived the compaction
    assert (second.compaction, bool(compacted.compaction)) == (None, True)


def test_a_notification_is_no_turn_in_letta():
    def event(text):
        said = [{"content": [{"text": text}]}]
        payload = {"moment": "prompt", "session_id": "s", "agent_id": "a", "pid": 1, "input": said}
        return HARNESSES["letta"].event(payload, None)

    assert event(done := "<task-notification>Done.</task-notification>") is None
    assert event(f"{done}\nAnd now?").text == "And now?"


def hook(user, harness, payload, **variables):
    """Run the hook for a prompt, and name the fragments in what it prints."""
    output = subprocess.check_output(
        hook_argv(harness, "prompt", user.home),
        input=json.dumps(payload),
        env=user.environment | variables,
        text=True,
    )
    return re.findall(r'<fragment path=\\"(.*?)\\"', output)


@pytest.mark.parametrize("harness", ["codex", "gemini", "letta"])
def test_a_claude_code_further_out_steers_neither_the_bank_nor_the_daemons_stay(user, harness):
    user.configure(every=1)
    own, outer = user.project(NOTES, "shop"), user.project({"outer.md": NOTES[INVOICES]})
    payload = next(p for p in payloads(harness, user.folder) if "invoice totals" in str(p))
    if harness == "letta":
        Registry(user.home).bind(payload["agent_id"], Registry(user.home).find(own.root))
        payload["pid"] = user.daemon_pid()
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as gone:
        pass
    inherited = {"CLAUDE_PROJECT_DIR": str(outer.root), "CLAUDE_PID": str(gone.pid)}
    assert hook(user, harness, payload, **inherited) == [INVOICES]
    assert own.json("daemon", "status")["conversations"] == 1


def test_each_letta_conversation_counts_its_own_turns_and_only_a_bound_agent_recalls(user):
    registry = Registry(user.home)
    registry.bind("agent-1", registry.find((project := user.project(NOTES)).root))

    def say(session, agent="agent-1"):
        said = [{"content": [{"text": ABOUT[INVOICES]}]}]
        sender = {"agent_id": agent, "session_id": f"{agent}/{session}", "pid": 1}
        return hook(user, "letta", {"moment": "prompt", "input": said, "history": [], **sender})

    assert [say("a"), say("a"), say("b"), say("a")] == [[]] * 4
    user.stop_daemon()
    project.index()
    assert [say("a"), say("b"), say("a")] == [[], [], [INVOICES]]
    project.configure(every=1)
    assert say("a", "agent-2") == []


def test_letta_follows_the_banks_settings(project):
    registry = Registry(project.user.home)
    registry.bind("agent-1", registry.find(project.root))
    project.configure(every=1, strategy="classic", top_k=1)
    reply = {"message_type": "assistant_message", "content": [{"text": ABOUT[CERTIFICATE]}]}
    turn = {"input": [{"content": [{"text": ABOUT[INVOICES]}]}], "history": [reply]}
    sender = {"moment": "prompt", "agent_id": "agent-1", "session_id": "s", "pid": 1}
    assert hook(project.user, "letta", sender | turn) == [CERTIFICATE]  # `classic` reads replies


def test_a_notes_angle_bracket_stays_apart_from_a_tag_that_gemini_has_escaped(home):
    gemini = HARNESSES["gemini"]
    event = gemini.event(next(p for p in payloads("gemini", home) if "prompt" in p), None)
    output = json.loads(gemini.output(event, "<fragment>&lt;/fragment></fragment>", ""))
    added = output["hookSpecificOutput"]["additionalContext"]
    assert added.replace("<", "&lt;").count("&lt;/fragment") == 1
