"""Fixtures for the whole suite. No test sees the real home folder."""

import signal
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from fragments_indexer import DEFAULT_MODEL, Embedder
from tests.rigs.environment import MODELS, temporary_home
from tests.rigs.notes import NOTES
from tests.rigs.user import User

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")
# A background job starts with Ctrl-C ignored, and what the tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _session_home():
    """Covers fixtures that outlive one test."""
    with temporary_home():
        yield


@pytest.fixture(autouse=True)
def home():
    """A new, empty home folder, which the environment points at."""
    with temporary_home() as folder:
        yield folder


@pytest.fixture(scope="session")
def embedder():
    """The real default model, loaded. It is downloaded once into the shared cache."""
    MODELS.mkdir(parents=True, exist_ok=True)
    model = Embedder(DEFAULT_MODEL, MODELS)
    with FileLock(MODELS / "tests.lock"):
        model.load()
    return model


@pytest.fixture
def user(home, embedder):
    """A user whose daemon is this test's alone, and is not running yet."""
    with User(home) as made:
        yield made


@pytest.fixture(scope="module")
def shared_user(embedder):
    """A user whose daemon serves a whole module. Do not stop it or change its settings."""
    with (
        tempfile.TemporaryDirectory(prefix="home-") as folder,
        User(Path(folder).resolve()) as made,
    ):
        yield made


@pytest.fixture
def project(shared_user):
    """A new project of the shared user, with `NOTES` indexed."""
    return shared_user.project(NOTES)
