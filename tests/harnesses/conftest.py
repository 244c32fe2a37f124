import pytest

from tests.rigs.model_apis import ModelApis
from tests.rigs.notes import NOTES
from tests.rigs.user import Project


@pytest.fixture
def api():
    with ModelApis() as made:
        yield made


@pytest.fixture
def shop(user):
    """A repository with `NOTES`, in which nothing is installed yet."""
    project = Project(user, user.folder / "the shop")
    project.write(NOTES)
    project.git("init", "--quiet")
    return project
