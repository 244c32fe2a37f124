"""Cut a batch of tool calls into cues: what the agent did, and what it was answered."""

import re
from collections.abc import Iterator, Sequence

from brain_inject.protocol.conversation import ToolCall
from brain_inject.recall._cues import Cue
from brain_inject.recall.block import without_blocks
from brain_inject.text.shell import commands_in

_MAX_CALLS = 16
_COMMAND_CHARS, _TASK_CHARS, _OUTPUT_CHARS = 160, 500, 400
_PATH_PARTS = 3
_SEPARATORS = re.compile(r"[/\\._-]+")
_READERS = frozenset(
    {"awk", "cat", "cd", "cut", "diff", "echo", "find", "grep", "head", "less", "ls", "nl"}
    | {"rg", "sed", "sort", "tail", "tree", "uniq", "wc"}
)
"""Programs that print what files hold. An error in their output is only a mention of one."""


def cues_of_calls(calls: Sequence[ToolCall]) -> list[Cue]:
    """Give the cues of a batch. Of a large one, the calls that failed and the latest are kept."""
    kept = sorted(calls[::-1], key=lambda call: not call.failed)[:_MAX_CALLS]
    return list(dict.fromkeys(cue for call in kept for cue in _cues_of(call) if cue.text.strip()))


def _cues_of(call: ToolCall) -> Iterator[Cue]:
    if call.kind == "command":
        yield Cue(call.subject[:_COMMAND_CHARS], 0, "command", call)
    elif call.kind == "task":
        yield Cue(call.subject[:_TASK_CHARS], 0, "task", call)
    elif call.kind != "other":
        end = "/".join(call.subject.split("/")[-_PATH_PARTS:])
        yield Cue(_SEPARATORS.sub(" ", end), 0, "path", call)
    if call.failed or (call.output and not _only_reads(call)):
        text = without_blocks(call.output)[:_OUTPUT_CHARS]
        yield Cue(text, 0, "error" if call.failed else "output", call)


def _only_reads(call: ToolCall) -> bool:
    return all(command[0] in _READERS for command in commands_in(call.subject))
