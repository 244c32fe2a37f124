"""Checks to make before the brain is imported."""

from importlib import import_module

from brain_inject.bank.settings import UserSettings, user_settings
from brain_inject.errors import UsageError
from brain_inject.system.home import Home

CLAUDE_CODE = "claude-code"


def learning_settings(home: Home, *, needs_model: bool = True) -> UserSettings:
    """Return the user's settings. Raise if the model or the `synthesis` extra is missing."""
    settings = user_settings(home)
    if needs_model and not settings.learn_model:
        raise UsageError(no_model_message(home))
    try:
        import_module("brain_inject.synthesis")
    except ModuleNotFoundError as error:
        raise UsageError(str(error)) from None
    return settings


def no_model_message(home: Home) -> str:
    """Return the line that tells the user how to configure a model."""
    return (
        f'no model is configured; put learn_model = "{CLAUDE_CODE}" in {home.settings} to use your'
        ' own Claude Code, or name a provider\'s model, such as "anthropic:claude-sonnet-5-5"'
    )
