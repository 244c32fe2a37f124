"""Fixtures for the whole suite. No test sees the real home folder."""

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from fragments_indexer import DEFAULT_MODEL, Embedder
from tests.rigs.environment import MODELS, temporary_home

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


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
