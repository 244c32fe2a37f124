"""Download the models that we have measured, each at the revision that was measured."""

from dataclasses import dataclass
from pathlib import Path

from fragments_indexer._triggers import one_line

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ONNX_FILE, _SAFETENSORS_FILE = "onnx/model_quantized.onnx", "model.safetensors"


@dataclass(frozen=True, slots=True)
class _Pin:
    revision: str
    sizes: dict[str, int]


_PINS = {
    DEFAULT_MODEL: _Pin(
        "751bff37182d3f1213fa05d7196b954e230abad9",
        {
            "config.json": 650,
            "special_tokens_map.json": 125,
            "tokenizer.json": 711_661,
            "tokenizer_config.json": 366,
            ONNX_FILE: 22_972_370,
        },
    ),
    MULTILINGUAL_MODEL: _Pin(
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        {
            "config.json": 645,
            "special_tokens_map.json": 239,
            "tokenizer.json": 9_081_518,
            "tokenizer_config.json": 526,
            _SAFETENSORS_FILE: 470_641_600,
        },
    ),
}


def is_pinned(model: str) -> bool:
    """Say whether a model is one that `download` fetches. fastembed fetches the others."""
    return model in _PINS


def model_damage(model: str, cache: Path) -> str | None:
    """Say, without loading it, what a pinned model's download lacks."""
    if not is_pinned(model):
        return None
    if not (folder := _folder_of(model, cache)).exists():
        return f"the model {model} is missing from {cache}"
    if not (lacking := _lacking(model, folder)):
        return None
    name, size = next(iter(lacking.items()))
    if not (file := folder / name).exists():
        return f"the model's file {file} is missing"
    return f"the model's file {file} is cut short ({file.stat().st_size:,} of {size:,} bytes)"


def download(model: str, cache: Path) -> Path:
    """Give the folder of a pinned model in ONNX, once what it lacked has been fetched."""
    folder = _folder_of(model, cache)
    if _lacking(model, folder) or not (folder / ONNX_FILE).exists():
        from filelock import FileLock

        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "download.lock"):  # a command and the daemon may both be at it
            for name in _lacking(model, folder):
                _fetch(model, name, cache, again=(folder / name).exists())
            if not (folder / ONNX_FILE).exists():
                from fragments_indexer._bert_to_onnx import convert

                convert(folder / _SAFETENSORS_FILE, folder / ONNX_FILE)
                (folder / _SAFETENSORS_FILE).resolve().unlink()
                (folder / _SAFETENSORS_FILE).unlink(missing_ok=True)
    return folder


def discard_conversion(model: str, cache: Path) -> None:
    """Delete weights that were made here, which have no known size, so that they are made anew."""
    if is_pinned(model) and ONNX_FILE not in _PINS[model].sizes:
        (_folder_of(model, cache) / ONNX_FILE).unlink(missing_ok=True)


def _fetch(model: str, name: str, cache: Path, *, again: bool) -> None:
    from huggingface_hub import hf_hub_download

    revision = _PINS[model].revision
    try:
        hf_hub_download(model, name, revision=revision, cache_dir=cache, force_download=again)
    except Exception as error:  # the hub's own message is general, and the first cause is not
        cause: BaseException = error
        while cause.__cause__ and str(cause.__cause__):
            cause = cause.__cause__
        raise OSError(f"the download of {name} failed: {one_line(str(cause))}") from error


def _lacking(model: str, folder: Path) -> dict[str, int]:
    return {
        name: size
        for name, size in _PINS[model].sizes.items()
        if not ((folder / name).exists() and (folder / name).stat().st_size == size)
        if not (name == _SAFETENSORS_FILE and (folder / ONNX_FILE).exists())
    }


def _folder_of(model: str, cache: Path) -> Path:
    return cache / f"models--{model.replace('/', '--')}" / "snapshots" / _PINS[model].revision
