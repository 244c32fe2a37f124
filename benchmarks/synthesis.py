"""How many model delays the synthesis brain waits for, with a scripted model of fixed delay.

    python -m benchmarks.synthesis

Each figure is the time taken over that of one bare call in the same run. The command fails if
one is over its limit.
"""

import asyncio
import json
import sys
import tempfile
import time
from collections.abc import Awaitable
from pathlib import Path
from statistics import median

from brain_inject.synthesis import Brain, Request, Response

DELAY = 0.5
ROUNDS = 3
LIMITS = {"creation of 3 neurons": 3, "a batch observed by 10 neurons": 2, "ask of 10 neurons": 4}

DESIGNS = [{"name": f"Subject {n}", "instructions": f"Track subject {n}."} for n in range(10)]
REPLIES = {
    "decompose": {"neurons": DESIGNS[:3]},
    "brief_observer": {"brief": "Note it."},
    "brief_understand": {"brief": "Keep it."},
    "observe": {"observations": [{"text": "A finding.", "importance": 0.9}]},
    "understand_text": {"edits": [{"relation": "new", "text": "A finding."}]},
    "select": {"neuron_ids": [f"subject-{n}" for n in range(10)]},
    "query": {"insight": "A finding.", "relevance": 1, "confidence": 1},
    "answer": "A finding.",
}


class SlowModel:
    """Takes `DELAY` over every reply."""

    async def call(self, request: Request) -> Response:
        """Wait, then give the reply for this step."""
        await asyncio.sleep(DELAY)
        return Response(json.dumps(REPLIES[request.purpose]))


async def timed(job: Awaitable[object]) -> float:
    """Seconds until the job ends."""
    start = time.perf_counter()
    await job
    return time.perf_counter() - start


async def one_round(folder: Path) -> list[tuple[float, int]]:
    """For each entry of `LIMITS`, the delays waited and the calls made."""
    model = SlowModel()
    usual = {"prompt": "Track it all.", "model": "slow", "llm": model}
    request = Request(model="slow", slot="", purpose="answer", system="", messages=())
    bare = await timed(model.call(request))
    creation = asyncio.ensure_future(Brain.create(store=folder / "three.db", **usual))
    rows = [(await timed(creation) / bare, creation.result().usage.calls)]
    async with await Brain.create(neurons=DESIGNS, store=folder / "ten.db", **usual) as brain:
        batch = asyncio.ensure_future(brain.inject([f"Item {n}" for n in range(20)]))
        rows.append((await timed(batch) / bare, batch.result().usage.calls))
        await brain.synthesize()
        await brain.settle()
        answer = asyncio.ensure_future(brain.ask("What is known?"))
        rows.append((await timed(answer) / bare, answer.result().usage.calls))
    return rows


def main() -> int:
    """Print the medians as a table."""
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(asyncio.run(one_round(Path(folder))))
    print("| Step | Calls | Delays | Limit |\n|---|---|---|---|")
    over = False
    for (step, limit), rows in zip(LIMITS.items(), zip(*rounds, strict=True), strict=True):
        delays = median(waited for waited, _ in rows)
        print(f"| {step} | {rows[0][1]} | {delays:.2f} | {limit} |")
        over |= delays > limit
    return int(over)


if __name__ == "__main__":
    sys.exit(main())
