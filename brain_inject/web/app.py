"""The routes: the page's files, and `/api/NAME`. They are private to one release."""

import json
import socket
from collections.abc import Callable
from inspect import signature
from pathlib import Path
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from brain_inject.errors import BrainInjectError, UsageError
from brain_inject.protocol.client import Client, DaemonStoppedError
from brain_inject.protocol.http_server import config_for
from brain_inject.tending.changes import ChangedOnDiskError
from brain_inject.web import _fragments, _learning, _store, _tending, _triggers, _turns
from brain_inject.web._context import PageContext
from brain_inject.web.guard import LOOPBACK, Guard, Keys

MAX_REQUEST_BYTES = 16 * 1024 * 1024
_STATUSES: dict[type[Exception], int] = {ChangedOnDiskError: 409, DaemonStoppedError: 503}

_Operation = Callable[[PageContext, Any], object]


def listen(port: int) -> socket.socket:
    """Listen on a port of the loopback address; 0 takes any that is free."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise UsageError(f"cannot listen on port {port} ({error.strerror})") from None


def make_server(client: Client, port: int, keys: Keys) -> uvicorn.Server:
    """Build a server for one bank, to be run on the socket from `listen`."""
    app = Guard(_make_app(PageContext(client), keys), port, keys)
    return uvicorn.Server(config_for(app, grace_s=3))


def _make_app(page: PageContext, keys: Keys) -> ASGIApp:
    def enter(page: PageContext, _body: None) -> dict[str, str]:
        return {"token": keys.token, "name": page.agent.name, "id": page.agent.id}

    operations: dict[str, _Operation] = {"enter": enter}
    for view in (_turns, _fragments, _tending, _triggers, _store, _learning):
        operations |= view.OPERATIONS

    async def api(request: Request) -> Response:
        if not (operation := operations.get(request.path_params["name"])):
            return PlainTextResponse("there is no such operation; reload the page", 404)
        if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return PlainTextResponse(f"the request is over {MAX_REQUEST_BYTES >> 20} MB", 413)
        return await run_in_threadpool(_run_operation, page, operation, await request.body())

    files = StaticFiles(directory=Path(__file__).with_name("page"), html=True)
    return Starlette(routes=[Route("/api/{name}", api, methods=["POST"]), Mount("/", files)])


def _run_operation(page: PageContext, operation: _Operation, body: bytes) -> Response:
    *_, last = signature(operation).parameters.values()
    try:
        result = operation(page, msgspec.json.decode(body, type=last.annotation))
    except (BrainInjectError, OSError, ValueError, msgspec.DecodeError) as error:
        status = _STATUSES.get(type(error), 400)
        return PlainTextResponse(str(error).encode(errors="backslashreplace"), status)
    return Response(json.dumps(msgspec.to_builtins(result)), media_type="application/json")
