"""Load a fastembed model by its name or from a folder."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fragments_indexer._downloads import ONNX_FILE, discard_conversion, download, is_pinned
from fragments_indexer._errors import ModelUnavailableError

if TYPE_CHECKING:
    from fastembed import TextEmbedding

# ONNX Runtime reports to Microsoft unless this is set before fastembed or qdrant-client loads it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_ONNX_FILES = (ONNX_FILE, "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_POOLINGS = {"mean": "MEAN", "cls": "CLS", "lasttoken": "LAST_TOKEN"}
"""Maps sentence-transformers' pooling modes to fastembed's."""


def load_model(model: str, cache: Path) -> "TextEmbedding":
    """Load a model to run on one thread, downloading it first if the cache lacks it."""
    try:
        from fastembed import TextEmbedding

        if not (is_pinned(model) or Path(model).is_absolute()):
            return TextEmbedding(model, str(cache), threads=1)
        folder = str(download(model, cache) if is_pinned(model) else model)
        _register(folder, **_describe(Path(folder)))
        return TextEmbedding(folder, str(cache), threads=1, specific_model_path=folder)
    except Exception as error:  # onnxruntime, tokenizers and the hub share no narrower base
        if "PROTOBUF" in str(error):
            discard_conversion(model, cache)
        raise ModelUnavailableError(f"cannot load the model {model}: {error}") from error


def fingerprint_of(model: str) -> str:
    """Give a model's name, with the size and time of its weights if it is a local folder."""
    if Path(model).is_absolute() and (file := _weights_in(Path(model))):
        info = Path(model, file).stat()
        return f"{model} ({info.st_size} bytes, saved at {info.st_mtime_ns})"
    return model


def _register(model: str, pooling: str, **description: Any) -> None:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if all(known["model"] != model for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            model,
            PoolingType[pooling],
            normalization=True,
            sources=ModelSource(hf=model),
            **description,
        )


def _describe(folder: Path) -> dict[str, Any]:
    if not (file := _weights_in(folder)):
        raise FileNotFoundError(f"the folder holds none of {', '.join(_ONNX_FILES)}")
    size = json.loads((folder / "config.json").read_bytes())["hidden_size"]
    return {"model_file": file, "dim": size, "pooling": _pooling_in(folder)}


def _weights_in(folder: Path) -> str | None:
    return next((name for name in _ONNX_FILES if os.access(folder / name, os.R_OK)), None)


def _pooling_in(folder: Path) -> str:
    # sentence-transformers saves the mode's name since 5.4, and before that a flag for each.
    file = folder / "1_Pooling" / "config.json"
    saved = json.loads(file.read_bytes()) if file.exists() else {}
    flags = [key.split("_")[2] for key in saved if key.startswith("pooling_mode_") and saved[key]]
    mode = str(saved.get("pooling_mode") or " and ".join(flags) or "mean")
    if mode not in _POOLINGS:
        raise ValueError(f"it pools by {mode}, and only {', '.join(_POOLINGS)} are supported")
    return _POOLINGS[mode]
