"""Find the function for an operation, and run it."""

import json
from collections.abc import Callable
from pathlib import Path

import msgspec

from brain_inject.daemon.operations import fragments, history, index, recall, store, survey
from brain_inject.daemon.service import Service
from brain_inject.protocol import operations
from brain_inject.protocol.operations import Argument, Operation, Result

Handler = Callable[[Service, Path, bytes], bytes]


def _handler(
    operation: Operation[Argument, Result], function: Callable[[Service, Path, Argument], Result]
) -> tuple[str, Handler]:
    """Wrap a function so that it takes and gives JSON. mypy checks that it fits its operation."""

    def handle(service: Service, project: Path, body: bytes) -> bytes:
        argument = msgspec.convert(json.loads(body), operation.argument)
        return json.dumps(msgspec.to_builtins(function(service, project, argument))).encode()

    return operation.name, handle


HANDLERS = dict(
    [
        _handler(operations.DAEMON_STATUS, index.daemon_status),
        _handler(operations.BANK_STATUS, index.bank_status),
        _handler(operations.REFRESH, index.refresh),
        _handler(operations.RECONCILE, index.reconcile),
        _handler(operations.EXAMINE_INDEX, index.examine),
        _handler(operations.SEARCH, fragments.search),
        _handler(operations.SEARCH_WHILE_TYPING, fragments.search_while_typing),
        _handler(operations.LIST, fragments.list_fragments),
        _handler(operations.SHOW, fragments.show),
        _handler(operations.WALK, fragments.walk),
        _handler(operations.SURVEY, survey.survey),
        _handler(operations.INSPECT, survey.inspect),
        _handler(operations.TIDY, fragments.tidy),
        _handler(operations.FIND_TWIN, fragments.find_twin),
        _handler(operations.MATCH_PHRASES, fragments.match_phrases),
        _handler(operations.RECALL, recall.recall_for_messages),
        _handler(operations.REHEARSE, recall.rehearse),
        _handler(operations.READ_LOG, history.read_log),
        _handler(operations.GET_DECISION, history.get_decision),
        _handler(operations.CLEAR_LOG, history.clear_log),
        _handler(operations.STATS, history.stats),
        _handler(operations.EXPLAIN, history.explain),
        _handler(operations.GIVE_FEEDBACK, history.change_feedback),
        _handler(operations.LIST_FEEDBACK, history.list_feedback),
        _handler(operations.STORE_STATUS, store.status),
        _handler(operations.FIND_CONVERSATION, store.find_conversation),
        _handler(operations.VIEW_STORE, store.view),
        (operations.SEARCH_LINE.name, fragments.search_line),  # takes and gives plain bytes
    ]
)
