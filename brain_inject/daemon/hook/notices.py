"""Lines for the person about the bank itself, apart from what is recalled."""

import zlib
from contextlib import suppress

from brain_inject.daemon.conversations import Context
from brain_inject.daemon.open_bank import OpenBank
from brain_inject.daemon.service import Service
from brain_inject.harnesses.base import HookEvent
from brain_inject.history.recall_log import TRIAL_PREFIX
from brain_inject.learning.prerequisites import COMMANDS_NOTICE
from brain_inject.text.printing import on_one_line

_MAX_NAMED = 5


def newly_chosen(bank: OpenBank, context: Context) -> list[str]:
    """Name each note that has got `hold` or `always` since the conversation's last event.

    They are the person's to set, and an agent has many ways to write a file.
    """
    if not bank.refresher.has_synced:
        return []
    before, context.chosen = context.chosen, (now := bank.walker.triggers.chosen)
    if before is None or before is now:
        return []
    return [
        on_one_line(
            f"brain-inject: {path} now {effect}. If you did not ask for that, edit the note."
        )
        for path, effect in sorted(now - before)
    ]


def newly_everywhere(bank: OpenBank, context: Context) -> list[str]:
    """Name the notes that have come to be kept for all projects, which is the person's choice."""
    if not bank.refresher.has_synced:
        return []
    before, context.kept_everywhere = context.kept_everywhere, (now := bank.kept_everywhere)
    if before is None or before is now or not (new := sorted(now - before)):
        return []
    return [
        on_one_line(
            f"brain-inject now keeps {', '.join(new[:_MAX_NAMED])} for all your projects."
            " If you did not ask for that, run `brain-inject move NOTE --private`."
        )
    ]


def question_about_commands(service: Service, session: str) -> list[str]:
    """Tell whoever learns in the background, once, that `learn` has a question for them."""
    settings, is_doctor = service.settings, session.startswith(TRIAL_PREFIX)
    if settings.learn_in_background and settings.learn_commands is None and not is_doctor:
        with suppress(OSError):
            (service.home.state / "told-of-commands").touch(exist_ok=False)
            return [COMMANDS_NOTICE]
    return []


def invitation(service: Service, event: HookEvent) -> str:
    """Tell whoever starts in a clone or a copy, once, how to join its bank."""
    if event.moment == "start" and event.project:
        with suppress(OSError):
            if root := service.registry.nearest_bank(event.project):
                name = f"told-to-join-{zlib.crc32(bytes(root)):x}"
                (service.home.state / name).touch(exist_ok=False)
                return on_one_line(
                    f"brain-inject: {root} has notes for agents, which are not in use."
                    " If you trust them, run `brain-inject init` there."
                )
    return ""
