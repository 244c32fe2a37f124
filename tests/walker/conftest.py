import pytest

from tests.rigs.notes import NOTES


@pytest.fixture
def refused():
    """Run a command that must fail in one line, and give that line."""

    def run(project, *arguments):
        result = project.run(*arguments, status=1)
        assert (result.stdout, result.stderr.count("\n")) == ("", 1), result.stderr
        return result.stderr

    return run


@pytest.fixture(scope="module")
def neighbour(shared_user):
    """Another agent of the same user, with a note that nobody else may see."""
    return shared_user.project(NOTES | {"private.md": "# Vault\n\nThe combination is zebrafish.\n"})
