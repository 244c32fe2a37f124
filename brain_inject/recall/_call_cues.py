"""Cut a batch of tool calls into cues: what the agent did, and what it was answered."""

import re
from collections.abc import Iterator, Sequence

from brain_inject.protocol.conversation import AgentCall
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


def cues_of_calls(calls: Sequence[AgentCall]) -> list[Cue]:
    """Give the cues of a batch. Of a large one, the calls that failed and the latest are kept."""
    kept = sorted(calls, key=lambda call: call.failed)[-_MAX_CALLS:]
    return list(dict.fromkeys(cue for call in kept for cue in _cues_of(call) if cue.text.strip()))


def _cues_of(call: AgentCall) -> Iterator[Cue]:
    if call.kind == "command":
        yield Cue(call.subject[:_COMMAND_CHARS], 0, "command", call, whole=call.subject)
    elif call.kind == "task":
        yield Cue(call.subject[:_TASK_CHARS], 0, "task", call, whole=call.subject)
    elif call.kind != "other":
        end = "/".join(call.subject.split("/")[-_PATH_PARTS:])
        yield Cue(_SEPARATORS.sub(" ", end), 0, "path", call, whole=call.subject)
    if call.failed or (call.output and not _only_reads(call)):
        output = without_blocks(call.output)
        yield Cue(output[:_OUTPUT_CHARS], 0, "error" if call.failed else "output", call, output)


def _only_reads(call: AgentCall) -> bool:
    return all(command[0] in _READERS for command in commands_in(call.subject))
