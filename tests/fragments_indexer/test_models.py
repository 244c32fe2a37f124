"""Models from the cache and from a local folder."""

import json
import os
import shutil

import numpy as np
import pytest

from fragments_indexer import DEFAULT_MODEL, Embedder, ModelUnavailableError
from fragments_indexer._models import load_model
from tests.fragments_indexer.indexed_folder import NOTES, CountingEmbedder
from tests.rigs.environment import MODELS

DOWNLOAD = MODELS / f"models--{DEFAULT_MODEL.replace('/', '--')}"


@pytest.fixture
def folder(tmp_path, embedder):
    """The default model's files, as a local model."""
    return shutil.copytree(next(DOWNLOAD.glob("snapshots/*")), tmp_path / "model")


def pool_by(folder, config):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(config))


def test_another_model_rebuilds_the_index_even_in_the_same_folder(embedded, folder):
    indexed = embedded
    indexed.sync(NOTES)

    def embedded_after_a_restart():
        indexed.embedder = CountingEmbedder(str(folder), MODELS)
        indexed.embedder.load()
        indexed.reopen()
        indexed.sync()
        assert indexed.nearest("baking a loaf") == "food/bread.md"
        return len(indexed.embedder.texts)

    assert embedded_after_a_restart() == len(NOTES)
    assert embedded_after_a_restart() == 0
    os.utime(next(folder.rglob("*.onnx")))
    assert embedded_after_a_restart() == len(NOTES)


def test_a_model_that_cannot_load_is_named(tmp_path):
    for model in ("no/such-model", str(tmp_path)):
        with pytest.raises(ModelUnavailableError, match=model):
            Embedder(model, tmp_path).load()


@pytest.mark.parametrize(
    ("config", "token"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, 0),
        ({"pooling_mode_cls_token": False, "pooling_mode_lasttoken": True}, -1),
        ({"pooling_mode": "cls", "include_prompt": True}, 0),
        ({"pooling_mode": "mean"}, slice(None)),
    ],
)
def test_a_local_model_pools_as_its_folder_says(folder, tmp_path, config, token):
    pool_by(folder, config)
    model = load_model(str(folder), tmp_path)
    (tokens,) = model.model.onnx_embed(["The walrus ate"]).model_output
    wanted = np.atleast_2d(tokens[token]).mean(axis=0)
    (vector,) = model.embed(["The walrus ate"])
    assert vector == pytest.approx(wanted / np.linalg.norm(wanted), abs=1e-5)


def test_a_way_of_pooling_that_fastembed_lacks_is_refused(folder, tmp_path):
    pool_by(folder, {"pooling_mode_cls_token": False, "pooling_mode_max_tokens": True})
    with pytest.raises(ModelUnavailableError, match="pools by max"):
        load_model(str(folder), tmp_path)


@pytest.mark.parametrize("fault", ["a word it has no row for", "more tokens than places"])
def test_a_model_that_loads_but_cannot_run_is_not_ready(folder, tmp_path, fault):
    name = "tokenizer.json" if "word" in fault else "tokenizer_config.json"
    settings = json.loads((folder / name).read_bytes())
    if "word" in fault:
        settings["model"]["vocab"]["weather"] = 99_999
    else:
        settings |= {"model_max_length": 4096, "max_length": 4096}
    (folder / name).write_text(json.dumps(settings))
    model = Embedder(str(folder), tmp_path)
    with pytest.raises(ModelUnavailableError, match="cannot run"):
        model.load()
    assert not model.ready


@pytest.mark.external
def test_a_tokenizer_that_was_cut_short_is_fetched_again(tmp_path, embedder):
    shutil.copytree(DOWNLOAD, tmp_path / DOWNLOAD.name, symlinks=True)
    os.truncate(next(tmp_path.rglob("tokenizer.json")), 1000)
    (vector,) = load_model(DEFAULT_MODEL, tmp_path).embed(["walrus"])
    assert vector == pytest.approx(embedder.embed(["walrus"])[0], abs=1e-5)
