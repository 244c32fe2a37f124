import pytest

from fragments_indexer import DEFAULT_MODEL, Embedder
from tests.fragments_indexer.indexed_folder import CountingEmbedder, IndexedFolder
from tests.rigs.environment import MODELS


@pytest.fixture
def indexed(tmp_path):
    """A folder and its index, searchable by keyword only: the model is never loaded."""
    with IndexedFolder(tmp_path, Embedder(DEFAULT_MODEL, MODELS)) as made:
        yield made


@pytest.fixture(scope="session")
def _counting_embedder(embedder):
    model = CountingEmbedder(embedder.model, MODELS)
    model.load()
    return model


@pytest.fixture
def embedded(tmp_path, _counting_embedder):
    """A folder and its index, with the real model."""
    _counting_embedder.texts.clear()
    with IndexedFolder(tmp_path, _counting_embedder) as made:
        yield made
