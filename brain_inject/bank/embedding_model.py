"""Download the embedding model that the user's settings name, and check its files."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from brain_inject.bank.settings import UserSettings, user_settings
from brain_inject.system.home import Home

_FILE_LIST = "files_metadata.json"
"""fastembed writes this once a download is complete."""


def fetch_model(home: Home, warn: Callable[[str], object]) -> None:
    """Download the model if it is missing.

    The daemon would do that too, but in a command's own process the user sees the progress.
    """
    from fragments_indexer import Embedder, ModelUnavailableError

    try:
        Embedder(user_settings(home).model, home.models).load()
    except ModelUnavailableError:
        warn("The model could not be fetched now; the daemon will keep trying.")


def is_model_on_disk(home: Home) -> bool:
    """Say, without loading it, whether the model has been downloaded whole."""
    name = user_settings(home).model
    is_listed = (_folder_of(name, home.models) / _FILE_LIST).exists()
    return is_listed and not model_damage(name, home.models)


def model_damage(name: str, cache: Path) -> str | None:
    """Describe a missing or truncated model file, going by the sizes that fastembed recorded."""
    folder = _folder_of(name, cache)
    if name == UserSettings().model and not folder.exists():
        return f"the model {name} is missing from {cache}"
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        for path, listed in json.loads((folder / _FILE_LIST).read_bytes()).items():
            if not (file := folder / path).exists():
                return f"the model's file {file} is missing"
            if (size := file.stat().st_size) < listed["size"]:
                return (
                    f"the model's file {file} is cut short ({size:,} of {listed['size']:,} bytes)"
                )
    return None


def _folder_of(name: str, cache: Path) -> Path:
    return cache / f"models--{name.replace('/', '--')}"
