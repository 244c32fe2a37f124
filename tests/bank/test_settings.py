"""Each setting does what it says, and a wrong one is named."""

import pytest

from brain_inject.text.tokens import estimate_tokens
from tests.rigs.hook import SILENCE
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, MIGRATIONS, NOTES

PROMPT = ABOUT[INVOICES]


def after_replies(project, *replies, prompt="ok go on"):
    chat = project.chat()
    for reply in replies:
        chat.transcript.exchange("Next.", reply)
    return chat.submit(prompt)


def test_the_defaults(project):
    defaults = {"strategy": "drift", "replies": 5, "top_k": 3, "min_similarity": 0.25}
    defaults |= {"turn_tokens": 600, "context_tokens": 6000, "announce": True}
    assert project.json("status")["settings"].items() >= defaults.items()


def test_every(project):
    project.configure(every=3)
    chat = project.chat()
    prompts = [PROMPT] * 3 + [ABOUT[CERTIFICATE]] * 3
    recalled = [bool(chat.say(prompt).block) for prompt in prompts]
    assert recalled == [False, False, True, False, False, True]


def test_replies(project):
    assert after_replies(project, PROMPT).paths == [INVOICES]
    project.configure(replies=1)
    assert after_replies(project, PROMPT).paths == [INVOICES]
    assert after_replies(project, PROMPT, "Done.") == SILENCE


@pytest.mark.parametrize("top_k", [1, 4])
def test_top_k(project, top_k):
    project.configure(strategy="classic", top_k=top_k, min_similarity=0, turn_tokens=2000)
    paths = after_replies(project, " ".join([*ABOUT.values(), "Stand-up is at nine."])).paths
    assert len(paths) == top_k


@pytest.mark.parametrize("strategy", ["drift", "classic"])
def test_min_similarity(project, strategy):
    talk = "Invoice totals are off by a cent, so how are invoice lines rounded and stored?"
    project.configure(strategy=strategy)
    assert after_replies(project, talk, prompt=talk).paths == [INVOICES]
    project.configure(strategy=strategy, min_similarity=0.99)
    assert after_replies(project, talk, prompt=talk) == SILENCE


def test_eagerness(project):
    subjects = ["invoices", "billing", "taxes", "floats", "payments", "databases", "queues"]
    subjects += ["deadlocks", "https", "web servers", "DNS", "buttons", "pixels", "meetings"]
    asks = ["Tell me about {}.", "I have a problem with {} today, can you help me sort it out?"]
    prompts = [ask.format(subject) for ask in asks for subject in subjects]
    recalling = {}
    for eagerness in ("quiet", "balanced", "eager"):
        project.configure(eagerness=eagerness, min_similarity=0)  # so that the gate alone decides
        recalling[eagerness] = {prompt for prompt in prompts if project.recalls(prompt)}
    assert recalling["quiet"] <= recalling["balanced"] <= recalling["eager"]
    assert recalling["quiet"] < recalling["eager"]


def test_turn_tokens(project):
    project.write({INVOICES: NOTES[INVOICES] + "Credit notes round invoice lines alike. " * 12})
    project.index()
    whole = estimate_tokens(project.chat().submit(PROMPT).block)
    project.configure(turn_tokens=whole - 20)
    assert 0 < estimate_tokens(project.chat().submit(PROMPT).block) <= whole - 20
    project.configure(turn_tokens=10)
    assert project.chat().submit(PROMPT) == SILENCE


def test_context_tokens_are_spent_until_a_compaction(project):
    project.configure(context_tokens=estimate_tokens(project.chat().submit(PROMPT).block) + 50)
    chat = project.chat()
    assert chat.say(PROMPT).paths == [INVOICES]
    assert chat.say(ABOUT[MIGRATIONS]).block == ""
    chat.transcript.compact()
    assert len(chat.say(ABOUT[MIGRATIONS]).paths) == 1


def test_announce(project):
    project.configure(announce=False)
    answer = project.chat().submit(PROMPT)
    assert (answer.paths, answer.notice) == ([INVOICES], "")


def test_an_unknown_tier_is_named(project):
    project.configure(tiers=["archive"])
    assert "archive" in project.chat().submit(PROMPT).notice


def test_classic_reads_the_last_five_replies_and_not_the_prompt(project):
    project.configure(strategy="classic")
    assert after_replies(project, prompt=PROMPT) == SILENCE
    assert after_replies(project, "Done.", prompt=PROMPT) == SILENCE
    assert after_replies(project, PROMPT, *["Done."] * 4).paths == [INVOICES]
    assert after_replies(project, PROMPT, *["Done."] * 5) == SILENCE


def test_classic_takes_the_three_nearest_above_the_floor(project):
    project.configure(strategy="classic")
    query = "\n\n".join(ABOUT.values())
    hits = sorted(project.json("search", query), key=lambda hit: -hit["similarity"])
    nearest = [hit["path"] for hit in hits[:3] if hit["similarity"] >= 0.25]
    assert len(nearest) > 1
    assert after_replies(project, *ABOUT.values()).paths == nearest


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"topk = 2", "did you mean `top_k`"),
        (b"top_k = 0", "top_k"),
        (b'every = "2"', "every"),
        (b'strategy = "fast"', "`strategy` must be one of 'drift', 'classic'"),
        (b"eagerness = quiet", "not TOML: Invalid value (at line 1, column 13); write lines like"),
        (b"# caf\xe9", "not UTF-8 (byte 5)"),
        (b'model = "other"', "only in your user settings"),
    ],
)
def test_a_wrong_setting_is_named_with_its_file(project, content, cause):
    (file := project.root / ".brain" / "config.toml").write_bytes(content)
    error = project.run("status", status=1).stderr
    assert (str(file) in error, cause in error, error.count("\n")) == (True, True, 1)


def test_the_hook_names_a_misspelt_setting_in_whole_sentences(project):
    project.configure(topk=2)
    assert project.chat().submit(PROMPT).notice.endswith("`top_k`? Run `brain-inject doctor`.")


def test_settings_may_be_saved_the_windows_way(project):
    (project.root / ".brain" / "config.toml").write_bytes(b"\xef\xbb\xbftop_k = 2\r\nevery = 4\r\n")
    assert project.json("status")["settings"]["top_k"] == 2


def test_the_users_settings_lie_beneath_the_banks_and_count_without_a_restart(user):
    project = user.project(NOTES)
    project.configure(top_k=1)
    user.configure(top_k=2, replies=7, chunk_chars=100, threads=1)
    bank = project.index()
    settings = project.json("status")["settings"]
    assert (settings["top_k"], settings["replies"]) == (1, 7)
    assert bank.chunks > bank.fragments
    user.configure(model="no/such-model")
    assert "no/such-model" in project.run("index").stderr
