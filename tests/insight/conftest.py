"""These tests share one daemon, and run the real commands inside the test's own process."""

import tempfile
from pathlib import Path

import pytest

from tests.rigs.user import User


@pytest.fixture(scope="package")
def shared_user(embedder):
    with (
        tempfile.TemporaryDirectory(prefix="home-") as folder,
        User(Path(folder).resolve()) as made,
    ):
        yield made
