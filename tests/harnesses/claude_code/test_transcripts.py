"""Reading Claude Code's transcripts. The fixtures are real ones, with unused fields cut out."""

import json
import uuid
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_inject.harnesses.claude_code._transcript import read_history
from brain_inject.protocol.conversation import Exchange
from tests.rigs.transcript import Transcript

SAMPLES = Path(__file__).parents[2] / "fixtures" / "claude-code"


def pooled(number):
    return f"Reply {number}: use pgbouncer for the postgres pool."


def finished(number, narration=""):
    return f"{narration}\n\nReply {number}: the tool finished; the pool size is 20.".lstrip()


CHECKING = "I will check the config first."
REPLIES = {
    "v2.1.100-tool-call": [finished(2, CHECKING)],
    "tool-call-and-rewind": [pooled(2), finished(4, CHECKING), pooled(6)],
    "parallel-tools-autocompact": [finished(2, "Two checks at once."), *map(pooled, [3, 4, 6])],
    "headless-subagent-error-compact": [
        pooled(1),
        finished(3, CHECKING),
        "First text block.\n\nSecond text block.",
        finished(7, "Delegating."),
        *map(pooled, [21, 23]),
    ],
    "interactive-full": [
        *[pooled(2), finished(4, CHECKING), pooled(6), finished(8), pooled(9), finished(11)],
        *[pooled(13), "Slow reply, first part.\n\nSlow reply, second part.", pooled(15)],
        *["Slow reply, first part.", pooled(17), finished(19), *map(pooled, [20, 21, 22, 24])],
    ],
}


@pytest.fixture
def transcript(tmp_path):
    return Transcript(tmp_path / "transcript.jsonl")


def replies(file, count=5):
    return [each.reply for each in read_history(file, count).exchanges if each.reply][-count:]


@pytest.mark.parametrize("name", REPLIES)
def test_a_reply_is_the_text_of_one_whole_turn(name):
    assert replies(SAMPLES / f"{name}.jsonl", 20) == REPLIES[name]


def test_only_what_the_person_typed_is_a_prompt():
    prompts = [
        each.prompt for each in read_history(SAMPLES / "interactive-full.jsonl", 20).exchanges
    ]
    assert prompts[:3] == [
        "How should I pool postgres connections?",
        "Check the config DO_TOOL",
        "Question after rewind",
    ]
    assert prompts[-2].startswith("pasted line 1\n")
    assert not [prompt for prompt in prompts if "<" in prompt or "Summary" in prompt]


@pytest.mark.parametrize("name", REPLIES)
def test_a_file_read_as_it_grows_gives_what_it_gives_when_read_whole(transcript, name):
    text = (SAMPLES / f"{name}.jsonl").read_text()
    for start in range(0, len(text), 777):
        transcript.append(text[start : start + 777])
        read_history(transcript.file, 20)
    assert replies(transcript.file, 20) == REPLIES[name]


@pytest.mark.parametrize("name", REPLIES)
def test_long_lines_between_the_records_hide_nothing(transcript, name):
    padding = json.dumps({"type": "api-request-shape", "tools": "x" * 68_000})
    for line in (SAMPLES / f"{name}.jsonl").read_text().splitlines():
        transcript.append(f"{line}\r\n{padding}\n")
    assert replies(transcript.file) == REPLIES[name][-5:]


def test_a_ten_megabyte_line_hides_nothing(transcript):
    transcript.exchange("One?", "One.")
    transcript.pad(10_000_000)
    assert replies(transcript.file) == ["One."]
    transcript.exchange("Two?", "x" * 10_000_000 + " Two.")
    one, two = replies(transcript.file)
    assert (one, two[-5:], len(two) < 100_000) == ("One.", " Two.", True)


def test_a_half_written_last_line_counts_once_it_is_whole(transcript):
    transcript.exchange("One?", "One.")
    transcript.exchange("Two?", "Two.")
    whole = transcript.file.read_text()
    transcript.file.write_text(whole[:-60])
    assert replies(transcript.file) == ["One."]
    transcript.append(whole[-60:])
    assert replies(transcript.file) == ["One.", "Two."]


def test_a_file_that_is_missing_empty_or_replaced(transcript):
    assert replies(transcript.file) == []
    transcript.file.touch()
    assert replies(transcript.file) == []
    for text in ("One.", "Two."):
        transcript.file.unlink()
        Transcript(transcript.file).exchange("Well?", text)
        assert replies(transcript.file) == [text]


def test_only_the_end_of_a_file_is_read(transcript):
    transcript.exchange("Long ago?", "Long ago.")
    for number in range(100):
        transcript.pad(50_000)
        transcript.exchange("Next?", str(number))
    assert 5 <= len(read_history(transcript.file, 5).exchanges) < 25


def test_a_long_branch_that_was_rewound_is_left_out(transcript):
    transcript.exchange("One?", "Kept.")
    before = transcript.tip
    for _ in range(20):
        transcript.pad(50_000)
        transcript.exchange("More?", "Abandoned.")
    transcript.tip = before
    transcript.exchange("Two?", "Also kept.")
    assert replies(transcript.file) == ["Kept.", "Also kept."]


def test_a_parent_that_was_never_written_does_not_end_the_history(transcript):
    transcript.exchange("One?", "One.")
    transcript.tip = "never-written"
    transcript.exchange("Two?", "Two.")
    assert replies(transcript.file) == ["One.", "Two."]


ODD_LINES = ["", "[]", "null", "{", "[" * 5000, '{"type": "new-kind"}', '{"uuid": 1}']
ODD_LINES += ['{"type": "api-request-blob", "message": {"role": "assistant", "content": "Copy."}}']


def add_noise(transcript, kind):
    tip = transcript.tip
    match kind:
        case "thinking":
            transcript.block({"type": "thinking", "thinking": "Private."})
        case "tool":
            transcript.tool("Bash", {"command": "ls"}, "A result.")
        case "error":
            transcript.reply("API Error", isApiErrorMessage=True)
        case "subagent":
            transcript.reply("A subagent's reply.", isSidechain=True)
            transcript.tip = tip
        case "unknown":
            transcript.add("new-kind", message={"role": "assistant", "content": "Unknown."})
        case "misshapen":
            transcript.add("assistant", message=None)
        case "padding":
            transcript.pad(150_000)
        case "compaction":
            transcript.compact()
        case line:
            transcript.append(f"{line}\n")


KINDS = ["thinking", "tool", "error", "subagent", "unknown", "misshapen", "padding", "compaction"]
WORDS = st.text('ab "\\\u2028é🚀', max_size=8).map("({})".format)
STEPS = st.tuples(st.lists(st.sampled_from(KINDS * 2 + ODD_LINES), max_size=3), WORDS)
TURNS = st.tuples(WORDS, st.lists(STEPS, min_size=1, max_size=3), st.sampled_from([0, 0, 0, 1, 6]))


@given(st.lists(TURNS, min_size=1, max_size=14), st.integers(1, 6), st.booleans())
def test_the_last_turns_are_found_through_any_noise_and_rewinds(tmp_path, turns, count, watched):
    transcript = Transcript(tmp_path / f"{uuid.uuid4()}.jsonl")
    live = []
    for prompt, steps, rewound in turns:
        if 0 < rewound <= len(live):
            transcript.tip = live[-rewound][0]
            del live[-rewound:]
        live.append((transcript.tip, Exchange(prompt, "\n\n".join(text for _, text in steps))))
        transcript.prompt(prompt)
        for noise, text in steps:
            for kind in noise:
                add_noise(transcript, kind)
            transcript.reply(text)
        if watched:
            read_history(transcript.file, count)
    found = read_history(transcript.file, count).exchanges
    transcript.file.unlink()
    assert list(found[-count:]) == [exchange for _, exchange in live[-count:]]


def test_colour_codes_in_pasted_output_are_dropped(tmp_path):
    transcript = Transcript(tmp_path / "coloured.jsonl")
    transcript.exchange("It says \x1b[1;31mdeadlock\x1b[0m.", "A \x1b[32mwalrus\x1b[m did it.")
    (exchange,) = read_history(transcript.file, 5).exchanges
    assert exchange == Exchange("It says deadlock.", "A walrus did it.")


def test_what_is_typed_while_the_agent_works_joins_that_turns_prompt(transcript):
    transcript.prompt("Add dayjs.")
    transcript.tool("Bash", {"command": "npm install dayjs"})
    for queued in (
        {"commandMode": "prompt", "prompt": "Use pnpm."},
        {"commandMode": "prompt", "prompt": [{"type": "text", "text": "And pin it."}]},
        {"commandMode": "prompt", "prompt": "A timer fired.", "isMeta": True},
        {"commandMode": "task-notification", "prompt": "A job is done."},
    ):
        transcript.add("attachment", attachment={"type": "queued_command", **queued})
    transcript.reply("Done.")
    assert read_history(transcript.file, 5).exchanges == (
        Exchange("Add dayjs.\n\nUse pnpm.\n\nAnd pin it.", "Done."),
    )
