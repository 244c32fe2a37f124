"""A note is a duplicate only if it adds no fact. The notes here are model-written."""

from contextlib import closing

import numpy as np
import pytest

from brain_inject.recall._duplicates import compare_subjects, find_duplicates
from brain_inject.walker.walker import Walker
from fragments_indexer import Collection, Index, sync, terms_of
from tests.rigs.notes import NOTES
from tests.rigs.user import write_files

WORDINGS = {
    "Which package manager does this project use to install dependencies?": [
        "This project uses pnpm as its package manager.",
        "Install dependencies with pnpm in this project.",
        "The package manager here is pnpm.",
        "We use pnpm to manage packages in this repo.",
        "pnpm is the package manager for this repository.",
        "This project uses yarn as its package manager.",
    ],
    "How long should my answers to the user be?": [
        "The user prefers short answers.",
        "The user likes concise answers.",
        "Keep answers to the user brief.",
        "The user wants answers to be short.",
        "User prefers brief, concise responses.",
        "The user prefers long, detailed answers.",
    ],
    "When does the nightly backup of the database run?": [
        "The nightly database backup runs at 02:00 UTC.",
        "Database backups are taken every night at 02:00 UTC.",
        "At 02:00 UTC each night, the database is backed up.",
        "The database backup job starts nightly at 02:00 UTC.",
        "We back up the database at 02:00 UTC every night.",
        "The nightly database backup runs at 04:30 UTC.",
    ],
    "What time zone are timestamps stored in?": [
        "All timestamps are stored in UTC.",
        "We store every timestamp in UTC.",
        "Timestamps in the database are kept in UTC.",
        "Always save timestamps as UTC.",
        "UTC is the time zone for stored timestamps.",
        "Timestamps are stored in local time.",
    ],
    "Should I squash commits when merging a pull request?": [
        "Pull requests are squash-merged.",
        "Always squash commits when merging a pull request.",
        "We squash pull requests on merge.",
        "Merge pull requests by squashing their commits.",
        "When a pull request is merged, its commits get squashed.",
        "Never squash commits when merging a pull request.",
    ],
    "Where is the production API hosted?": [
        "The production API is hosted on Fly.io.",
        "We host the production API on Fly.io.",
        "Fly.io runs our production API.",
        "Our API is deployed to Fly.io in production.",
        "In production, the API lives on Fly.io.",
        "The production API is hosted on Render.",
    ],
    "Is Maria allergic to anything?": [
        "Maria is allergic to peanuts.",
        "Maria has a peanut allergy.",
        "Peanuts give Maria an allergic reaction.",
        "Remember that Maria is allergic to peanuts.",
        "Maria suffers from an allergy to peanuts.",
        "Maria is not allergic to peanuts.",
    ],
    "What is the API rate limit?": [
        "The API rate limit is 100 requests per minute.",
        "The API allows 100 requests a minute.",
        "Clients may send at most 100 API requests per minute.",
        "API requests are limited to 100 per minute.",
        "The API is rate limited at 100 requests each minute.",
        "The API rate limit is 100 requests per second.",
    ],
    "What do I need to do before committing?": [
        "Run the linter before committing.",
        "Always run the linter before you commit.",
        "Before each commit, run the linter.",
        "The linter must be run before a commit.",
        "Lint the code before committing it.",
        "Run the linter after committing.",
    ],
    "How should I indent Python here, tabs or spaces?": [
        "Indent Python with tabs, not spaces.",
        "Python code is indented using tabs.",
        "We use tabs rather than spaces to indent Python.",
        "The user insists on tabs for Python indentation.",
        "Python indentation: tabs.",
        "Indent Python with four spaces.",
    ],
    "Which Node version should I use for the frontend?": [
        "The frontend needs Node 20.",
        "Use Node 20 for the frontend.",
        "The frontend is built with Node version 20.",
        "Node 20 is required to work on the frontend.",
        "Our frontend runs on Node 20.",
        "The frontend needs Node 22.",
    ],
    "Who reviews changes to the billing module?": [
        "Priya reviews all changes to the billing module.",
        "Billing module changes are reviewed by Priya.",
        "Ask Priya to review any billing module change.",
        "Changes in the billing module need a review from Priya.",
        "The reviewer for the billing module is Priya.",
        "Tom reviews all changes to the billing module.",
    ],
    "Can I force push to main?": [
        "Never force push to main.",
        "Force pushing to main is forbidden.",
        "Do not force-push the main branch.",
        "Nobody may force push to main.",
        "Avoid force pushes on main.",
        "Force pushing to main is allowed.",
    ],
    "Where do sessions get stored?": [
        "User sessions are stored in Redis.",
        "Redis holds the user sessions.",
        "We keep sessions in Redis.",
        "Session storage is Redis.",
        "Sessions are persisted to Redis.",
        "User sessions are stored in Postgres.",
    ],
}
"""For each prompt, five wordings of one fact and then its contradiction."""

FACTS = [
    (
        "What do I need to know about the payment webhook?",
        [
            "The payment webhook is idempotent.",
            "The payment webhook is slow.",
            "The payment webhook needs the raw body.",
        ],
    ),
    (
        "I am changing the payment webhook.",
        [
            "The payment webhook times out after 10 seconds.",
            "The payment webhook must return 200 before doing any work.",
            "The payment webhook events can arrive out of order.",
        ],
    ),
    (
        "What do background jobs run on?",
        [
            "# Background jobs run on BullMQ with Redis\n\nWorkers pick them up.",
            "# Background jobs run on pg-boss, not BullMQ\n\nWorkers pick them up.",
        ],
    ),
    (
        "Tell me about the staging database.",
        [
            "The staging database is reset every night.",
            "The staging database is read-only.",
            "The staging database holds anonymised data.",
            "The staging database is shared with the mobile team.",
        ],
    ),
    (
        "How does the session cookie work?",
        [
            "The session cookie is signed.",
            "The session cookie is encrypted.",
            "The session cookie expires after an hour.",
        ],
    ),
    (
        "What do I need to do before committing?",
        [
            "Run the linter before committing.",
            "Run the tests before committing.",
            "Update the changelog before committing.",
        ],
    ),
    (
        "How do we send email?",
        ["Email is sent through sendgrid.", "We switched email sending from sendgrid to postmark."],
    ),
    (
        "How should I water the tomato plants?",
        [
            "Water the tomato plants in the morning.",
            "Water the tomato plants at the roots.",
            "Water the tomato plants with rainwater.",
        ],
    ),
    (
        "Which service calls which, billing or orders?",
        [
            "The billing service calls the orders service.",
            "The orders service calls the billing service.",
        ],
    ),
    (
        "Is the new checkout flag on?",
        [
            "The new checkout flag is on in production.",
            "The new checkout flag is off in production.",
        ],
    ),
    (
        "Is caching enabled for the product page?",
        ["Caching is enabled for the product page.", "Caching is disabled for the product page."],
    ),
    (
        "What is the order for migrations and deploys?",
        ["Run migrations before the deploy.", "Run migrations after the deploy."],
    ),
    (
        "Where are the logs kept?",
        [
            "Application logs are kept for 30 days.",
            "Application logs are kept in Loki.",
            "Application logs are kept as JSON lines.",
        ],
    ),
    (
        "Tell me about the auth token.",
        [
            "The auth token is stored in a cookie.",
            "The auth token is no longer stored in a cookie; it lives in memory.",
        ],
    ),
    (
        "I am changing the webhook.",
        [
            "The payment webhook is idempotent.",
            "The payment webhook is slow.",
            "The payment webhook is public.",
            "The payment webhook is flaky.",
            "The payment webhook is unauthenticated.",
        ],
    ),
    (
        "I am changing the webhook.",
        [
            "The Stripe webhook is idempotent.",
            "The Stripe webhook is slow.",
            "The Stripe webhook is public.",
            "The Stripe webhook is flaky.",
            "The Stripe webhook is unauthenticated.",
        ],
    ),
    (
        "What does she eat?",
        [
            "Maria is allergic to peanuts.",
            "Maria is allergic to shellfish.",
            "Maria is allergic to eggs.",
            "Maria is allergic to sesame.",
        ],
    ),
    (
        "Who can see the product page?",
        ["The product page is public.", "The product page is not public."],
    ),
    (
        "Is the session cookie signed or encrypted?",
        ["The session cookie is signed.", "The session cookie is encrypted."],
    ),
    (
        "How do I reach the staging database?",
        [
            "The staging database listens on port 5433.",
            "The staging database listens on port 5433 and is read-only.",
        ],
    ),
]


@pytest.fixture
def kept(tmp_path, embedder):
    """Give the notes that are no duplicates, if they all pass the gate in the order given."""
    notes = Collection("brain", tmp_path / "notes")

    def keep(prompt, texts):
        write_files(notes.folder, {f"{n}.md": text for n, text in enumerate(texts)})
        sync(index, notes, thorough=True)
        while index.embed_batch():
            pass
        walker = Walker(index, {"brain": [notes]})
        passages = sorted(walker.passages(range(100)), key=lambda each: each.path)
        _, alike = compare_subjects(passages, [walker.profile(each) for each in passages])
        passed = np.ones(len(texts), bool)
        duplicates = find_duplicates(passages, alike, passed, set(terms_of(prompt)))
        return [text for n, text in enumerate(texts) if n not in duplicates]

    with closing(Index(tmp_path / "index", embedder)) as index:
        yield keep


@pytest.mark.parametrize("prompt", WORDINGS)
def test_of_five_wordings_one_is_kept_beside_their_contradiction(kept, prompt):
    texts = WORDINGS[prompt]
    assert kept(prompt, texts) == [texts[0], texts[-1]]
    assert kept(prompt, texts[::-1]) == [texts[-1], texts[-2]]


@pytest.mark.parametrize(("prompt", "texts"), FACTS, ids=[prompt for prompt, _ in FACTS])
def test_a_note_that_adds_a_fact_is_kept(kept, prompt, texts):
    assert kept(prompt, texts) == texts


@pytest.mark.parametrize(
    ("frame", "ends"),
    [
        ("Background jobs moved from {}.", ("BullMQ to pg-boss", "pg-boss to BullMQ")),
        ("Deploy the {}.", ("web app before the API", "API before the web app")),
        ("Feature flags are set per {}.", ("user", "team")),
        ("You {} squash commits before a merge.", ("must", "may")),
        ("The frontend needs Node {} 20.", (">=", "<")),
        ("The engine is written in {}.", ("C++", "C#")),
    ],
)
def test_an_order_a_small_word_or_a_sign_can_be_the_fact(kept, frame, ends):
    texts = [frame.format(end) for end in ends]
    assert kept("What is the rule?", texts) == texts


def test_a_fact_beside_many_wordings_of_another_is_kept(kept):
    prompt = "Which Node version should I use for the frontend?"
    more = "The frontend needs Node 20, and the build is slow."
    assert kept(prompt, [*WORDINGS[prompt][:5], more])[1:] == [more]


@pytest.mark.parametrize(
    ("prompt", "texts"),
    [
        (
            "What do I need to know about the payment webhook?",
            [
                "The payment webhook must verify the Stripe signature.",
                "The payment webhook retries failed deliveries for three days.",
                "The payment webhook is handled in billing/hooks.py.",
            ],
        ),
        (
            "What do background jobs run on?",
            [
                "Background jobs run on BullMQ with Redis.",
                "# Background jobs run on pg-boss, not BullMQ\n\nWe moved in March.",
            ],
        ),
        (
            "How do we send email?",
            [
                "Transactional email is sent through Mailgun.",
                "Postmark sends our transactional email now.",
            ],
        ),
    ],
    ids=["three facts", "a newer title", "a newer name"],
)
def test_all_facts_on_one_subject_surface(shared_user, prompt, texts):
    notes = {f"fact-{n}.md": text for n, text in enumerate(texts)}
    assert sorted(shared_user.project(NOTES | notes).recalls(prompt)) == list(notes)
