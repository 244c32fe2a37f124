"""What the gate lets through, with the real model and index and no daemon in between."""

import random
from contextlib import closing

import pytest

from brain_inject.protocol.search import Query
from fragments_indexer import DEFAULT_MODEL, Embedder
from fragments_indexer._background import passages
from tests.rigs.environment import MODELS
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, MIGRATIONS, NOTES, UNRELATED
from tests.rigs.small_bank import SmallBank

OTHER_WORK = [
    "The sprite sheet now loads before the title screen, so the first frame no longer flickers.",
    "I moved the jump sound to its own channel. It was cutting off the music on every landing.",
    "Enemies turn round at ledges now: each one casts a short ray down from its leading foot.",
]


@pytest.mark.parametrize("size", [1, 3, 5])
def test_a_bank_of_any_size_speaks_for_a_match_and_for_nothing_else(bank, size):
    bank.add(dict(list(NOTES.items())[:size]))
    assert bank.recalls(ABOUT[MIGRATIONS]) == [MIGRATIONS]
    assert bank.recalls(UNRELATED) == []
    assert bank.recalls("ok go on", *OTHER_WORK) == []


def test_a_change_of_subject_wins_over_the_replies(bank):
    assert bank.add(NOTES).recalls(ABOUT[INVOICES], *OTHER_WORK) == [INVOICES]


def test_a_prompt_on_two_subjects_recalls_both(bank):
    recalled = bank.add(NOTES).recalls(f"{ABOUT[INVOICES]} Also: {ABOUT[CERTIFICATE]}")
    assert set(recalled) == {INVOICES, CERTIFICATE}


def test_an_earlier_match_does_not_drown_the_next(bank):
    assert INVOICES in bank.add(NOTES).recalls(
        ABOUT[INVOICES], NOTES[MIGRATIONS], NOTES[MIGRATIONS]
    )


def test_the_end_of_a_long_reply_is_read(bank):
    reply = "\n".join([*passages()[:60], ABOUT[MIGRATIONS], NOTES[MIGRATIONS]])
    assert bank.add(NOTES).recalls("ok go on", reply) == [MIGRATIONS]


def test_keywords_decide_while_there_is_no_model(tmp_path):
    with closing(SmallBank(tmp_path, Embedder(DEFAULT_MODEL, MODELS)).add(NOTES)) as bank:
        assert [bank.recalls(prompt) for prompt in ABOUT.values()] == [[path] for path in ABOUT]
        assert bank.recalls("Lock the front door when you leave.") == []
        assert bank.recalls("ok go on", *OTHER_WORK) == []


def test_a_note_that_awaits_its_vector_is_recalled_among_others(bank):
    bank.add({path: text for path, text in NOTES.items() if path != INVOICES})
    assert bank.add(NOTES, embed=False).recalls(ABOUT[INVOICES]) == [INVOICES]


def test_the_floor_bars_all_but_a_rare_exact_match(bank):
    bank.add(
        NOTES | {"pnpm.md": "ERR_PNPM_OUTDATED_LOCKFILE means that somebody forgot to commit."}
    )
    assert bank.recalls(ABOUT[INVOICES], min_similarity=0.99) == []
    assert bank.recalls("CI says ERR_PNPM_OUTDATED_LOCKFILE", min_similarity=0.99) == ["pnpm.md"]


def test_eagerness_moves_the_gate(bank):
    bank.add(NOTES)
    texts = passages()[::2]
    spoke = [
        sum(bool(bank.recalls(text, eagerness=level, min_similarity=0)) for text in texts)
        for level in ("quiet", "balanced", "eager")
    ]
    assert spoke[0] <= spoke[1] <= spoke[2] < len(texts) / 10
    assert spoke[0] < spoke[2]


def test_priming_never_changes_the_result(bank):
    def scores():
        return [(c.passage.path, c.score) for c in bank.judged(ABOUT[INVOICES], *OTHER_WORK)]

    bank.add({MIGRATIONS: NOTES[MIGRATIONS]}).judged("", *OTHER_WORK)
    bank.add(NOTES | {"sprites.md": OTHER_WORK[0]}).judged("", *OTHER_WORK)
    primed = scores()
    bank.walker = bank.new_walker()
    assert primed == scores()
    assert {INVOICES, "sprites.md"} <= dict(primed).keys()


@pytest.mark.parametrize(
    ("prompt", "wordings", "contradiction"),
    [
        (
            "Which port does the staging database listen on?",
            [
                "The staging database listens on port 5433.",
                "Staging's database is reached on port 5433.",
                "Port 5433 is where the staging database runs.",
                "To connect to the staging database, use port 5433.",
                "On staging, the database port is 5433.",
            ],
            "The staging database listens on port 6543.",
        ),
        (
            "How should I indent the Python files?",
            [
                "Python files are indented with tabs.",
                "The user prefers tabs for indenting Python code.",
                "Indent Python with tabs.",
                "For indentation in Python source, always choose tabs.",
                "Tabs are the preferred indentation in our Python files.",
            ],
            "The user wants Python files indented with spaces.",
        ),
        (
            "Can we deploy to production on Friday?",
            [
                "Never deploy to production on a Friday.",
                "We do not deploy to production on Fridays.",
                "No production deploys on Friday.",
                "Don't deploy to production on Fridays, ever.",
                "Production deploys are not allowed on Fridays.",
            ],
            "Deploying to production on Fridays is fine now.",
        ),
    ],
)
def test_one_fact_surfaces_once_and_its_contradiction_too(bank, prompt, wordings, contradiction):
    bank.add(NOTES | {f"wording-{n}.md": text for n, text in enumerate(wordings)})
    assert len(bank.recalls(prompt)) == 1
    recalled = bank.add({"contradiction.md": contradiction}).recalls(prompt)
    assert sorted(path.partition("-")[0] for path in recalled) == ["contradiction.md", "wording"]


def test_a_giant_grab_bag_matches_nothing_in_particular(bank):
    chance = random.Random(0)
    words = " ".join([*passages(), *OTHER_WORK, UNRELATED]).split()
    paragraphs = [" ".join(chance.choices(words, k=150)) for _ in range(40)]
    bank.add(NOTES | {"everything.md": "\n\n".join(paragraphs * 32)})
    assert (bank.notes.folder / "everything.md").stat().st_size > 1_000_000
    for prompt in [UNRELATED, *OTHER_WORK, *passages()[::40]]:
        assert "everything.md" not in bank.recalls(prompt)
    assert bank.recalls(ABOUT[INVOICES]) == [INVOICES]


LANGUAGES = {
    "zh.md": (
        "部署之前必须先清空缓存，否则用户会看到旧的页面。我们使用Redis保存会话。",
        "缓存",
        "部署之前需要清空缓存吗？用户看到了旧的页面",
        "我们今天晚上去哪里吃饭？我想吃四川火锅，但是不要太辣。",
    ),
    "ja.md": (
        "本番環境に配備する前に、必ず在庫データベースのバックアップを取ってください。",
        "在庫",
        "本番環境に配備する前に在庫データベースのバックアップは必要ですか",
        "明日の天気はどうですか。傘を持って行ったほうがいいか教えてください。",
    ),
    "he.md": (
        "לפני כל פריסה צריך לגבות את מסד הנתונים של ההזמנות בשרת הראשי.",
        "הזמנות",
        "האם צריך לגבות את מסד הנתונים של ההזמנות לפני פריסה?",
        "אני רוצה מתכון של עוגת שוקולד, מה צריך לקנות לפני יום ההולדת?",
    ),
    "ru.md": (
        "Перед миграцией базы заказов нужно остановить воркер, иначе она зависнет.",
        "воркер",
        "Почему миграция базы заказов зависла? Нужно остановить воркер перед миграцией?",
        "Что нужно купить к ужину, если она не любит рыбу и мы ждём гостей?",
    ),
    "de.md": (
        "Die Rechnungen werden nicht im Hauptspeicher erzeugt, sondern von der Warteschlange.",
        "Warteschlange",
        "Werden die Rechnungen im Hauptspeicher oder von der Warteschlange erzeugt?",
        "Ich habe am Wochenende mit der Familie einen Ausflug in die Berge gemacht.",
    ),
}


def test_other_languages_are_found_by_their_words_and_are_otherwise_silent(bank):
    bank.add(NOTES | {path: texts[0] for path, texts in LANGUAGES.items()})
    for path, (_, word, related, unrelated) in LANGUAGES.items():
        assert bank.finds(word)[0] == path
        assert bank.recalls(related) == [path]
        assert bank.recalls(unrelated) == []
        assert bank.recalls(unrelated, unrelated) == []
    assert bank.finds("Redis")[0] == "zh.md"


def test_punctuation_is_searched_for_as_it_is(bank):
    names = ["e5-large", "1.0.21", "a::b", "getUserById", "NOT"]
    bank.add(
        NOTES | {f"{n}.md": f"Beware of {name} in the worker." for n, name in enumerate(names)}
    )
    for number, name in enumerate(names):
        for mode in ("hybrid", "keyword"):
            assert bank.finds(name, mode=mode)[0] == f"{number}.md"
            assert bank.finds(f'"{name}', mode=mode)[0] == f"{number}.md"


def test_an_answer_gets_credit_from_the_question_before_it(bank):
    turns = [*passages()[:9], "Which puppy did you adopt?", "The beagle.", *passages()[9:18]]
    bank.add({"talk.md": "".join(f"## Turn\n\n{turn}\n\n" for turn in turns)})
    hits = bank.walker.search(Query("puppy adopted", limit=5, mode="keyword", passages=True))
    assert hits[0].text == "Which puppy did you adopt?"
    assert "The beagle." in [hit.text for hit in hits]
