"""One agent writes a call's transcript, and another reacts. Neither sends the other a message.

    python examples/call_sentiment.py

It runs in a temporary home, and leaves nothing behind but the embedding model.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from brain_inject.store import AsyncEvents, AsyncStore

CHUNKS = [
    {"lang": "he", "text": "שלום, אני מתקשר…"},
    {"lang": "en", "text": "I am calling about my claim for the flooded kitchen."},
    {"lang": "en", "text": "Three weeks without an answer is unacceptable."},
    {"lang": "en", "text": "Thanks for looking into it."},
]
MOODS = {"unacceptable": "angry", "thanks": "pleased"}  # a real agent would ask a model
MONTH_S = 30 * 24 * 3600


async def transcribe(store: AsyncStore) -> None:
    """Write each chunk as it is spoken."""
    for number, chunk in enumerate(CHUNKS, 1):
        key = f"call_8291:transcript:chunk_{number}"
        print(f"transcriber wrote {key}: {chunk['text']}")
        await store.write("episodic", key, chunk, tags=["call", "inbound"], ttl=MONTH_S)
        await asyncio.sleep(0.2)


async def score(store: AsyncStore, events: AsyncEvents) -> None:
    """Judge each chunk, and leave a task for the team when the caller is angry."""
    for _ in CHUNKS:
        chunk = (await anext(events)).entry
        text = chunk.value["text"]
        mood = next((mood for word, mood in MOODS.items() if word in text.lower()), "neutral")
        print(f"  sentiment scored {chunk.key}: {mood}")
        if mood == "angry":
            task = {"title": "Call back about the claim", "because": text, "status": "pending"}
            await store.write("tasks", "call_8291:call-back", task)


async def call(folder: Path) -> None:
    """Run both agents, and then ask what the team knows."""
    async with (
        AsyncStore(folder / "transcriber") as transcriber,
        AsyncStore(folder / "sentiment") as sentiment,
        sentiment.subscribe("episodic", prefix="call_8291:") as events,
    ):
        await asyncio.gather(transcribe(transcriber), score(sentiment, events))
        answer = await transcriber.query("what happened with the claim", budget=600)
        print(f"\nThe transcriber asks what happened with the claim:\n{answer.context}")


def brain_inject(*words: str, cwd: Path) -> None:
    """Run the command line."""
    command = [sys.executable, "-m", "brain_inject", *words]
    quiet = subprocess.DEVNULL
    subprocess.run(command, cwd=cwd, stdin=quiet, stdout=quiet, check=True)


def main() -> None:
    """Make two agents and put them in a team."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["BRAIN_INJECT_HOME"] = str(folder / "home")
        try:
            for agent in ("transcriber", "sentiment"):
                (folder / agent).mkdir()
                brain_inject("init", cwd=folder / agent)
            brain_inject("store", "team", "add", "calls", "transcriber", "sentiment", cwd=folder)
            asyncio.run(call(folder))
        finally:
            brain_inject("daemon", "stop", cwd=folder)


if __name__ == "__main__":
    main()
