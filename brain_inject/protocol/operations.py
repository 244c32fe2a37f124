"""Every operation that the daemon offers to the fronts, with its argument and its result.

`Client.call` sends one, and `daemon/operations/dispatch.py` names the function that answers it.
Each works on the bank of the caller's project. A program with an earlier copy of this package may
call a later daemon, so an operation keeps its name.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from brain_inject.bank.marks import FeedbackRequest, Mark
from brain_inject.history.decisions import RecallDecision
from brain_inject.history.recall_log import LogQuery
from brain_inject.history.stats import Stats
from brain_inject.protocol.browsing import Listed, Selection, Shown, Trail, Walk
from brain_inject.protocol.chat import RecallRequest
from brain_inject.protocol.conversation import Rehearsal, RehearsalResult
from brain_inject.protocol.search import Hit, Query
from brain_inject.protocol.status import BankStatus, DaemonStatus, IndexReport, StoreStatus
from brain_inject.protocol.survey import Condition, StoreView, StoreViewRequest, Survey
from brain_inject.protocol.tidy import PhraseQuery, Suggestion
from brain_inject.protocol.why import Explanation, WhyRequest

if TYPE_CHECKING:
    from typing_extensions import TypeForm

MAX_REQUEST_BYTES = 32 * 1024 * 1024

Argument = TypeVar("Argument")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Operation(Generic[Argument, Result]):
    """The name of a route, and the types of what it takes and gives. Both travel as JSON."""

    name: str
    argument: "TypeForm[Argument]"
    result: "TypeForm[Result]"


# The daemon and the index
DAEMON_STATUS = Operation("daemon_status", float, DaemonStatus)  # seconds to wait for the model
BANK_STATUS = Operation("bank_status", None, BankStatus)
REFRESH = Operation("refresh", None, None)
RECONCILE = Operation("doctor.reconcile", None, None)  # reread every file, even unchanged ones
EXAMINE_INDEX = Operation("doctor.examine", tuple[str, ...], IndexReport)  # the searched tiers

# Word Walker
SEARCH = Operation("search", Query, list[Hit])
SEARCH_WHILE_TYPING = Operation("browsing.search", Query, list[Hit])
SEARCH_LINE = Operation("search_line.run", bytes, bytes)  # not JSON: see cli/shortcut.py
LIST = Operation("browsing.list", Selection, list[Listed])
SHOW = Operation("browsing.show", str, Shown)  # a fragment's name
WALK = Operation("browsing.walk", Walk, Trail)
SURVEY = Operation("browsing.survey", str | None, Survey | None)  # None if that version is current
INSPECT = Operation("browsing.inspect", str, tuple[Shown, Condition, dict[str, object]])  # triggers
TIDY = Operation("tending.tidy", None, list[Suggestion])
FIND_TWIN = Operation("tending.twin", str, str | None)  # a new fragment's path; it also refreshes
MATCH_PHRASES = Operation("tending.phrases", PhraseQuery, list[list[int]])

# Passive recall
RECALL = Operation("chat.recall", RecallRequest, str)  # gives the block
REHEARSE = Operation("insight.rehearse", Rehearsal, RehearsalResult)  # recall, without logging it

# The recall log and feedback
READ_LOG = Operation("log.read", LogQuery, list[RecallDecision])
GET_DECISION = Operation("log.get", int | None, RecallDecision)  # its id, or None for the latest
CLEAR_LOG = Operation("log.clear", None, None)
STATS = Operation("insight.stats", float | None, Stats)  # how many days to look back
EXPLAIN = Operation("insight.explain", WhyRequest, Explanation)
GIVE_FEEDBACK = Operation("feedback.give", FeedbackRequest, str)  # gives a line for the user
LIST_FEEDBACK = Operation("feedback.list", None, list[Mark])

# The store. Its own routes are public, and are in store/operations.py.
STORE_STATUS = Operation("store.status", None, StoreStatus)
VIEW_STORE = Operation("store.view", StoreViewRequest, StoreView | None)
FIND_CONVERSATION = Operation("store.conversation", int, str)  # a harness's process id
