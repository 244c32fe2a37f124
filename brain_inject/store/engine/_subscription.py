"""Stream a team's change logs to one subscriber, as server-sent events.

The frames are written here because a heartbeat carries the place, and so must never overtake an
event. sse-starlette sends its own from another task. No field can hold a line break.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Sequence

import msgspec

from brain_inject.errors import UsageError
from brain_inject.store.engine._feed import EncodedChange
from brain_inject.store.engine._write_queue import WriteQueue
from brain_inject.store.engine.threads import in_thread
from brain_inject.store.errors import AgedOutError
from brain_inject.store.requests import Subscribe

HEARTBEAT_S = 15.0
_TIMER_SLACK_S = 0.1

# An event's id holds, for each log that is followed, its agent, its epoch and a place in it.
_EVENT_ID_PART = re.compile(r"([\w-]+)\.([0-9a-f]+)\.([0-9]{1,16})", re.ASCII)


class Subscription:
    """One subscriber's place in each change log that it follows.

    It holds no events, so a slow subscriber costs nothing and a new daemon can take over.
    """

    def __init__(self, queues: Sequence[WriteQueue], request: Subscribe) -> None:
        self._request = request
        self._places = dict.fromkeys(queues, 0)

    async def start(self) -> None:
        """Start at the request's `after`. A teammate who has joined since is followed from now."""
        resume = _parse_event_id(self._request.after) if self._request.after else {}
        for queue in self._places:
            database = queue.database
            if database.agent in resume:
                epoch, self._places[queue] = resume[database.agent]
                if epoch != database.epoch:
                    raise AgedOutError("that event has aged out: the store was replaced since")
                await in_thread(database.since, self._places[queue])
            else:
                self._places[queue] = await in_thread(database.head)
        if resume and not any(queue.database.agent in resume for queue in self._places):
            raise AgedOutError("that event has aged out: it is from none of these agents' logs")

    async def frames(self, allowed: Callable[[], bool]) -> AsyncIterator[bytes]:
        """Give the stream, until the store closes, the place ages out or access changes."""
        changed = asyncio.Event()
        for queue in self._places:
            queue.feed.listeners.add(changed.set)
        loop = asyncio.get_running_loop()
        timer = loop.call_later(HEARTBEAT_S, changed.set)
        try:
            yield self._heartbeat()
            while not any(queue.closed for queue in self._places):
                changed.clear()
                frames = await self._advance()
                if loop.time() >= timer.when() - _TIMER_SLACK_S:
                    timer.cancel()
                    timer = loop.call_later(HEARTBEAT_S, changed.set)
                    frames += self._heartbeat()
                if frames:
                    if not allowed():
                        return
                    yield frames
                if all(place >= queue.feed.head for queue, place in self._places.items()):
                    await changed.wait()
        except AgedOutError as error:
            yield b"event: aged-out\ndata: %b\n\n" % msgspec.json.encode({"error": str(error)})
        finally:
            timer.cancel()
            for queue in self._places:
                queue.feed.listeners.discard(changed.set)

    async def _advance(self) -> bytes:
        # All is read before any place moves, so an error never hides events that were passed.
        unread = [(queue, await queue.since(place)) for queue, place in self._places.items()]
        scope, prefix = self._request.scope, self._request.prefix
        frames = []
        for queue, lines in unread:
            for line in lines:
                self._places[queue] = line.place
                if scope in (None, line.scope) and line.key.startswith(prefix):
                    frames.append(self._frame(line))
        return b"".join(frames)

    def _frame(self, line: EncodedChange) -> bytes:
        kind, event_id = line.type.encode(), self._event_id()
        data = b'{"type":"%b","entry":%b,"id":"%b"}' % (kind, line.entry, event_id)
        return b"id: %b\nevent: %b\ndata: %b\n\n" % (event_id, kind, data)

    def _heartbeat(self) -> bytes:
        """Build a frame with only an id, which moves the client's place past what it skips."""
        return b"id: %b\n\n" % self._event_id()

    def _event_id(self) -> bytes:
        return "~".join(
            f"{queue.database.agent}.{queue.database.epoch}.{place}"
            for queue, place in self._places.items()
        ).encode()


def _parse_event_id(event_id: str) -> dict[str, tuple[str, int]]:
    found = [_EVENT_ID_PART.fullmatch(part) for part in event_id.split("~")]
    if not all(found):
        raise UsageError(f"{event_id!r:.80} is not the id of an event")
    return {match[1]: (match[2], int(match[3])) for match in found if match}
