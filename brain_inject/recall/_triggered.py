"""Find the fragments whose triggers a batch of tool calls fires."""

from collections.abc import Sequence, Set

from brain_inject.bank.settings import Settings
from brain_inject.protocol.conversation import ToolCall
from brain_inject.recall._gate import Candidate
from brain_inject.walker.addresses import address
from brain_inject.walker.triggers import Match
from brain_inject.walker.walker import Walker


def triggered(
    calls: Sequence[ToolCall], walker: Walker, settings: Settings, muted: Set[str]
) -> list[Candidate]:
    """Give a candidate for each fragment with a trigger that fires."""
    table, collections = walker.triggers, walker.collections_in(settings.tiers)
    matches: list[Match] = []
    for call in calls:
        matches += table.for_error(call.output)
        if call.kind == "command":
            matches += table.for_command(call.subject)
        elif call.kind == "edit":
            matches += table.for_path(call.subject)
    return [
        Candidate(first, score=0.9, similarity=None, barred_by=None, trigger=str(match))
        for file, match in {match.file: match for match in matches}.items()
        for first in walker.passages(file.chunks[:1])
        if file.collection in collections and address(first) not in muted
    ]
