"""Download an embedding model in a command's own process, where the user sees the progress."""

from collections.abc import Callable

from brain_inject.bank.settings import save_user_settings, user_settings
from brain_inject.errors import UsageError
from brain_inject.system.home import Home
from brain_inject.system.proxies import settle_proxies

_MIN_UNREADABLE_SHARE = 0.25
LANGUAGE_FIX = "`brain-inject index --multilingual` switches to a model that can"


def fetch_model(home: Home, warn: Callable[[str], object]) -> None:
    """Download the model that the user's settings name, unless it is there whole."""
    from fragments_indexer import is_pinned, model_damage

    name = user_settings(home).model
    if (model_damage(name, home.models) or not is_pinned(name)) and (cause := _load(home, name)):
        warn(f"warning: {cause}. The daemon will keep trying.")


def switch_to_multilingual(home: Home) -> None:
    """Name the multilingual model in the user's settings, once it has been seen to work."""
    from fragments_indexer import MULTILINGUAL_MODEL

    if user_settings(home).model != MULTILINGUAL_MODEL:
        if cause := _load(home, MULTILINGUAL_MODEL):
            raise UsageError(f"the model stays as it was: {cause}")
        save_user_settings(home, model=MULTILINGUAL_MODEL)


def language_problem(unreadable_share: float, what: str) -> str | None:
    """Say that the model cannot read a good part of the fragments or entries, if that is so."""
    if unreadable_share < _MIN_UNREADABLE_SHARE:
        return None
    return (
        f"{unreadable_share:.0%} of the {what} are in a language that the model cannot read,"
        " so only their very words find them"
    )


def _load(home: Home, name: str) -> str | None:
    """Give the reason why a model cannot be loaded, if there is one."""
    from fragments_indexer import Embedder, ModelUnavailableError

    settle_proxies()
    try:
        Embedder(name, home.models).load()
    except ModelUnavailableError as error:
        return str(error).rstrip(".")
    return None
