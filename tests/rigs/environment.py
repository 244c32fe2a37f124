"""Keep tests away from the real home folder."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import platformdirs
import pytest
from filelock import FileLock

from fragments_indexer import DEFAULT_MODEL, Embedder

OUTER_ENVIRONMENT = dict(os.environ)
"""As it was before any test ran. Only installers get it, for the user's registry settings."""

MODELS = Path(
    os.environ.get("BRAIN_INJECT_MODELS") or platformdirs.user_cache_path("brain-inject") / "models"
)


@cache
def loaded_embedder():
    """Give the real default model, loaded. It is downloaded once into the shared cache."""
    MODELS.mkdir(parents=True, exist_ok=True)
    model = Embedder(DEFAULT_MODEL, MODELS)
    with FileLock(MODELS / "tests.lock"):
        model.load()
    return model


@contextmanager
def temporary_home():
    # Not under pytest's own folder, whose long names leave no room for a socket's path.
    home = Path(tempfile.mkdtemp(prefix="home-")).resolve()
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(
                ("BRAIN_INJECT_", "CLAUDE", "ANTHROPIC_", "LETTA_", "CODEX_", "GEMINI_", "XDG_")
            ):
                patch.delenv(name)
        patch.setenv("HOME", str(home))
        patch.setenv("BRAIN_INJECT_HOME", str(home / "state"))
        patch.setenv("CLAUDE_CONFIG_DIR", str(home / ".claude"))
        patch.setenv("BRAIN_INJECT_MODELS", str(MODELS))
        yield home
    shutil.rmtree(home, ignore_errors=True)
