"""A bank under fire, which keeps a record of all that it was told had been saved."""

import re
from contextlib import suppress
from itertools import count

from brain_inject.errors import BrainInjectError
from brain_inject.store import Store
from tests.learning.known_facts import PNPM, PORT, YARN
from tests.rigs.claude_home import recorded_chat
from tests.rigs.notes import ABOUT, CERTIFICATE, INVOICES, NOTES
from tests.rigs.user import Project

OWNERS = {"alder": PNPM, "birch": PORT, "cedar": YARN}
"""Each bank's name, which is in all that it holds, and the one fact that it is taught."""
_OVERWRITES = 24


class WatchedBank(Project):
    """All banks hold the same notes but for the owner's name, so any leak would match."""

    def __init__(self, user, disk, root):
        name = root.name
        notes = {path: f"{text}Kept by {name}.\n" for path, text in NOTES.items()}
        super().__init__(user, user.project(notes, root).root)
        self.name, self._disk, self._notes = name, disk, notes
        self.revisions = dict.fromkeys(notes, 0)
        self.entries, self.remembered, self.learned = {}, [], 0
        self.writes, self.overwriting = 0, False
        self._numbers = count(1)
        with user.acting():
            self.store = Store(self.root)
        self.store.write("semantic", "mascot", f"The mascot of {name} is a walrus.")

    def hook_command(self, event):
        """Leave off the ending, which would hide any exit status and any traceback."""
        bare, ending = super().hook_command(event).split(" 2>")
        assert ending == "/dev/null || true"
        return self._disk.bound(bare)

    def wrongs_in(self, block, revisions):
        """Name what is another bank's, or older than the revisions saved before the prompt."""
        for name, fact in OWNERS.items():
            if name != self.name and (name in block or fact.text in block):
                yield f"{self.name} was shown a memory of {name}"
        for path, revision in re.findall(r'path="([^"]*)"[^<]*Revision (\d+)', block):
            if int(revision) < revisions[path]:
                yield f"{self.name} was shown the old text of {path}"

    def revise(self, path):
        """Save by rename, as editors do."""
        number = next(self._numbers)
        (draft := self.fragments / f".{number}.swp").write_text(
            f"{self._notes[path]}Revision {number}.\n"
        )
        draft.replace(self.fragments / path)
        self.revisions[path] = number

    def change_a_file(self, chance):
        one, other = (self.fragments / f"scratch-{n}.md" for n in chance.sample(range(12), 2))
        with suppress(OSError):  # a bad disk refuses the editor too
            if chance.random() < 0.3:
                self.revise(INVOICES)
            elif not one.exists():
                one.write_text(f"# Shelf {next(self._numbers)}\n\nDusted by {self.name}.\n")
            elif chance.random() < 0.5:
                one.replace(other)
            else:
                one.unlink()

    def write_entries(self, chance):
        old = chance.choices([*self.entries], k=_OVERWRITES) if self.overwriting else []
        for key in old or [f"van-{next(self._numbers)}"]:
            value = f"{self.name} received {chance.randrange(1000)} crates of lemons."
            with suppress(BrainInjectError):  # then it was not acknowledged
                self.entries[key] = self.store.write("episodic", key, value).value
                self.writes += 1

    def remember(self, _chance=None):
        text = f"Locker {next(self._numbers)} of {self.name} holds the spare oars."
        if self._run("remember", text):
            self.remembered.append(text)

    def learn(self, _chance=None):
        recorded_chat(self).transcript.exchange(OWNERS[self.name].said, "Understood.")
        self.learned += self._run("learn")

    def is_recalling(self):
        """Say whether a new conversation is shown the latest text of a note."""
        block = self.chat().submit(ABOUT[CERTIFICATE]).block
        return f"Revision {self.revisions[CERTIFICATE]}." in block

    def finds_its_entries(self):
        with suppress(BrainInjectError):
            return "mascot" in [entry.key for entry in self.store.query("walrus mascot").entries]

    def losses(self):
        """Name what was acknowledged, and is not there or cannot be found."""
        self.index()
        stored = {entry.key: entry.value for entry in self.store.list("episodic")}
        yield from (key for key, value in self.entries.items() if stored.get(key) != value)
        hits = self.json("search", "spare oars locker", "-n", "1000")
        found = {hit["text"] for hit in hits}
        yield from (text for text in self.remembered if text not in found)
        lessons = [file.read_text() for file in self.paths.private_fragments.glob("learned/*.md")]
        if [OWNERS[self.name].text in lesson for lesson in lessons] != [True]:
            yield f"the one lesson of {self.name}: {lessons}"

    def _run(self, *arguments):
        result = self._disk.run(self, *arguments)
        assert result.returncode in (0, 1), result
        assert "Traceback" not in result.stderr, result.stderr
        return result.returncode == 0
