"""A conversation cut down to what recall needs, in the same form for every harness."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from brain_inject.protocol.chat import ToolEvent
from brain_inject.protocol.conversation import Exchange, InContext
from brain_inject.recall.block import without_blocks
from brain_inject.recall.session import RecentHistory

NOTIFICATION = "<task-notification>"
MAX_TEXT_CHARS = 20_000
_HARNESS_MARKUP = re.compile(
    r"<(system-reminder|ide_[a-z_]{1,30})>(?:(?!</?\1>).)*+</\1>"
    r"|</?pasted_content\b[^<>]*>",
    re.DOTALL,
)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")  # in pasted terminal output, it sticks to a word


@dataclass(frozen=True, slots=True)
class Record:
    """One message or event of a transcript."""

    id: str
    parent: str | None = None
    kind: Literal["prompt", "cause", "aside", "reply", "compaction", "other"] = "other"
    """A `cause` opens a turn that nobody typed, such as a background job's report.
    An `aside` is typed while the agent works, and belongs to the turn under way."""
    text: str = ""
    in_context: InContext = field(default_factory=dict)
    preserved: frozenset[str] = frozenset()
    """The earlier records that a compaction left in the context."""
    tools: tuple[ToolEvent, ...] = ()
    """Its tool calls and results. They are read only for `replay` and `learn`."""
    time: str = ""
    """When it was written, in ISO 8601. It is read only for `learn`."""


def clean_text(text: str, max_chars: int = MAX_TEXT_CHARS) -> str:
    """Remove harness markup, our blocks and colour codes, and the middle of a very long text."""
    if "<" in text:
        text = _HARNESS_MARKUP.sub("", without_blocks(text))
    return _COLOUR_CODE.sub("", without_middle(text, max_chars)).strip()


def without_middle(text: str, max_chars: int) -> str:
    """Keep only the start and the end of a text that is too long."""
    half = max_chars // 2
    return f"{text[:half]}\n\n{text[-half:]}" if len(text) > max_chars else text


@dataclass(slots=True)
class RecordedTurn:
    """A prompt, with all the replies up to the next one."""

    opening: Record | None
    """The record that began the turn. Replies that precede any prompt have none."""
    prompt: str
    replies: list[str] = field(default_factory=list)

    @property
    def reply(self) -> str:
        """All that the agent said."""
        return "\n\n".join(self.replies)


def group_turns(records: Iterable[Record]) -> list[RecordedTurn]:
    """Gather records into turns. The first holds whatever precedes a prompt, and may be empty."""
    turns = [RecordedTurn(opening=None, prompt="")]
    for record in records:
        if record.kind in ("prompt", "cause"):
            turns.append(RecordedTurn(record, record.text))
        elif record.kind == "reply" and record.text:
            turns[-1].replies.append(record.text)
        elif record.kind == "aside" and record.text:
            turns[-1].prompt = f"{turns[-1].prompt}\n\n{record.text}".lstrip()
    return turns


def exchanges_in(records: Iterable[Record]) -> list[Exchange]:
    """Give the turns that got a reply, and the last one even if it has none yet."""
    turns = group_turns(records)
    kept = (turn for turn in turns if turn.replies or (turn is turns[-1] and turn.prompt))
    return [Exchange(turn.prompt, turn.reply) for turn in kept]


def context_of(records: Iterable[Record]) -> InContext:
    """Give the keys of all that some records have put into the context."""
    return {key: tokens for record in records for key, tokens in record.in_context.items()}


def injected_by(records: Iterable[Record]) -> frozenset[str]:
    """Give the keys of what recall itself injected, which is whatever it spent tokens on."""
    return frozenset(key for key, tokens in context_of(records).items() if tokens)


def history_of(records: Sequence[Record]) -> RecentHistory:
    """Build the history for a harness whose compactions keep nothing earlier in the context."""
    compactions = [i for i, record in enumerate(records) if record.kind == "compaction"]
    return RecentHistory(
        exchanges=tuple(exchanges_in(records)),
        in_context=context_of(records[max(compactions, default=0) :]),
        compaction=records[compactions[-1]].id if compactions else None,
    )
