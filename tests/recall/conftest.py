from contextlib import closing

import pytest

from tests.rigs.small_bank import SmallBank


@pytest.fixture
def bank(tmp_path, embedder):
    with closing(SmallBank(tmp_path, embedder)) as made:
        yield made
