"""The HTTP client of the store's routes, on this user's daemon or on `brain-inject serve`."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, suppress
from functools import cache
from pathlib import Path
from typing import get_args

import httpx2 as httpx
import msgspec

from brain_inject.bank.registry import Registry
from brain_inject.errors import DaemonError, UsageError
from brain_inject.protocol.client import Client, RestartLoopError, attempts
from brain_inject.protocol.operations import Argument, Operation, Result
from brain_inject.store.entries import Event, EventType
from brain_inject.store.errors import HTTP_STATUSES, AgedOutError, StoreError, TokenError
from brain_inject.store.limits import MAX_REQUEST_BYTES
from brain_inject.store.requests import Subscribe
from brain_inject.system.home import Home

_ERRORS = {status: kind for kind, status in HTTP_STATUSES.items()} | {413: UsageError}
_TIMEOUT = httpx.Timeout(120, connect=10)
_STREAM_TIMEOUT = httpx.Timeout(45, connect=10)  # three heartbeats
_LIMITS = httpx.Limits(max_connections=None, keepalive_expiry=2)  # the server's is 5 s
_FIRST_RETRY_S, _MAX_RETRY_S = 0.1, 5.0

log = logging.getLogger("brain_inject.store")


class Connection:
    """Sends requests, and raises an error response as the exception that it stands for."""

    def __init__(self, project: Path | str | None, url: str | None, token: str | None) -> None:
        self._daemon: Client | None = None
        self._started = False
        transport = None
        if url is None and token is None:
            home = Home.find()
            root = Path(Registry(home).find(Path(project or Path.cwd())).root)
            self._daemon = Client(home, root)
            headers = self._daemon.headers
            transport = httpx.AsyncHTTPTransport(uds=str(home.socket), verify=False, limits=_LIMITS)
        elif project or not (url or "").startswith(("http://", "https://")):
            raise UsageError("give either a project folder, or an http(s) URL and a token")
        elif not (token and token.isascii() and token.isprintable()):
            raise TokenError("a URL needs a token; `brain-inject store token` makes one")
        else:
            headers = {"authorization": f"Bearer {token}"}
        self._server = url or "the daemon"
        base = (url or "http://brain-inject").rstrip("/")
        self._route = cache(lambda name: httpx.URL(f"{base}/v1/store/{name}"))  # parsing is slow
        try:
            self._route("subscribe")
        except httpx.InvalidURL as error:
            raise UsageError(f"the store's URL cannot be read: {error}") from None
        self._http = httpx.AsyncClient(
            headers=headers,
            transport=transport,
            timeout=_TIMEOUT,
            limits=_LIMITS,
            trust_env=False,
        )

    async def close(self) -> None:
        """Close the connection."""
        await self._http.aclose()

    async def call(self, operation: Operation[Argument, Result], request: Argument) -> Result:
        """Run one operation. One that may have been carried out is never sent again."""
        route, content = self._route(operation.name), msgspec.json.encode(request)
        response = await self._send(self._http.build_request("POST", route, content=content))
        answer: Result = msgspec.json.decode(response.content, type=operation.result)
        return answer

    async def follow(self, request: Subscribe) -> AsyncGenerator[Event | str]:
        """Give events, and between them the places reached. After a break, go on from there."""
        fields = {name: value for name, value in msgspec.structs.asdict(request).items() if value}
        headers = {"accept": "text/event-stream"}
        pause = first_pause = _FIRST_RETRY_S
        while True:
            http_request = self._http.build_request(
                "GET",
                self._route("subscribe"),
                params=fields,
                headers=headers,
                timeout=_STREAM_TIMEOUT,
            )
            try:
                async with aclosing(await self._send(http_request, stream=True)) as response:
                    if "last-event-id" not in headers and "x-notice" in response.headers:
                        log.warning("%s", response.headers["x-notice"])
                    async for frame in _frames(response):
                        if frame.retry is not None:
                            first_pause = max(frame.retry / 1000, _FIRST_RETRY_S)
                        pause = first_pause
                        if item := _item_in(frame):
                            headers["last-event-id"] = item if isinstance(item, str) else item.id
                            yield item
            except (httpx.SSEError, msgspec.DecodeError) as error:
                raise DaemonError(f"{self._server} does not send our events: {error}") from None
            except RestartLoopError:
                raise
            except (httpx.TransportError, DaemonError, StoreError) as error:
                if "last-event-id" not in headers:
                    raise DaemonError(f"cannot subscribe: {error}") from error
            await asyncio.sleep(pause)
            pause = min(2 * pause, _MAX_RETRY_S)

    async def _send(self, request: httpx.Request, *, stream: bool = False) -> httpx.Response:
        for _ in attempts():
            if self._daemon and not self._started:
                await asyncio.to_thread(self._daemon.start_current)
                self._started = True
            try:
                response = await self._http.send(request, stream=stream)
                if response.is_success:
                    break
                await response.aread()
                if response.status_code != 503 or not self._daemon:
                    raise _error_in(response)
            except httpx.TransportError as error:
                if not (self._daemon and isinstance(error, httpx.ConnectError)):
                    raise DaemonError(f"no answer from {self._server}: {error!r}") from None
            self._started = False  # it has left, or is leaving, without doing what was asked
        return response


def serve_on_port(home: Home, host: str, port: int) -> Iterator[int]:
    """Have the daemon, and each one after it, serve on TCP. Give the port each time it opens."""
    transport = httpx.HTTPTransport(uds=str(home.socket), verify=False)
    with httpx.Client(transport=transport, timeout=None, trust_env=False) as http:
        remaining = attempts()
        while True:
            next(remaining)
            Client(home, Path()).start_current()
            lease = http.stream("POST", "http://brain-inject/v1/store/serve", json=[host, port])
            with suppress(httpx.TransportError), lease as response:
                if not response.is_success:
                    response.read()
                    raise _error_in(response)
                for line in response.iter_lines():
                    remaining = attempts()
                    yield (port := int(line))
            time.sleep(_FIRST_RETRY_S)


def _frames(response: httpx.Response) -> httpx.EventSource:
    if response.status_code != 200:  # 204 is the standard's way to say "do not reconnect"
        raise httpx.SSEError(f"it answered {response.status_code}")
    response.encoding = "utf-8-sig"  # the standard's, whatever charset is named
    return httpx.EventSource(response, MAX_REQUEST_BYTES)


def _item_in(frame: httpx.ServerSentEvent) -> Event | str:
    """Give a frame's event. One without data, or of a kind unknown here, gives only its place."""
    if frame.event == "aged-out":
        raise AgedOutError(msgspec.json.decode(frame.data, type=dict[str, str])["error"])
    if frame.data and frame.event in get_args(EventType):
        return msgspec.json.decode(frame.data, type=Event)
    return frame.id


def _error_in(response: httpx.Response) -> Exception:
    try:
        message = msgspec.json.decode(response.content, type=dict[str, str])["error"]
    except (msgspec.DecodeError, KeyError):
        return DaemonError(f"{response.url} answered {response.status_code}")
    return _ERRORS.get(response.status_code, DaemonError)(message)
