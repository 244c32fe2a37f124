"""Measure the store on SQLite, each figure beside bare SQLite or a bare HTTP round trip.

    python -m benchmarks.store [--entries 100000] [--distinct 5000] [--keep FOLDER]

Filling and embedding take minutes. With --keep, a later run finds them done.
"""

import argparse
import asyncio
import datetime as dt
import json
import os
import random
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

from brain_inject.bank.registry import Registry
from brain_inject.cli.index import bring_up_to_date
from brain_inject.protocol import operations
from brain_inject.protocol.client import Client
from brain_inject.protocol.status import StoreStatus
from brain_inject.store import AsyncStore, Entry, Scope
from brain_inject.system.daemon_lock import stop_daemon
from brain_inject.system.home import Home
from fragments_indexer import _background

WRITERS, WRITES, SUBSCRIBERS, ROUNDS, NOTES = 32, 5000, 100, 200, 100
SHARES: dict[Scope, int] = {"episodic": 50, "semantic": 35, "graph": 10, "tasks": 4, "working": 1}
WORDS = " ".join(_background.passages()).split()

chance = random.Random(1)


def phrase(words: int) -> str:
    """Give a run of words from the model-written background passages."""
    start = chance.randrange(len(WORDS) - words)
    return " ".join(WORDS[start : start + words])


def made_up(number: int, distinct: int) -> Iterator[Entry]:
    """Give entries of about 14 words, written over the past year.

    Past `distinct` they repeat, and keys differ only in colons. That spares the model, but not a
    search: each copy has a point of its own in the index.
    """
    now = dt.datetime.now(dt.UTC)
    scopes = chance.choices(list(SHARES), list(SHARES.values()), k=min(number, distinct))
    values = [value_for(scope) for scope in scopes]
    for at in range(number):
        copy, original = divmod(at, distinct)
        written = now - dt.timedelta(days=365 * chance.random())
        yield Entry(
            scope=scopes[original], key=f"item:{original}{':' * copy}", value=values[original],
            tags=(f"tag{chance.randrange(20)}",), agent="-", author="-", version=at + 1,
            session=None, created_at=written, updated_at=written, expires_at=None,
        )  # fmt: skip


def value_for(scope: Scope) -> object:
    """Make up a value of the shape that a scope takes."""
    text = f"{phrase(7)} {phrase(7)}"
    if scope == "graph":
        source, target = (f"Customer {chance.randrange(500)}" for _ in "ab")
        return {"from": source, "type": "refers", "to": target}
    if scope == "tasks":
        return {"title": text, "status": chance.choice(["pending", "done"])}
    return text


class Wire:
    """A kept-alive connection with next to no cost of its own, so that the daemon is measured."""

    def __init__(self, daemon: Client) -> None:
        self._daemon = daemon

    async def open(self) -> "Wire":
        """Connect."""
        self.reader, self.writer = await asyncio.open_unix_connection(self._daemon.home.socket)
        return self

    def send(self, line: str, body: object = None, headers: str = "") -> None:
        """Write a request."""
        content = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{line} HTTP/1.1\r\nhost: x\r\nproject: {os.fsencode(self._daemon.project).hex()}\r\n"
            f"{headers}content-length: {len(content)}\r\n\r\n"
        )
        self.writer.write(head.encode() + content)

    async def ask(self, line: str, body: object = None, headers: str = "") -> bytes:
        """Give the body of the answer, which must be a success."""
        self.send(line, body, headers)
        head = await self.reader.readuntil(b"\r\n\r\n")
        answer = await self.reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        if head[9:12] != b"200":
            raise RuntimeError(f"{line}: {head[9:12].decode()} {answer.decode()}")
        return answer

    async def ping(self) -> None:
        """Make a round trip through the same server, with no work at its end."""
        await self.ask("GET /internal/ping")

    async def write(self, key: str) -> None:
        """Write an episode that is gone again in an hour."""
        entry = {"scope": "episodic", "key": key, "value": phrase(14), "ttl": 3600}
        await self.ask("POST /v1/store/write", entry)


async def per_second(clients: list[Callable[[str], Awaitable[object]]]) -> float:
    """Share out `WRITES` keys among clients that each wait for an answer before going on."""
    keys = (f"load:{at}" for at in range(WRITES))

    async def work(client: Callable[[str], Awaitable[object]]) -> None:
        for key in keys:
            await client(key)

    began = time.perf_counter()
    await asyncio.gather(*map(work, clients))
    return WRITES / (time.perf_counter() - began)


async def timings(action: Callable[[], Awaitable[object]]) -> list[float]:
    """Time an action `ROUNDS` times, after a few that do not count."""
    taken = []
    for _ in range(10 + ROUNDS):
        began = time.perf_counter()
        await action()
        taken.append(time.perf_counter() - began)
    return taken[10:]


def bare_commits_per_second(folder: Path) -> float:
    """Commit one row at a time, as durably as the store does."""
    with closing(sqlite3.connect(folder / "bare.sqlite", isolation_level=None)) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "CREATE TABLE IF NOT EXISTS bare (key TEXT PRIMARY KEY, value TEXT)"
        )
        began = time.perf_counter()
        for at in range(WRITES):
            db.execute("REPLACE INTO bare VALUES (?, ?)", (f"load:{at}", phrase(14)))
        return WRITES / (time.perf_counter() - began)


async def deliveries(daemon: Client) -> list[float]:
    """Time each write from before it is sent until each subscriber has it, about 10 a second."""
    wires = [await Wire(daemon).open() for _ in range(SUBSCRIBERS + 1)]
    writer, *subscribers = wires
    for wire in subscribers:
        wire.send("GET /v1/store/subscribe?scope=episodic&prefix=live:")
        await wire.reader.readuntil(b"id: ")

    async def arrival(wire: Wire, key: str) -> float:
        await wire.reader.readuntil(f'"key":"{key}"'.encode())
        return time.perf_counter()

    taken: list[float] = []
    for at in range(ROUNDS):
        arrivals = asyncio.gather(*(arrival(wire, f"live:{at}") for wire in subscribers))
        await asyncio.sleep(chance.expovariate(10))
        began = time.perf_counter()
        await writer.write(f"live:{at}")
        taken += [arrived - began for arrived in await arrivals]
    for wire in wires:
        wire.writer.close()
    return taken


async def prompts(daemon: Client) -> list[float]:
    """Time the daemon's answer to a first prompt, less the start of the hook's own process."""
    wire, sessions = await Wire(daemon).open(), count()

    def prompt() -> Awaitable[bytes]:
        payload = {"hook_event_name": "UserPromptSubmit", "prompt": phrase(14)}
        payload["session_id"] = f"{time.time()}-{next(sessions)}"
        return wire.ask("POST /hooks/claude-code", payload, f"deadline: {time.time() + 1.35}\r\n")

    with closing(wire.writer):
        return await timings(prompt)


async def filled(home: Home, folder: Path, entries: int, distinct: int) -> Client:
    """Give an agent that has some fragments and so many entries, all embedded."""
    agent = Registry(home).register(folder)
    for at, text in enumerate(_background.passages()[:NOTES]):
        (agent.fragments / f"{at}.md").write_text(text)
    bring_up_to_date(daemon := Client(home, Path(agent.root)))
    if sum(status(daemon).entries.values()) < entries:
        async with AsyncStore(folder) as store:
            await store.restore(made_up(entries, distinct))
    settle(daemon)
    return daemon


def status(daemon: Client) -> StoreStatus:
    """Ask how the store is."""
    return daemon.call(operations.STORE_STATUS, None)


def settle(daemon: Client) -> None:
    """Wait until nothing is left to index or embed."""
    while not (now := status(daemon)).up_to_date or now.unembedded:
        time.sleep(2)


def report(what: str, seconds: list[float], bare: list[float]) -> None:
    """Print the median and the 95th percentile, and the first as a multiple of a bare one."""
    median, p95 = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
    times = median / statistics.median(bare)
    print(f"{what:<46}{median * 1e3:8.2f} ms  p95 {p95 * 1e3:7.2f} ms  {times:7.1f} x", flush=True)


async def measure(folder: Path, entries: int, distinct: int) -> None:
    """Fill, and then time each thing while nothing else is under way."""
    home = Home.find()
    agents = {n: await filled(home, folder / f"agent-{n}", n, distinct) for n in (0, 100, entries)}
    daemon = agents[entries]
    print(f"{sum(status(daemon).entries.values()):,} entries, {os.cpu_count()} cores")
    wire = await Wire(daemon).open()
    report("bare HTTP round trip", bare := await timings(wire.ping), bare)
    async with AsyncStore(daemon.project) as store:
        report("query", await timings(lambda: store.query(phrase(8))), bare)
        tagged = await timings(lambda: store.query(phrase(8), tags=["tag7"]))
        report("query with a tag", tagged, bare)
        turns = {number: await prompts(agent) for number, agent in agents.items()}
        for number, taken in turns.items():
            report(f"prompt, {number:,} entries (x no store)", taken, turns[0])
        wire = await Wire(daemon).open()
        report("one write, alone", await timings(lambda: wire.write("alone")), bare)
        settle(daemon)
        report(f"write to each of {SUBSCRIBERS} subscribers", await deliveries(daemon), bare)

        settle(daemon)
        commits = bare_commits_per_second(folder)
        wires = [await Wire(daemon).open() for _ in range(WRITERS)]
        rates = {
            "bare SQLite, one commit a write": commits,
            "bare HTTP round trips": await per_second([lambda _, w=w: w.ping() for w in wires]),
        }
        began = time.perf_counter()
        rates[f"writes, {WRITERS} connections"] = await per_second([w.write for w in wires])
        await store.query("this waits until all of that is indexed")
        rates["the same, until a query has seen them all"] = WRITES / (time.perf_counter() - began)
        write = partial(store.write, "episodic", ttl=3600)
        clients = [lambda key: write(key, phrase(14))] * WRITERS
        rates[f"writes, {WRITERS} tasks on one AsyncStore"] = await per_second(clients)
    for what, rate in rates.items():
        print(f"{what:<46}{rate:8,.0f} /s  {rate / commits:5.2f} x")


def main() -> None:
    """Run in a home of its own, and stop the daemon afterwards."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--distinct", type=int, default=5000)
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        os.environ["BRAIN_INJECT_HOME"] = str(folder / "home")
        try:
            asyncio.run(measure(folder, options.entries, options.distinct))
        finally:
            stop_daemon(Home.find())


if __name__ == "__main__":
    main()
