"""Checks to make before the brain is imported."""

import shutil

from brain_inject.bank.settings import UserSettings, user_settings
from brain_inject.errors import UsageError
from brain_inject.system.home import Home

CLAUDE_CODE = "claude-code"
COMMANDS_NOTICE = (
    "brain-inject learns from this project's Codex, Gemini CLI and Letta conversations too. It can"
    " also learn from refused and failed commands, but sends none until you agree."
    " Run `brain-inject learn` on a terminal to answer."
)


def learning_settings(home: Home, *, needs_model: bool = True) -> UserSettings:
    """Return the user's settings. Raise if they name no model."""
    settings = user_settings(home)
    if needs_model and not settings.learn_model:
        raise UsageError(no_model_message(home))
    return settings


def no_model_message(home: Home) -> str:
    """Return the line that tells the user how to configure a model."""
    if shutil.which("claude"):
        return (
            "no model is chosen yet; run `brain-inject learn` on a terminal, which asks before it"
            f' uses your Claude Code, or put learn_model = "{CLAUDE_CODE}" in {home.settings}'
        )
    return (
        f'no model is configured; put learn_model = "{CLAUDE_CODE}" in {home.settings} to use your'
        ' own Claude Code, or name a provider\'s model, such as "anthropic:claude-sonnet-5-5"'
    )


def sends_commands(settings: UserSettings) -> bool:
    """Say whether commands and errors may be sent. Background learning must ask first."""
    return (
        not settings.learn_in_background
        if settings.learn_commands is None
        else settings.learn_commands
    )
