"""The page's operations that try out and save a note's triggers."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from brain_inject.bank.audience import Audience
from brain_inject.bank.fragment_paths import path_in_bank
from brain_inject.harnesses.conversations import read_conversation
from brain_inject.history.recall_log import RecallLog
from brain_inject.learning.logged_moments import logged_turns
from brain_inject.learning.trigger_advice import fires_too_often
from brain_inject.learning.trigger_editing import set_triggers, typed_triggers
from brain_inject.learning.trigger_history import MAX_TURNS, latest_turns, past_firings
from brain_inject.web._context import PageContext
from brain_inject.web._tending import NewPlace, move

_MAX_LISTED = 50
_read_once = lru_cache(MAX_TURNS)(read_conversation)  # a transcript's description has its stamp


@dataclass(frozen=True, slots=True)
class EditedTriggers:
    """A note's triggers as the form first showed them, and as they are in it now."""

    name: str
    """The file of one of the bank's own notes, or the address of a collection's."""
    before: dict[str, object]
    after: dict[str, object]
    audience: Audience | None
    """Set only if the person has chosen another."""


def try_triggers(page: PageContext, fields: dict[str, object]) -> dict[str, object]:
    """Say where triggers would have fired. The log stands in for transcripts that are not found."""
    agent = page.agent
    triggers = typed_triggers(agent, fields)
    read = list(latest_turns(agent, _read_once))
    known = {each.session for each in read}
    log = RecallLog(page.client.home, agent).all()
    logged = logged_turns(each for each in log if each.session not in known)
    past = past_firings(agent, {"": triggers}, turns=[*islice(logged, MAX_TURNS), *read])
    found = [
        {
            "key": each.key,
            "value": each.value,
            "count": len(each.firings),
            "too_often": fires_too_often(len(each.firings), past.turns),
            "firings": each.firings[:_MAX_LISTED],
        }
        for each in past.triggers
    ]
    return {"turns": past.turns, "conversations": past.conversations, "triggers": found}


def save_triggers(page: PageContext, edited: EditedTriggers) -> str:
    """Save what was changed in the form, and give the note's address.

    A note leaves the team's folder before it gets its triggers, and enters it after.
    """
    agent, name, audience = page.agent, edited.name, edited.audience
    before = typed_triggers(agent, edited.before, check=False)
    after = typed_triggers(agent, edited.after)
    address = path_in_bank(agent, name) if name.startswith("/") else name
    moves = audience not in (None, agent.notes.place_of(address).audience)
    if moves and audience != "team":
        address = move(page, NewPlace(name, audience=audience))
    set_triggers(agent, address, before, after)
    if moves and audience == "team":
        address = move(page, NewPlace(name, audience=audience))
    page.reindex()
    return address


OPERATIONS = {"try_triggers": try_triggers, "save_triggers": save_triggers}
