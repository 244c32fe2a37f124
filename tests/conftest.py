"""Fixtures for the whole suite. No test sees the real home folder."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import platformdirs
import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from fragments_indexer import DEFAULT_MODEL, Embedder

MODELS = Path(
    os.environ.get("BRAIN_INJECT_MODELS") or platformdirs.user_cache_path("brain-inject") / "models"
)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@contextmanager
def temporary_home():
    # Not under pytest's own folder, whose long names leave no room for a socket's path.
    home = Path(tempfile.mkdtemp(prefix="home-")).resolve()
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("BRAIN_INJECT_", "CLAUDE", "ANTHROPIC_", "XDG_")):
                patch.delenv(name)
        patch.setenv("HOME", str(home))
        patch.setenv("BRAIN_INJECT_HOME", str(home / "state"))
        patch.setenv("CLAUDE_CONFIG_DIR", str(home / ".claude"))
        patch.setenv("BRAIN_INJECT_MODELS", str(MODELS))
        yield home
    shutil.rmtree(home, ignore_errors=True)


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
