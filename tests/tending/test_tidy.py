"""`tidy` finds each fault, and its own remedies end them."""

import json
import shlex

from tests.rigs.notes import CERTIFICATE, NOTES

GIT = [
    "Use git rebase --interactive to squash the commits of a branch before you merge it.",
    "Use git cherry-pick to copy one commit from another branch onto your branch.",
    "Use git reflog to find a commit that was lost when a branch was reset.",
    "Use git revert to undo a commit on a shared branch without rewriting history.",
    "Use git commit --amend to change the message of the last commit on a branch.",
]
BAKING = [
    "Sourdough bread rises best when the dough proofs overnight in the fridge.",
    "Bake bread in a hot oven with steam, so that the loaf gets a crisp crust.",
    "Knead bread dough until it stretches thin; strong flour takes more water.",
    "Rye flour makes a sticky dough and a dense loaf of bread that keeps for a week.",
    "Score the top of the loaf before baking, or the bread bursts in the oven.",
]
ODDS_AND_ENDS = """\
# Odds and ends

- The office plants are watered on Mondays by whoever arrives first.
- Kafka consumers must acknowledge offsets only after the database write.
- Marketing prefers teal banners with serif headlines for winter campaigns.
"""
SOUND = (
    NOTES
    | {f"git/{at}.md": text for at, text in enumerate(GIT)}
    | {f"baking/{at}.md": text for at, text in enumerate(BAKING)}
)


def test_each_remedy_ends_its_finding(shared_user):
    project = shared_user.project(
        SOUND
        | {
            "misc.md": ODDS_AND_ENDS,
            "ops/tls again.md": NOTES[CERTIFICATE].replace(" afterwards", ""),
            "baking/stash.md": "Use git stash to put changes aside before you switch branch.",
        }
    )
    findings = project.json("tidy")
    assert [(each["kind"], each["path"], each["other"]) for each in findings] == [
        ("broad", "misc.md", None),
        ("duplicate", "ops/tls again.md", CERTIFICATE),
        ("misplaced", "baking/stash.md", "git"),
    ]
    planned = project.json("split", "misc", "--dry-run")
    assert not (project.fragments / planned["into"][1]).exists()
    for each in findings:
        project.run(*shlex.split(each["remedy"])[1:])
    (left,) = project.json("tidy")  # one of the parts is a rule
    assert (left["kind"], "kafka-consumers-must" in left["path"]) == ("untriggered", True)
    project.run("triggers", "save", stdin=json.dumps({left["path"]: {"when": ["add a consumer"]}}))
    assert project.run("tidy").stdout == "There is nothing to tidy.\n"
    assert project.json("search", "Kafka offsets")[0]["path"] == planned["into"][1]

    undone = project.json("split", "--undo")
    assert (undone, (project.fragments / "misc.md").read_text()) == (planned, ODDS_AND_ENDS)
