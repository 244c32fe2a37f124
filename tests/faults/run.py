"""Eight conversations over three banks, while things change and break.

The seed fixes the faults, their order and what each actor does. How the actors interleave is
up to the system. The last two fifths of the prompts meet no fault, because a daemon that is
killed now and then could hide a leak. They add no entry, so that what the daemon has to hold
stays the same, but overwrite the old ones so often that each index is remade again and again.
"""

import os
import random
import re
import signal
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tests.faults.banks import OWNERS, WatchedBank
from tests.faults.disk import READ_ONLY, Disk
from tests.learning.known_facts import PROMPT
from tests.rigs.notes import ABOUT, CERTIFICATE, UNRELATED
from tests.rigs.waiting import eventually

DEADLINE_S = 1.5
_CONVERSATIONS = 8
_PAUSE_S = 0.4
"""Without it the conversations alone would take every core, and hide the faults' delays."""
_PROMPTS_PER_FAULT = 300
_PROMPTS_ON_A_BAD_DISK = 24
_TALK = [*ABOUT.values(), UNRELATED, PROMPT, "Is our mascot a walrus?", "ok, go on"]


class Footprint(NamedTuple):
    """A quarter of the calm: its most memory, and its fewest files, as a request holds some."""

    prompt: int
    pid: int
    megabytes: float
    files: int


class FaultRun:
    def __init__(self, user, volume, prompts, seed):
        self._user, self._prompts, self._seed = user, prompts, seed
        self._disk, self._volume = Disk(user), volume
        self.banks = [WatchedBank(user, self._disk, volume.folder / name) for name in OWNERS]
        self.seconds, self.outcomes, self.wrongs = [], Counter(), []
        self.recoveries = defaultdict(list)
        self.footprints = []
        self._over = threading.Event()

    def play(self):
        chores = {
            WatchedBank.change_a_file: 8,
            WatchedBank.write_entries: 4,
            WatchedBank.remember: max(self._prompts // 40, 120),
            WatchedBank.learn: max(self._prompts // 9, 200),
        }
        with ThreadPoolExecutor(_CONVERSATIONS + len(chores)) as pool:
            self._actors = [pool.submit(self._converse, n) for n in range(_CONVERSATIONS)]
            self._actors += [pool.submit(self._repeat, *chore) for chore in chores.items()]
            try:
                self._storm()
                self._calm()
            finally:
                self._over.set()
        for actor in self._actors:
            actor.result()

    def _converse(self, number):
        chance, bank = random.Random(f"{self._seed} {number}"), self.banks[number % len(OWNERS)]
        while not self._over.is_set():
            chat = bank.chat()
            chat.environment["BRAIN_INJECT_DEADLINE"] = str(DEADLINE_S)
            for _ in range(chance.randint(2, 20)):
                if self._over.wait(chance.uniform(0, 2 * _PAUSE_S)):
                    break
                prompt, revisions = chance.choice(_TALK), dict(bank.revisions)
                began = time.monotonic()
                answer = chat.say(prompt)  # which fails on any exit but 0, and on stray output
                self.seconds.append(time.monotonic() - began)
                self.outcomes["recalled" if answer.block else "silent"] += 1
                self.wrongs += bank.wrongs_in(answer.block, revisions)

    def _repeat(self, chore, every):
        chance, turn = random.Random(f"{self._seed} {chore.__name__}"), 0
        while not self._over.is_set():
            due, turn = len(self.seconds) + every, turn + 1
            chore(self.banks[turn % len(self.banks)], chance)
            while len(self.seconds) < due and not self._over.wait(0.1):
                pass

    def _storm(self):
        chance = random.Random(self._seed)
        kinds = [self._kill, self._cut, self._kill_and_cut]
        kinds += [self._full_disk, self._read_only_disk, self._writes_refused]
        stormy = self._prompts * 3 // 5
        rounds = max(stormy // _PROMPTS_PER_FAULT // len(kinds), 1)
        faults = [fault for _ in range(rounds) for fault in chance.sample(kinds, len(kinds))]
        for number, fault in enumerate(faults):
            self._wait_for_prompt(stormy * (number + chance.random() / 2) / len(faults))
            fault(random.Random(chance.random()))
            self._recover(fault.__name__.strip("_").replace("_", " "))

    def _recover(self, fault):
        """Nobody runs a command. An edit to each bank must surface, and entries be found."""

        def hooks_recall():
            self._disk.bind_daemon()
            return all(bank.is_recalling() for bank in self.banks)

        began = time.monotonic()
        for bank in self.banks:
            bank.revise(CERTIFICATE)
        try:
            eventually(hooks_recall, 120)
            self.recoveries[fault].append(time.monotonic() - began)
            eventually(lambda: all(bank.finds_its_entries() for bank in self.banks), 120)
        except AssertionError as error:
            error.add_note(f"after: {fault}\n{self._user.home.log.read_text()[-5000:]}")
            raise

    def _calm(self):
        left = max(self._prompts - len(self.seconds), self._prompts * 2 // 5)
        for bank in self.banks:
            bank.overwriting = True
        for prompt in [len(self.seconds) + left * quarter // 4 for quarter in (1, 2, 3, 4)]:
            pid, looks = eventually(self._user.daemon_pid), []
            while not looks or len(self.seconds) < prompt:
                self._wait_for_prompt(len(self.seconds) + 1)
                looks.append(_megabytes_and_files(pid))
            megabytes, files = zip(*looks, strict=True)
            self.footprints.append(Footprint(prompt, pid, max(megabytes), min(files)))

    def _wait_for_prompt(self, number):
        while len(self.seconds) < number:
            for actor in self._actors:
                if actor.done():
                    actor.result()
            self._disk.bind_daemon()
            time.sleep(0.05)

    def _kill(self, _chance=None):
        if pid := self._user.daemon_pid():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _cut(self, chance):
        """Cut a catalog, and up to five other files of any index."""
        cache = self._user.home.cache
        files = sorted(Path(top, name) for top, _, names in os.walk(cache) for name in names)
        catalogs = [file for file in files if file.name in ("catalog.sqlite", "catalog.sqlite-wal")]
        for file in [chance.choice(catalogs), *chance.sample(files, chance.randint(0, 5))]:
            with suppress(FileNotFoundError):
                os.truncate(file, int(file.stat().st_size * chance.choice([0, chance.random()])))

    def _kill_and_cut(self, chance):
        self._kill(chance)
        self._cut(chance)

    def _full_disk(self, chance):
        self._bad_disk(self._volume.full(), chance)

    def _read_only_disk(self, chance):
        self._bad_disk(self._volume.read_only(self._kill), chance)

    def _writes_refused(self, chance):
        """This is how a disk that turns read-only looks to files that are open."""
        self._bad_disk(self._disk.limited(READ_ONLY), chance)

    def _bad_disk(self, fault, chance):
        with fault:
            until = len(self.seconds) + _PROMPTS_ON_A_BAD_DISK
            chance.choice(self.banks).remember()
            self._wait_for_prompt(until)
            if chance.random() < 0.5:  # so that a daemon must start on such a disk
                self._kill()
                self._wait_for_prompt(len(self.seconds) + _PROMPTS_ON_A_BAD_DISK)


def _megabytes_and_files(pid):
    """Leave out libraries' pages: the system takes them back at will, which could hide a leak."""
    sizes = re.findall(r"Rss(?:Anon|Shmem):\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return sum(map(int, sizes)) / 1024, sum(1 for _ in Path(f"/proc/{pid}/fd").iterdir())
