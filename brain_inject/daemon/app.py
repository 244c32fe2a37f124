"""The daemon's routes. Those under /hooks and /internal are private to one release."""

import asyncio
import logging
import os
from collections.abc import Callable
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route

from brain_inject.daemon.hook.events import answer_hook
from brain_inject.daemon.hook.turn import HookCall
from brain_inject.daemon.service import Service
from brain_inject.errors import NoBankError, UsageError
from brain_inject.harnesses.table import HARNESSES
from brain_inject.protocol.operations import MAX_REQUEST_BYTES
from brain_inject.text.secrets import redact

_log = logging.getLogger(__name__)


def make_app(service: Service) -> Starlette:
    """Make the ASGI app that routes requests to a service."""

    async def ping(_request: Request) -> Response:
        return Response(status_code=503 if service.shutting_down else 200)

    async def hook(request: Request) -> Response:
        return await _respond(
            service, request, lambda body: answer_hook(service, _hook_call(request, body))
        )

    async def operation(request: Request) -> Response:
        def run(body: bytes) -> bytes:
            from brain_inject.daemon.operations.dispatch import HANDLERS  # no hook needs them

            handle = HANDLERS[request.path_params["name"]]
            return handle(service, Path(_hex_header(request, "project")), body)

        return await _respond(service, request, run)

    return Starlette(
        routes=[
            Route("/hooks/{harness}", hook, methods=["POST"]),
            Route("/internal/ping", ping),
            Route("/internal/{name}", operation, methods=["POST"]),
            Mount("/v1/store", service.store),
        ]
    )


def _hook_call(request: Request, payload: bytes) -> HookCall:
    project, pid = _hex_header(request, "project"), _hex_header(request, "pid")
    return HookCall(
        harness=HARNESSES[request.path_params["harness"]],
        payload=payload,
        project=Path(project) if project else None,
        harness_pid=int(pid) if pid.isdecimal() else None,
        deadline=float(request.headers["deadline"]),
        by_plugin="plugin" in request.query_params,
    )


async def _respond(service: Service, request: Request, work: Callable[[bytes], bytes]) -> Response:
    """Do a request's work on a thread. A 503 tells the caller to start a new daemon."""
    if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        return Response(f"the request is over {MAX_REQUEST_BYTES >> 20} MB", 413)
    body = await request.body()
    if not service.accepts(int(request.headers.get("build", 0))):
        return Response(status_code=503)
    try:
        with service.busy():
            return Response(await asyncio.get_running_loop().run_in_executor(None, work, body))
    except (UsageError, msgspec.ValidationError) as error:
        return _error_response(str(error), 404 if isinstance(error, NoBankError) else 400)
    except Exception as error:  # noqa: BLE001 - the outer edge of every request
        _log.exception("%s failed", request.url.path)
        cause = redact(str(error))  # the hook writes this message to its own log
        return _error_response(f"{type(error).__name__}: {cause} (see {service.home.log})", 500)


def _error_response(message: str, status: int) -> Response:
    return Response(message.encode(errors="backslashreplace"), status)


def _hex_header(request: Request, name: str) -> str:
    """Decode a header that travels as hexadecimal, because a path may hold any byte."""
    return os.fsdecode(bytes.fromhex(request.headers.get(name, "")))
