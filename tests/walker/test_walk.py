"""`walk`, and the links that it follows."""

import pytest

from brain_inject.walker.links import links_in
from tests.rigs.notes import CERTIFICATE, MIGRATIONS, NOTES
from tests.rigs.user import write_files

LINKED = {
    "map.md": "# Map\n\nSee [[Release Steps#Tag|how]], [ours](team/our%20pets.md) and [[gone]].\n",
    "ops/release-steps.md": "# Releasing\n\nBack to [it](../map.md). Mind [[toolbar icons]].\n",
    "team/our pets.md": "# Pets\n\n![[cat.png]] Ask [[wiki:vet]], see [it](../../id).\n",
    "ops/tls.md": "# Expired TLS certificate\n\nNginx served an expired certificate for a day.\n",
}


@pytest.fixture(scope="module")
def project(shared_user):
    project = shared_user.project(NOTES | LINKED)
    write_files(project.root / "wiki", {"vet.md": "# The vet\n\nOpen on Mondays.\n"})
    project.run("collection", "add", "wiki")
    return project


def reached(steps):
    return [name for step in steps for name in (step["address"], *reached(step["steps"]))]


def test_the_tree_of_links(project):
    assert project.run("walk", "map", "--near", "0").stdout == (
        "Map (map.md)\n"
        "├─ [wikilink] Releasing (ops/release-steps.md)\n"
        "│  └─ [wikilink] Toolbar icons (style/icons.md)\n"
        "├─ [link] Pets (team/our pets.md)\n"
        "│  ├─ [wikilink] The vet (wiki:vet.md)\n"
        "│  └─ [dead link] ../../id\n"
        "└─ [dead link] gone\n"
    )


def test_depth_limit_and_tier_bound_the_walk(project):
    def walk(*options):
        return project.json("walk", "map.md", "--near", "0", *options)

    near_by = ["map.md", "ops/release-steps.md", "team/our pets.md"]
    assert reached(walk("--depth", "1")["steps"]) == near_by
    short = walk("-n", "2")
    assert (reached(short["steps"]), short["complete"]) == (near_by[:2], False)
    assert "wiki:vet.md" not in reached(walk("--tier", "brain")["steps"])


def test_neighbours_are_near_in_meaning(project):
    (start,) = project.json("walk", CERTIFICATE, "--depth", "1")["steps"]
    assert [(step["address"], step["via"]) for step in start["steps"]] == [("ops/tls.md", "near")]
    assert start["steps"][0]["score"] > 0.5


def test_a_query_starts_at_its_good_matches(project):
    trail = project.json("walk", "alembic waits for a lock", "--depth", "0")
    assert (trail["query"], reached(trail["steps"])) == ("alembic waits for a lock", [MIGRATIONS])


def test_no_fragment_comes_twice(project):
    options = ["--depth", "10", "--near", "20", "--min-similarity", "0"]
    names = reached(project.json("walk", "map", *options)["steps"])
    assert sorted(names) == sorted([*NOTES, *LINKED, "wiki:vet.md"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ops/mpa.md"], "there is no fragment"),
        (["../../notes.md"], "outside this bank"),
        (["map", "--depth", "99"], "from 0 to 10"),
        (["map", "--tier", "old"], "no tier 'old'"),
        ([""], "empty"),
    ],
)
def test_misuse_is_one_line(project, refused, arguments, cause):
    assert cause in refused(project, "walk", *arguments)


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("[[a]] ![[b#c]] | [[d\\|label]] |", ["a", "b", "d"]),
        ("[x](<a b.md#top>) [y][ref]\n\n[ref]: 缓存.md", ["a b.md", "缓存.md"]),
        ("`[[a]]`\n\n```sh\nif [[ -f x ]]; then\n```", []),
        ("[x](https://example.com/a.md) [y](#top) [[#top]] [z](mailto:a@example.com)", []),
    ],
)
def test_what_counts_as_a_link(text, targets):
    assert [link.target for link in links_in(text)] == targets
