"""The store over HTTP. On the daemon's socket a project names the agent; on TCP, a token does."""

import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Mount, Route, Router

from brain_inject.daemon.store.host import StoreHost
from brain_inject.daemon.store.port import PortServer
from brain_inject.errors import BrainInjectError, UsageError
from brain_inject.store.engine.agent_store import HANDLERS, AgentStore
from brain_inject.store.engine.threads import in_search_thread
from brain_inject.store.errors import HTTP_STATUSES, ClosingError, TokenError
from brain_inject.store.limits import MAX_REQUEST_BYTES
from brain_inject.store.operations import QUERY
from brain_inject.store.requests import Subscribe
from brain_inject.text.secrets import redact

_MODEL_TIMEOUT_S = 15

_Caller = Callable[[], AgentStore]
"""Gives the store as a request's sender may use it at this moment."""

_log = logging.getLogger(__name__)


class _TooLargeError(UsageError):
    pass


_NO_TEAM = (
    "this agent is in no team, so it hears only of its own entries;"
    " `brain-inject store team add` lets it follow another's"
)


def local_app(host: StoreHost) -> Router:
    """Give the routes for the daemon's own socket, which only this user can open."""

    def identify(request: Request) -> _Caller:
        project = os.fsdecode(bytes.fromhex(request.headers.get("project", "")))
        return partial(host.in_project, project, int(request.headers.get("build", 0)))

    async def serve(request: Request) -> Response:
        address = msgspec.json.decode(await request.body(), type=tuple[str, int])
        port = PortServer(Router([Mount("/v1/store", _public_app(host))]), address, host.closing)
        return StreamingResponse(_keep_alive(host, port.lease()))

    private = Route("/serve", _with_error_responses(host, serve), methods=["POST"])
    return Router([private, *_routes(host, identify)])


def _public_app(host: StoreHost) -> Router:
    def identify(request: Request) -> _Caller:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise TokenError("the request has no token; send `Authorization: Bearer TOKEN`")
        return partial(host.with_token, token.strip())

    return Router(_routes(host, identify))


def _routes(host: StoreHost, identify: Callable[[Request], _Caller]) -> list[Route]:
    async def operate(request: Request) -> Response:
        store, name = identify(request)(), request.path_params["name"]
        if name not in HANDLERS:
            raise UsageError(f"there is no operation {name!r:.60}; use {', '.join(HANDLERS)}")
        operation, method = HANDLERS[name]
        argument = msgspec.json.decode(await _body(request), type=operation.argument)
        if operation is QUERY and host.core.model.state != "ready":
            await in_search_thread(host.core.model.wait, _MODEL_TIMEOUT_S)
        answer = msgspec.json.encode(await method(store, argument))
        host.core.model.start_loading()
        return Response(answer, media_type="application/json")

    async def subscribe(request: Request) -> Response:
        caller, fields = identify(request), dict(request.query_params)
        store = caller()
        if last_id := request.headers.get("last-event-id"):
            fields["after"] = last_id
        subscription = await store.subscribe(msgspec.convert(fields, Subscribe))

        def allowed() -> bool:
            """Say whether the caller's token and team are unchanged. If not, it must reconnect."""
            try:
                return caller().teammates == store.teammates
            except BrainInjectError:
                return False

        is_alone = len(store.teammates.names) == 1 and "owner" not in fields
        notice = {"x-notice": _NO_TEAM} if is_alone else {}
        return StreamingResponse(
            _keep_alive(host, subscription.frames(allowed)),
            headers={"cache-control": "no-store", "x-accel-buffering": "no", **notice},
            media_type="text/event-stream",
        )

    return [
        Route("/subscribe", _with_error_responses(host, subscribe)),
        Route("/{name}", _with_error_responses(host, operate), methods=["POST"]),
    ]


def _with_error_responses(
    host: StoreHost, handle: Callable[[Request], Awaitable[Response]]
) -> Callable[[Request], Awaitable[Response]]:
    async def answer(request: Request) -> Response:
        try:
            with host.core.busy():
                return await handle(request)
        except ClosingError as error:
            return _error_response(str(error), 503)
        except _TooLargeError as error:
            return _error_response(str(error), 413)
        except (msgspec.DecodeError, UnicodeError, RecursionError, ClientDisconnect) as error:
            return _error_response(f"the request cannot be read: {error}", 400)
        except Exception as error:  # noqa: BLE001 - the outer edge of every request
            for kind, status in HTTP_STATUSES.items():
                if isinstance(error, kind):
                    return _error_response(str(error), status)
            _log.exception("%s failed", request.url.path)
            return _error_response(f"{type(error).__name__}: {redact(str(error))}", 500)

    return answer


async def _keep_alive(host: StoreHost, stream: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Keep the daemon running for as long as somebody reads a stream."""
    with host.core.busy():
        async for chunk in stream:
            yield chunk


async def _body(request: Request) -> bytes:
    chunks, size = [], 0
    async for chunk in request.stream():
        chunks.append(chunk)
        size += len(chunk)
        if max(size, int(request.headers.get("content-length", 0))) > MAX_REQUEST_BYTES:
            limit = MAX_REQUEST_BYTES >> 20
            raise _TooLargeError(f"the request is over {limit} MB; the limit for a value is 1 MB")
    return b"".join(chunks)


def _error_response(message: str, status: int) -> Response:
    content = msgspec.json.encode({"error": message.encode(errors="backslashreplace").decode()})
    headers = {"www-authenticate": "Bearer"} if status == HTTP_STATUSES[TokenError] else None
    return Response(content, status, headers, "application/json")
