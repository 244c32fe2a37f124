"""Add a mark to a fragment, or clear its marks."""

import datetime as dt
from collections.abc import Callable

from brain_inject.bank.marks import FeedbackFile, FeedbackRequest, Mark, StoredMark
from brain_inject.bank.settings import Settings
from brain_inject.errors import UsageError
from brain_inject.history.decisions import RecallDecision
from brain_inject.history.recall_log import RecallLog
from brain_inject.recall._cues import Cue
from brain_inject.recall._fingerprints import fingerprint_of
from brain_inject.walker.library import Library

_PROMPT_CHARS = 100
_EFFECTS = {
    "useful": "{address} is now likelier in conversations like that of turn {turn}.",
    "noise": "{address} is now held back in conversations like that of turn {turn}.",
    "mute": "{address} no longer surfaces by itself. A search still finds it.",
    "clear": "{address} has no feedback now.",
}


def give_feedback(
    request: FeedbackRequest,
    file: FeedbackFile,
    log: RecallLog,
    library: Library,
    settings: Callable[[], Settings],
) -> str:
    """Store or clear feedback, and say in a line what follows from it.

    `settings` is called only for `useful` and `noise`, so a mute works while they are broken.
    """
    now, turn = dt.datetime.now(dt.UTC), None
    marked = {stored.mark.address for stored in file.read()}
    if request.verdict == "clear" and request.fragment in marked:
        address = request.fragment  # its file may be gone
    else:
        address = library.show(request.fragment).address
    if request.verdict == "clear":
        file.clear(address)
    elif request.verdict == "mute":
        file.add(StoredMark(Mark(address, "mute", now, turn=None, prompt=""), gist=None))
    else:
        decision = _find_decision(log, address, request.turn)
        cues, turn = [Cue(cue.text, cue.age, cue.source) for cue in decision.cues], decision.id
        fingerprint = fingerprint_of(cues, library.walker, settings(), library.index.embedder.model)
        if fingerprint is None:
            raise UsageError(f"turn {turn} searched for nothing, so no conversation is like it")
        mark = Mark(address, request.verdict, now, turn, decision.occasion[:_PROMPT_CHARS])
        file.add(StoredMark(mark, fingerprint))
    return _EFFECTS[request.verdict].format(address=address, turn=turn)


def _find_decision(log: RecallLog, address: str, number: int | None) -> RecallDecision:
    if number is not None:
        return log.get(number)
    if shown_in := [decision for decision in log.all() if address in decision.shown]:
        return shown_in[-1]
    raise UsageError(f"{address} has surfaced in no recorded turn; name the turn, or mute it")
