"""What `tidy` says of triggers: which fire too often, and which rules and faults have none."""

import re
from collections.abc import Iterator, Mapping

from brain_inject.bank.agent import OWN, Agent
from brain_inject.learning.failures import FailureCounts
from brain_inject.learning.kept_triggers import TriggerBook
from brain_inject.learning.trigger_history import PastFirings, past_firings
from brain_inject.protocol.tidy import Suggestion
from brain_inject.text.printing import command_line
from fragments_indexer import Triggers

_MAX_SHARE_OF_TURNS, _MIN_FIRINGS = 0.25, 10
_MIN_RECURRENCES, _MAX_FAULTS = 3, 5
_COMMANDS = re.compile(r"\b(?:never|always|must|avoid|don['’]t|do not)\b", re.IGNORECASE)


def trigger_suggestions(agent: Agent) -> list[Suggestion]:
    """Look at every note's triggers, and at the project's past conversations."""
    book, failures = TriggerBook(agent), FailureCounts()
    triggers = book.in_force()
    past = past_firings(agent, triggers, failures)
    return [*_too_frequent(past), *_untriggered(book, triggers), *_recurring(failures, triggers)]


def fires_too_often(firings: int, turns: int) -> bool:
    """Say whether a trigger fires in so many turns that it tells nothing of the moment."""
    return firings >= max(_MIN_FIRINGS, _MAX_SHARE_OF_TURNS * turns)


def _too_frequent(past: PastFirings) -> Iterator[Suggestion]:
    for each in past.triggers:
        if fires_too_often(len(each.firings), past.turns):
            reason = (
                f"`{each.key}: {each.value}` fires in {len(each.firings)} of {past.turns} turns"
            )
            remedy = command_line("triggers check", each.address)
            yield Suggestion("frequent", each.address, reason, remedy)


def _untriggered(book: TriggerBook, triggers: Mapping[str, Triggers]) -> Iterator[Suggestion]:
    outdated, lacking = ({n.address for n in each} for each in (book.outdated(), book.lacking()))
    for address, note in book.notes.items():
        has, point = triggers[address], note.fragment.title or note.fragment.body.partition("\n")[0]
        reads_as_rule = not has.kind and note.collection == OWN and _COMMANDS.search(point)
        if address in outdated:
            reason = "it has changed since its triggers were written"
        elif (has.kind == "rule" or reads_as_rule) and not (has.say_when or has.always):
            reason = "it is a rule, and nothing says when it matters"
        else:
            continue
        if address in lacking:
            yield Suggestion("untriggered", address, reason, "brain-inject triggers")
        else:
            remedy = command_line("show", address)
            reason += "; a model found no trigger, so add one to its front matter"
            yield Suggestion("untriggered", address, reason, remedy)


def _recurring(failures: FailureCounts, triggers: Mapping[str, Triggers]) -> Iterator[Suggestion]:
    known = [piece.casefold() for each in triggers.values() for piece in each.errors]
    faults = failures.recurring(_MIN_RECURRENCES)
    unknown = [each for each in faults if not any(piece in each.line.casefold() for piece in known)]
    for each in unknown[:_MAX_FAULTS]:
        yield Suggestion("recurring", "", str(each), "brain-inject learn")
