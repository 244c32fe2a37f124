"""What a run of learning has to read: the items of its conversations and files that are new."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from brain_inject.errors import UsageError
from brain_inject.harnesses.conversations import read_conversation, transcript_in
from brain_inject.harnesses.transcripts.past import TranscriptFile
from brain_inject.learning import _items
from brain_inject.learning._items import LearningItem
from brain_inject.learning._progress import LearningProgress
from brain_inject.learning.failures import FailureCounts, failures_in

_TOKENS_PER_BATCH = 7000
"""The prompts, the answers, and working the observations in."""
_CHARS_PER_TOKEN = 3.5


@dataclass(frozen=True, slots=True)
class Material:
    """What a run is given."""

    transcripts: Sequence[TranscriptFile] = ()
    documents: Sequence[LearningItem] = ()
    with_commands: bool = True
    """Whether commands and errors may be sent."""
    in_background: bool = False
    """Whether the daemon has started the run. It then leaves alone what the person has undone."""

    @classmethod
    def of_files(cls, files: Sequence[Path]) -> "Material":
        """Take transcripts of any harness, and Markdown or text files."""
        for file in files:
            if not file.is_file():
                raise UsageError(
                    f"{file} is not a file; give transcripts, or Markdown or text files"
                )
        texts = (file.resolve() for file in files if file.suffix != ".jsonl")
        return cls(
            transcripts=[transcript_in(file) for file in files if file.suffix == ".jsonl"],
            documents=[item for file in texts for item in _items.from_file(file)],
        )


class Backlog:
    """The unread items, oldest first so that the last word on a subject stands."""

    def __init__(self, material: Material, progress: LearningProgress) -> None:
        self._material, self._read_keys = material, progress.read_keys()
        self.counts = FailureCounts(progress.faults())
        self._conversations = self._read_changed(progress.stamps())
        skipped = self._read_keys | (progress.undone_keys() if material.in_background else set())
        found = [
            *(each for items in self._conversations.values() for each in items),
            *material.documents,
        ]
        new: dict[str, LearningItem] = {}
        for item in sorted(found, key=lambda each: each.source.date):
            if item.source.key not in skipped:
                new.setdefault(item.source.key, item)
        self.items = list(new.values())

    @property
    def conversations(self) -> int:
        """How many conversations and files the items come from."""
        return len({each.source.conversation for each in self.items})

    @property
    def tokens(self) -> int:
        """Roughly how many tokens it takes to learn from all the items."""
        chars, batches = sum(each.chars for each in self.items), list(_items.batches(self.items))
        return int(chars / _CHARS_PER_TOKEN) + len(batches) * _TOKENS_PER_BATCH

    def finished(self, read_now: Set[str]) -> dict[str, str]:
        """Give the stamps of the transcripts that have been read to their end."""
        read = self._read_keys.union(read_now)
        return {
            transcript.session: self._stamp_of(transcript)
            for transcript, items in self._conversations.items()
            if all(each.source.key in read for each in items)
        }

    def _read_changed(self, stamps: dict[str, str]) -> dict[TranscriptFile, list[LearningItem]]:
        """Read the transcripts that have changed. All failures are counted before any is shown."""
        changed = {}
        for each in self._material.transcripts:
            if stamps.get(each.session) != self._stamp_of(each):
                turns = [turn.without_plain_output() for turn in read_conversation(each)]
                for turn in turns if self._material.with_commands else ():
                    self.counts.add(turns[0].id, failures_in(turn))  # which a fork shares
                changed[each] = turns
        counts = self.counts if self._material.with_commands else None
        return {
            each: list(_items.from_turns(each, turns, counts)) for each, turns in changed.items()
        }

    def _stamp_of(self, transcript: TranscriptFile) -> str:
        """Give a stamp that also changes when more of a transcript may be read."""
        return f"{transcript.stamp}:{'commands' if self._material.with_commands else 'words'}"
