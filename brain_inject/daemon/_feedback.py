"""The operations that give and list feedback."""

import datetime as dt
from pathlib import Path

from brain_inject._decisions import Decision, Mark, Marking
from brain_inject._feedback import FeedbackFile, KeptMark
from brain_inject._recall_log import RecallLog
from brain_inject._settings import bank_settings
from brain_inject.daemon._log import log_of
from brain_inject.daemon._operations import ready_bank
from brain_inject.daemon._service import Service
from brain_inject.errors import UsageError
from brain_inject.recall._cues import Cue
from brain_inject.recall._feedback import gist_of

_PROMPT_CHARS = 100
_EFFECTS = {
    "useful": "{address} is now likelier in conversations like that of turn {turn}.",
    "noise": "{address} is now held back in conversations like that of turn {turn}.",
    "mute": "{address} no longer surfaces by itself. A search still finds it.",
    "clear": "{address} has no feedback now.",
}


def give(service: Service, project: Path, marking: Marking) -> str:
    """Keep a mark, or clear a fragment's marks; say in a line what follows from it."""
    bank = ready_bank(service, project, vectors=marking.verdict in ("useful", "noise"))
    file, now, turn = FeedbackFile(bank.agent), dt.datetime.now(dt.UTC), None
    marked = {kept.mark.address for kept in file.read()}
    if marking.verdict == "clear" and marking.fragment in marked:
        address = marking.fragment  # its file may be gone
    else:
        address = bank.library.show(marking.fragment).address
    if marking.verdict == "clear":
        file.clear(address)
    elif marking.verdict == "mute":
        file.add(KeptMark(Mark(address, "mute", now, None, ""), None))
    else:
        decision = _turn_meant(log_of(service, project), address, marking.turn)
        cues, turn = [Cue(cue.text, cue.age) for cue in decision.cues], decision.id
        settings = bank_settings(service.home, bank.agent)
        gist = gist_of(cues, bank.walker, settings, service.model.embedder.model)
        if gist is None:
            raise UsageError(f"turn {turn} searched for nothing, so no conversation is like it")
        mark = Mark(address, marking.verdict, now, turn, decision.prompt[:_PROMPT_CHARS])
        file.add(KeptMark(mark, gist))
    bank.feedback(anew=True)
    return _EFFECTS[marking.verdict].format(address=address, turn=turn)


def listing(service: Service, project: Path, _nothing: None) -> list[Mark]:
    """Give every mark, the oldest first."""
    return [kept.mark for kept in FeedbackFile(service.registry.find(project)).read()]


def _turn_meant(log: RecallLog, address: str, number: int | None) -> Decision:
    if number is not None:
        return log.get(number)
    if shown_in := [decision for decision in log.all() if address in decision.shown]:
        return shown_in[-1]
    raise UsageError(f"{address} has surfaced in no recorded turn; name the turn, or mute it")


OPERATIONS = {"give": give, "list": listing}
