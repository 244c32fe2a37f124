"""Eight conversations over three banks, while things change and break.

The seed fixes the faults, their order and what each actor does. How the actors interleave is
up to the system. The last two fifths of the prompts meet no fault, because a daemon that is
killed now and then could hide a leak.
"""

import math
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tests.faults.banks import OWNERS, WatchedBank
from tests.faults.disk import FULL, READ_ONLY, Disk
from tests.learning.pupil import PROMPT
from tests.rigs.notes import ABOUT, CERTIFICATE, UNRELATED
from tests.rigs.waiting import eventually

DEADLINE_S = 1.5
_HOOKS_WAIT_S = DEADLINE_S - 0.15
_CONVERSATIONS = 8
_PAUSE_S = 0.4
"""Without it the conversations alone would take every core, and hide the faults' delays."""
_PROMPTS_PER_FAULT = 300
_PROMPTS_ON_A_BAD_DISK = 24
_TALK = [*ABOUT.values(), UNRELATED, PROMPT, "Is our mascot a walrus?", "ok, go on"]


class FaultRun:
    def __init__(self, user, prompts, seed, minutes):
        self._began, self._most_s = time.monotonic(), minutes * 60
        self._user, self._prompts, self._seed = user, prompts, seed
        self._disk = Disk(user)
        self.banks = [WatchedBank(user, self._disk, name) for name in OWNERS]
        self.seconds, self.outcomes, self.wrongs = [], Counter(), []
        self.sleepers = []
        self.recoveries = defaultdict(list)
        self.footprints = []
        """The daemon's process id, megabytes and open files, twice in the calm."""
        self._over = threading.Event()

    def play(self):
        chores = {
            WatchedBank.change_a_file: 8,
            WatchedBank.write_an_entry: 4,
            WatchedBank.remember: max(self._prompts // 40, 120),
            WatchedBank.learn: max(self._prompts // 9, 200),
        }
        with ThreadPoolExecutor(_CONVERSATIONS + len(chores) + 1) as pool:
            self._actors = [pool.submit(self._converse, n) for n in range(_CONVERSATIONS)]
            self._actors += [pool.submit(self._repeat, *chore) for chore in chores.items()]
            self._actors.append(pool.submit(self._time_the_machine))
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

    def _time_the_machine(self):
        """Time a process that only sleeps as long as the hook waits, to tell whose delay it is."""
        sleeper = [sys.executable, "-I", "-S", "-c", f"import time; time.sleep({_HOOKS_WAIT_S})"]
        while not self._over.is_set():
            began = time.monotonic()
            subprocess.run(sleeper, check=True)
            self.sleepers.append(time.monotonic() - began)

    def _repeat(self, chore, every):
        chance, turn = random.Random(f"{self._seed} {chore.__name__}"), 0
        while not self._over.is_set():
            due, turn = len(self.seconds) + every, turn + 1
            chore(self.banks[turn % len(self.banks)], chance)
            while len(self.seconds) < due and not self._over.wait(0.1):
                pass

    def _storm(self):
        chance = random.Random(self._seed)
        kinds = [self._kill, self._cut, self._kill_and_cut, self._full_disk, self._read_only_disk]
        stormy = self._prompts * 3 // 5
        rounds = max(stormy // _PROMPTS_PER_FAULT // len(kinds), 1)
        faults = [fault for _ in range(rounds) for fault in chance.sample(kinds, len(kinds))]
        for number, fault in enumerate(faults):
            share = (number + chance.random() / 2) / len(faults)
            self._wait_for_prompt(stormy * share, self._most_s * share / 2)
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
        for share, prompt in [(s, len(self.seconds) + left * s) for s in (0.25, 1)]:
            self._wait_for_prompt(prompt, self._most_s * (2 + share) / 3)
            self.footprints.append(_footprint(eventually(self._user.daemon_pid)))

    def _wait_for_prompt(self, number, at_latest=math.inf):
        while len(self.seconds) < number and time.monotonic() - self._began < at_latest:
            for actor in self._actors:
                if actor.done():
                    actor.result()
            self._disk.bind_daemon()
            time.sleep(0.05)

    def _kill(self, _chance):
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
        self._bad_disk(FULL, chance)

    def _read_only_disk(self, chance):
        self._bad_disk(READ_ONLY, chance)

    def _bad_disk(self, most, chance):
        with self._disk.limited(most):
            until = len(self.seconds) + _PROMPTS_ON_A_BAD_DISK
            chance.choice(self.banks).remember()
            self._wait_for_prompt(until)
            if chance.random() < 0.5:  # so that a daemon must start on such a disk
                self._kill(chance)
                self._wait_for_prompt(len(self.seconds) + _PROMPTS_ON_A_BAD_DISK)

    def report(self):
        seconds = sorted(self.seconds)
        lines = [
            f"seed {self._seed}: {len(seconds):,} prompts, {dict(self.outcomes)}",
            (
                f"hook: median {seconds[len(seconds) // 2]:.2f} s, longest {seconds[-1]:.2f} s,"
                f" {sum(each > DEADLINE_S for each in seconds)} over {DEADLINE_S} s"
            ),
            f"hooks that waited their whole time: {sum(each > _HOOKS_WAIT_S for each in seconds)}",
            (
                f"a process that only sleeps that long: longest {max(self.sleepers):.2f} s,"
                f" {sum(each > DEADLINE_S for each in self.sleepers)} of {len(self.sleepers)} over"
            ),
            (
                f"acknowledged: {sum(len(bank.entries) for bank in self.banks):,} entries,"
                f" {sum(len(bank.remembered) for bank in self.banks)} fragments,"
                f" {sum(bank.learned for bank in self.banks)} runs of learn"
            ),
            *(
                f"{fault}: {len(times)} times, recall back within {max(times):.1f} s"
                for fault, times in self.recoveries.items()
            ),
            *("daemon {}: {:.0f} MB, {} open files".format(*each) for each in self.footprints),
        ]
        return "\n".join(lines)


def _footprint(pid):
    """Take the least of a few looks, since each request under way holds a file or two."""
    looks = []
    for _ in range(10):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        files = sum(1 for _ in Path(f"/proc/{pid}/fd").iterdir())
        looks.append((pages * os.sysconf("SC_PAGE_SIZE") / 2**20, files))
        time.sleep(0.05)
    return pid, *map(min, zip(*looks, strict=True))
