"""Cut a batch of tool calls into cues: what the agent did, and what it was answered."""

import re
from collections.abc import Iterator, Sequence

from brain_inject.protocol.conversation import AgentCall
from brain_inject.recall._cues import Cue
from brain_inject.recall.block import without_blocks
from brain_inject.text.shell import only_reads

_MAX_CALLS = 16
_COMMAND_CHARS, _TASK_CHARS, _OUTPUT_CHARS = 160, 500, 400
_SCANNED_START, _SCANNED_END = 1000, 6000
_TROUBLE = re.compile(
    r"rror|ERR|[Ff]ail|FAIL|[Ff]atal|FATAL|xception|panic|denied|refused|[Cc]annot|ould not"
    r"|ot found|\bE[A-Z]{4}"
)
_PASSED = re.compile(r"[✓✔√]|(?:--- )?PASS|ok |.* PASSED")
_PATH_PARTS = 3
_SEPARATORS = re.compile(r"[/\\._-]+")


def cues_of_calls(calls: Sequence[AgentCall]) -> list[Cue]:
    """Give the cues of a batch. Of a large one, the calls that failed and the latest are kept."""
    kept = sorted(calls, key=lambda call: call.failed)[-_MAX_CALLS:]
    return [cue for call in dict.fromkeys(kept) for cue in _cues_of(call) if cue.text.strip()]


def gist_of(output: str) -> str:
    """Cut output short: to the last lines that tell of trouble, or else to its end."""
    if len(output) <= _OUTPUT_CHARS:
        return output
    ends = f"{output[:_SCANNED_START]}\n{output[_SCANNED_START:][-_SCANNED_END:]}"
    lines = dict.fromkeys(line.strip()[: _OUTPUT_CHARS // 2] for line in ends.splitlines())
    trouble = [each for each in lines if _TROUBLE.search(each) and not _PASSED.match(each)]
    return ("\n".join(trouble) or output)[-_OUTPUT_CHARS:]


def _cues_of(call: AgentCall) -> Iterator[Cue]:
    if call.kind == "command":
        yield Cue(call.subject[:_COMMAND_CHARS], 0, "command", whole=call.subject)
    elif call.kind == "task":
        yield Cue(call.subject[:_TASK_CHARS], 0, "task", whole=call.subject)
    elif call.kind != "other":
        end = "/".join(call.subject.split("/")[-_PATH_PARTS:])
        yield Cue(_SEPARATORS.sub(" ", end), 0, "path", whole=call.subject)
    if call.failed or (call.output and not only_reads(call.subject)):
        output = without_blocks(call.output)
        yield Cue(gist_of(output), 0, "error" if call.failed else "output", whole=output)
