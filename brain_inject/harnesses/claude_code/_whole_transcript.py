"""Read a whole Claude Code transcript with its tool calls, for `replay` and `learn`."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from brain_inject.harnesses.claude_code._records import parse_record
from brain_inject.harnesses.claude_code._transcript import iter_active_branch
from brain_inject.harnesses.transcripts.batches import with_tools
from brain_inject.harnesses.transcripts.lines import LineReader
from brain_inject.harnesses.transcripts.records import Record
from brain_inject.protocol.chat import ChatItem, ToolAnswer, read_messages


def read_whole(lines: LineReader) -> Iterator[Record]:
    """Give the branch that the conversation ended on, with the parallel calls that lie beside it.

    Each result hangs off its own call, so all but one of a batch look like short side branches.
    What a rewind has left differs in that it has a prompt.
    """
    everything = lines(with_tools(parse_record, _tool_events))
    for wanted in iter_active_branch(lambda: lines(parse_record)):
        beside: list[Record] = []
        rewound = False
        for record in everything:
            if record.id == wanted.id:
                yield from () if rewound else beside
                yield record
                break
            rewound |= record.kind in ("prompt", "cause")
            if record.tools and not rewound:
                beside.append(record)


def _tool_events(line: dict[str, Any]) -> Iterable[ChatItem]:
    items = read_messages([{"role": line["type"]} | line["message"]]) if "message" in line else ()
    match line:
        case {"permissionDecision": {"source": "user_reject"}}:
            return [replace(i, refused=True) for i in items if isinstance(i, ToolAnswer)]
    return items
