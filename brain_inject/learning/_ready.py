"""What must be so before the brain is loaded."""

from importlib import import_module

from brain_inject._home import Home
from brain_inject._settings import UserSettings, user_settings
from brain_inject.errors import UsageError

CLAUDE_CODE = "claude-code"


def ready_settings(home: Home, *, needs_model: bool = True) -> UserSettings:
    """Give the user's settings, or say what is missing: a model, or the extra."""
    settings = user_settings(home)
    if needs_model and not settings.learn_model:
        raise UsageError(how_to_choose_a_model(home))
    try:
        import_module("brain_inject.synthesis")
    except ModuleNotFoundError as error:
        raise UsageError(str(error)) from None
    return settings


def how_to_choose_a_model(home: Home) -> str:
    """Say it in one line."""
    return (
        f'no model is configured; put learn_model = "{CLAUDE_CODE}" in {home.settings} to use your'
        ' own Claude Code, or name a provider\'s model, such as "anthropic:claude-sonnet-5-5"'
    )
