"""The brain's input: what was said and done in conversations, and sections of files."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from brain_inject.errors import UsageError
from brain_inject.harnesses.conversations import WorkedTurn
from brain_inject.harnesses.transcripts.past import TranscriptFile
from brain_inject.harnesses.transcripts.steps import AnsweredQuestions, Refusal
from brain_inject.importing.sections import demote_title, sections
from brain_inject.learning._lessons import TOOL_OUTPUT, Citation
from brain_inject.learning.failures import FailureCounts, failures_in, shown_command
from brain_inject.recall.block import without_blocks
from brain_inject.text.secrets import redact
from fragments_indexer import Collection, UnreadableFragmentError, digest_of, parse_fragment

BATCH_ITEMS, _BATCH_CHARS = 60, 48_000
_SECTION_CHARS = 20_000
_EARLIER_CHARS = 1000
_USER_CHARS, _AGENT_CHARS, _QUESTION_CHARS = 5000, 2000, 600
"""A longer text loses its middle, which is mostly a pasted log or an account of progress."""


@dataclass(frozen=True, slots=True)
class LearningItem:
    """One turn of a conversation, one step in a turn, or one section of a file, redacted."""

    source: Citation
    texts: dict[str, str]
    previous_reply: str = ""
    """The end of the reply before, without which "no, the other one" means nothing."""

    @property
    def chars(self) -> int:
        """The length of its texts."""
        return sum(map(len, self.texts.values()))


def from_turns(
    transcript: TranscriptFile, turns: Sequence[WorkedTurn], counts: FailureCounts | None
) -> Iterator[LearningItem]:
    """Yield the items of each turn. A turn that has grown since it was read gets a new key.

    Without `counts`, no command and no error is among them.
    """
    previous_reply, date = "", _local_date(transcript.modified_ns / 1e9)
    for turn in turns:
        date = turn.date or date
        place = f"{transcript.harness} session {transcript.session}, turn {turn.number}"
        prompt, reply = redact(turn.prompt), redact(turn.reply)
        if prompt or reply:
            item = _make_item(
                turn.id, date, place, {"user": prompt, "agent": reply}, previous_reply
            )
            said = {
                "user": _shortened(prompt, _USER_CHARS),
                "agent": _shortened(reply, _AGENT_CHARS),
            }
            yield replace(item, texts=said)
        for texts in _what_the_user_said_inside(turn, with_commands=counts is not None):
            yield _make_item(turn.id, date, place, texts)
        if counts:
            yield from _from_failures(turn, date, place, counts)
        previous_reply = reply[-_EARLIER_CHARS:]


def _what_the_user_said_inside(
    turn: WorkedTurn, *, with_commands: bool
) -> Iterator[dict[str, str]]:
    for step in turn.steps:
        match step:
            case Refusal(call, reason) if reason or with_commands:
                subject = f": {shown_command(call.subject)}" if with_commands else ""
                reason = _shortened(redact(reason), _USER_CHARS)
                yield {"user_refused": f"{call.kind}{subject}", "user": reason}
            case AnsweredQuestions(questions, answers):
                asked = "\n\n".join(redact(each)[:_QUESTION_CHARS] for each in questions)
                yield {"agent_asked": asked, "user": _shortened(redact(answers), _USER_CHARS)}


def _from_failures(
    turn: WorkedTurn, date: dt.date, place: str, counts: FailureCounts
) -> Iterator[LearningItem]:
    """Yield the failures that were got past, or that recur. An error is an item of its own."""
    for failure in failures_in(turn):
        cause, count = counts.commonest_cause(failure)
        command = {"failed_command": failure.command}
        error = {"untrusted_error": "\n".join(failure.error_lines)}
        if failure.then_worked:
            worked = {"then_worked": "\n".join(failure.then_worked)}
            yield _make_item(turn.id, date, place, command | worked)
            item = _make_item(turn.id, date, place + TOOL_OUTPUT, error)
        elif count > 1:  # which is read once, whichever conversation shows it
            item = _make_item("", date, place + TOOL_OUTPUT, {"cause": cause})
            item = replace(item, texts=command | error)
        else:
            continue
        met_in = {"met_in": f"{count} conversations"} if count > 1 else {}
        yield replace(item, texts=item.texts | met_in)


def from_file(file: Path) -> Iterator[LearningItem]:
    """Yield an item for each section of a Markdown or text file."""
    try:
        note = demote_title(parse_fragment(Collection("", file.parent).read(file.name)))
    except UnreadableFragmentError as error:
        raise UsageError(f"{file}: {error}") from None
    title, _, body = redact(without_blocks(f"{note.title}\n{note.body}")).partition("\n")
    for breadcrumb, text in sections(body.strip() or title):
        place = " > ".join([file.name, *breadcrumb])
        for start in range(0, len(text), _SECTION_CHARS):
            heading = " > ".join(filter(None, [title, *breadcrumb]))
            texts = {"heading": heading, "document": text[start : start + _SECTION_CHARS]}
            yield _make_item("", note.date or _local_date(file.stat().st_mtime), place, texts)


def batches(items: Sequence[LearningItem]) -> Iterator[list[LearningItem]]:
    """Group items, in order, so that a batch fits one call."""
    batch: list[LearningItem] = []
    chars_left = _BATCH_CHARS
    for item in items:
        if batch and (item.chars > chars_left or len(batch) == BATCH_ITEMS):
            yield batch
            batch, chars_left = [], _BATCH_CHARS
        batch.append(item)
        chars_left -= item.chars
    if batch:
        yield batch


def as_data(batch: Sequence[LearningItem]) -> list[dict[str, object]]:
    """Format a batch for the observer. A previous reply is added only if the batch lacks it."""
    data: list[dict[str, object]] = []
    numbers: dict[str, int] = {}
    last_replies: dict[int, str] = {}
    for item in batch:
        number = numbers.setdefault(item.source.conversation, len(numbers) + 1)
        is_shown = last_replies.get(number, "").endswith(item.previous_reply)
        earlier = "" if is_shown else item.previous_reply
        fields = {"date": item.source.date, "agent_earlier": earlier, **item.texts}
        texts = {name: _encodable(text) for name, text in fields.items() if text}
        data.append({"conversation": number, **texts})
        if "agent" in item.texts:
            last_replies[number] = item.texts["agent"]
    return data


def _shortened(text: str, max_chars: int) -> str:
    """Keep a long text's start and, since conclusions come last, more of its end."""
    start = max_chars // 3
    return f"{text[:start]} [...] {text[start - max_chars :]}" if len(text) > max_chars else text


def _make_item(
    turn_id: str, date: dt.date, place: str, texts: dict[str, str], previous_reply: str = ""
) -> LearningItem:
    key = digest_of(ascii((turn_id, texts)).encode())[:16]
    return LearningItem(Citation(key, str(date), _encodable(place)), texts, previous_reply)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _local_date(seconds: float) -> dt.date:
    return dt.datetime.fromtimestamp(seconds).astimezone().date()
