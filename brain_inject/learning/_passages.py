"""What the brain is fed: turns of conversations and sections of files, free of secrets."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from brain_inject._past import Recording, Turn
from brain_inject._secrets import redact
from brain_inject.errors import UsageError
from brain_inject.learning._lessons import Source
from brain_inject.learning._splitting import sections, untitled_if_a_list
from brain_inject.recall import without_blocks
from fragments_indexer import Collection, UnreadableFragmentError, digest_of, parse_fragment

_BATCH_PASSAGES, _BATCH_CHARS = 20, 48_000
_SECTION_CHARS = 20_000
_EARLIER_CHARS = 1000


@dataclass(frozen=True, slots=True)
class Passage:
    """One item for the brain."""

    source: Source
    said: dict[str, str]
    earlier: str = ""
    """The end of the reply before, without which "no, the other one" means nothing."""


def of_conversation(recording: Recording, turns: Sequence[Turn]) -> Iterator[Passage]:
    """Give each turn. One that was read while still under way is read again when it has grown."""
    earlier, date = "", _modified(recording.file)
    for turn in turns:
        date = turn.date or date
        place = f"claude-code session {recording.session}, turn {turn.number}"
        said = {"user": turn.prompt, "agent": turn.reply}
        yield _passage(turn.id, date, place, said, earlier)
        earlier = turn.reply[-_EARLIER_CHARS:]


def of_file(file: Path) -> Iterator[Passage]:
    """Give each section of a Markdown or text file."""
    try:
        note = untitled_if_a_list(parse_fragment(Collection("", file.parent).read(file.name)))
    except UnreadableFragmentError as error:
        raise UsageError(f"{file}: {error}") from None
    title, _, body = redact(without_blocks(f"{note.title}\n{note.body}")).partition("\n")
    for trail, text in sections(body.strip() or title):
        place = " > ".join([file.name, *trail])
        for start in range(0, len(text), _SECTION_CHARS):
            heading = " > ".join(filter(None, [title, *trail]))
            said = {"heading": heading, "document": text[start : start + _SECTION_CHARS]}
            yield _passage("", note.date or _modified(file), place, said)


def batches(passages: Sequence[Passage]) -> Iterator[list[Passage]]:
    """Group passages, in order, so that a batch fits one call."""
    batch: list[Passage] = []
    room = _BATCH_CHARS
    for passage in passages:
        size = sum(map(len, passage.said.values()))
        if batch and (size > room or len(batch) == _BATCH_PASSAGES):
            yield batch
            batch, room = [], _BATCH_CHARS
        batch.append(passage)
        room -= size
    if batch:
        yield batch


def as_data(batch: Sequence[Passage]) -> list[dict[str, str]]:
    """Write a batch for the observers. An earlier reply is added only where it is not at hand."""
    data, last_reply = [], ""
    for passage in batch:
        earlier = "" if last_reply.endswith(passage.earlier) else passage.earlier
        fields = {"date": passage.source.date, "agent_earlier": earlier, **passage.said}
        data.append({name: text for name, text in fields.items() if text})
        last_reply = passage.said.get("agent", "")
    return data


def _passage(
    name: str, date: dt.date, place: str, said: dict[str, str], earlier: str = ""
) -> Passage:
    key = digest_of(ascii((name, said)).encode())[:16]
    said = {who: _encodable(text) for who, text in said.items()}
    return Passage(Source(key, str(date), _encodable(place)), said, _encodable(earlier))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _modified(file: Path) -> dt.date:
    return dt.datetime.fromtimestamp(file.stat().st_mtime).astimezone().date()
