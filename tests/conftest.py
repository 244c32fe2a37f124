"""Fixtures for the whole suite. No test sees the real home folder."""

import gc
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.rigs.environment import loaded_embedder, temporary_home
from tests.rigs.notes import NOTES
from tests.rigs.user import User, temporary_user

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


def pytest_collection_modifyitems(items):
    """Start the fault run first. It takes a minute, and the other tests can run beside it."""
    items.sort(key=lambda item: item.path.parts[-2:] != ("faults", "test_run.py"))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Spare the garbage collector the many libraries that the tests import."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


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
    return loaded_embedder()


@pytest.fixture
def user(home, embedder):
    """A user whose daemon is this test's alone, and is not running yet."""
    with User(home) as made:
        yield made


@pytest.fixture(scope="module")
def shared_user(embedder):
    """A user whose daemon serves a whole module. Do not stop it or change its settings."""
    with temporary_user() as made:
        made.fork_daemon()
        yield made
        made.kill_daemon(with_jobs=True)  # nobody needs its indexes saved


@pytest.fixture
def project(shared_user):
    """A new project of the shared user, with `NOTES` indexed."""
    return shared_user.project(NOTES)


@pytest.fixture(scope="module")
def neighbour(shared_user):
    """Another agent of the same user, with a note that nobody else may see."""
    return shared_user.project(NOTES | {"private.md": "# Vault\n\nThe combination is zebrafish.\n"})


@pytest.fixture
def refused():
    """Run a command that must fail in one line, and give that line."""

    def run(project, *arguments):
        result = project.run(*arguments, status=1)
        assert (result.stdout, result.stderr.count("\n")) == ("", 1), result.stderr
        return result.stderr

    return run
