"""Ask, once and on a terminal, before anything of the user's is sent to a language model."""

import shutil
import sys

import typer

from brain_inject.bank.settings import UserSettings, user_settings
from brain_inject.cli.terminal import echo, warn
from brain_inject.errors import UsageError
from brain_inject.learning.prerequisites import CLAUDE_CODE, no_model_message
from brain_inject.system.home import Home


def can_ask() -> bool:
    """Say whether a person is at the terminal."""
    return sys.stdin.isatty() and sys.stdout.isatty()


def settings_to_offer(home: Home) -> UserSettings:
    """Give the user's settings. They may lack a model only if Claude Code can be offered."""
    settings = user_settings(home)
    if not (
        settings.learn_model or (can_ask() and shutil.which("claude") and not settings.learn_url)
    ):
        raise UsageError(no_model_message(home))
    return settings


def say_what_is_sent(settings: UserSettings, what: str, tokens: int) -> None:
    """Tell the person what goes to which model, who pays, and roughly how much it is."""
    echo(f"This sends {what}")
    echo(f"Secrets are taken out first. It goes to {_recipient(settings)}.")
    cap = f" One run stops at {settings.learn_max_tokens:,}." * (tokens > settings.learn_max_tokens)
    echo(f"That is roughly {round(max(tokens, 1000), -3):,} tokens.{cap}")


def warn_if_key_is_billed(settings: UserSettings) -> None:
    """Say so if Claude Code will not use a login."""
    if _bills_api_key(settings):
        warn("Claude Code is not logged in, so this is billed to your ANTHROPIC_API_KEY.")


def confirm_or_stop() -> None:
    """Ask whether to go on. A no ends the command, with nothing sent or saved."""
    if not typer.confirm("Go on?", default=True):
        echo("Nothing was sent.")
        raise typer.Exit


def _recipient(settings: UserSettings) -> str:
    if not _uses_claude_code(settings):
        return f"{settings.learn_model}{f' at {settings.learn_url}' if settings.learn_url else ''}"
    if _bills_api_key(settings):
        return "your Claude Code, which is not logged in and so bills your ANTHROPIC_API_KEY"
    return "your Claude Code, under its login"


def _uses_claude_code(settings: UserSettings) -> bool:
    provider = (settings.learn_model or CLAUDE_CODE).partition(":")[0]
    return provider == CLAUDE_CODE and not settings.learn_url


def _bills_api_key(settings: UserSettings) -> bool:
    from brain_inject.learning.claude_runtime import bills_api_key

    return _uses_claude_code(settings) and bills_api_key()
