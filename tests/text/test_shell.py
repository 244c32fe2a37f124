import random

import pytest

from brain_inject.text.shell import begins_with, commands_in


def runs(line, start):
    return any(begins_with(command, tuple(start.split())) for command in commands_in(line))


@pytest.mark.parametrize(
    "line",
    [
        "npm install",
        "cd web && CI=1 npm install x",
        "true || npm install",
        "ls; npm  install\n",
        "(cd web; npm install) 2>&1 | tail",
        "sudo -u www /usr/bin/npm install",
        "timeout 60 env A=1 npm install",
        "bash -lc 'npm install x'",
        'echo "$(npm install)"',
        "if true; then npm install; fi",
        "uv run --quiet npm install",
        "npx -y npm install",
        "npm --prefix web install",
        "npm \\\n  install",
        "cat <<EOF\ntext\nEOF\nnpm install",
    ],
)
def test_a_command_is_found_wherever_it_runs(line):
    assert runs(line, "npm install")


@pytest.mark.parametrize(
    "line",
    [
        'grep "npm install" README.md',
        "echo npm install",
        "git commit -m 'drop; npm install'",
        "ls # npm install",
        "cat <<'EOF'\nnpm install\nEOF",
        "pnpm install",
        "npm installer",
        "npm run install",
        "command -v npm install",
        "",
    ],
)
def test_a_mention_is_no_command(line):
    assert not runs(line, "npm install")


def test_options_may_stand_anywhere():
    assert runs("git push origin main --force", "git push --force")
    assert all(runs(f"rm {flags} x", "rm -rf") for flags in ("-fr", "-r -f", "-rfv"))
    assert not runs("rm -r x", "rm -rf")
    assert not runs("git push --force-with-lease", "git push --force")


def test_any_text_can_be_read():
    chance = random.Random(0)
    pieces = [*"'\"`$()<>|&;\\#={} \n", "<<", "sh -c ", "sudo ", "a", "EOF", "\ud800"]
    lines = ("".join(chance.choices(pieces, k=30)) for _ in range(2000))
    assert all(command for line in lines for command in commands_in(line))
