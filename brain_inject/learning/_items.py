"""The brain's input: turns of conversations and sections of files, free of secrets."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from brain_inject.errors import UsageError
from brain_inject.harnesses.transcripts.past import PastTurn, TranscriptFile
from brain_inject.importing.sections import demote_title, sections
from brain_inject.learning._lessons import Citation
from brain_inject.recall.block import without_blocks
from brain_inject.text.secrets import redact
from fragments_indexer import Collection, UnreadableFragmentError, digest_of, parse_fragment

_BATCH_ITEMS, _BATCH_CHARS = 20, 48_000
_SECTION_CHARS = 20_000
_EARLIER_CHARS = 1000


@dataclass(frozen=True, slots=True)
class LearningItem:
    """One turn of a conversation, or one section of a file."""

    source: Citation
    texts: dict[str, str]
    previous_reply: str = ""
    """The end of the reply before, without which "no, the other one" means nothing."""


def from_turns(transcript: TranscriptFile, turns: Sequence[PastTurn]) -> Iterator[LearningItem]:
    """Yield an item for each turn. A turn that has grown since it was read gets a new key."""
    previous_reply, date = "", _modified_date(transcript.file)
    for turn in turns:
        date = turn.date or date
        place = f"claude-code session {transcript.session}, turn {turn.number}"
        texts = {"user": turn.prompt, "agent": turn.reply}
        yield _make_item(turn.id, date, place, texts, previous_reply)
        previous_reply = turn.reply[-_EARLIER_CHARS:]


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
            yield _make_item("", note.date or _modified_date(file), place, texts)


def batches(items: Sequence[LearningItem]) -> Iterator[list[LearningItem]]:
    """Group items, in order, so that a batch fits one call."""
    batch: list[LearningItem] = []
    chars_left = _BATCH_CHARS
    for item in items:
        size = sum(map(len, item.texts.values()))
        if batch and (size > chars_left or len(batch) == _BATCH_ITEMS):
            yield batch
            batch, chars_left = [], _BATCH_CHARS
        batch.append(item)
        chars_left -= size
    if batch:
        yield batch


def as_data(batch: Sequence[LearningItem]) -> list[dict[str, str]]:
    """Format a batch for the observers. A previous reply is added only if the batch lacks it."""
    data, last_reply = [], ""
    for item in batch:
        previous_reply = "" if last_reply.endswith(item.previous_reply) else item.previous_reply
        fields = {"date": item.source.date, "agent_earlier": previous_reply, **item.texts}
        data.append({name: text for name, text in fields.items() if text})
        last_reply = item.texts.get("agent", "")
    return data


def _make_item(
    turn_id: str, date: dt.date, place: str, texts: dict[str, str], previous_reply: str = ""
) -> LearningItem:
    key = digest_of(ascii((turn_id, texts)).encode())[:16]
    texts = {field: _encodable(text) for field, text in texts.items()}
    source = Citation(key, str(date), _encodable(place))
    return LearningItem(source, texts, _encodable(previous_reply))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _modified_date(file: Path) -> dt.date:
    return dt.datetime.fromtimestamp(file.stat().st_mtime).astimezone().date()
