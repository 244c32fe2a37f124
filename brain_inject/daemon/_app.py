"""The routes. Those under /hooks and /internal are private to one release of this package."""

import asyncio
import json
import logging
import os
from collections.abc import Callable
from inspect import signature
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route

from brain_inject._messages import MAX_REQUEST_BYTES
from brain_inject.daemon._hooks import answer
from brain_inject.daemon._operations import operation_named
from brain_inject.daemon._service import Service
from brain_inject.daemon._turn import HookCall
from brain_inject.errors import NoBankError, UsageError
from brain_inject.harnesses import HARNESSES

_log = logging.getLogger(__name__)


def make_app(service: Service) -> Starlette:
    """Route requests to a service."""

    async def ping(_request: Request) -> Response:
        return Response(status_code=503 if service.leaving else 200)

    async def hook(request: Request) -> Response:
        pid = _header(request, "pid")
        return await _respond(
            service,
            request,
            lambda body: answer(
                service,
                HookCall(
                    HARNESSES[request.path_params["harness"]],
                    body,
                    Path(project) if (project := _header(request, "project")) else None,
                    int(pid) if pid.isdecimal() else None,
                    float(request.headers["deadline"]),
                    by_plugin="plugin" in request.query_params,
                ),
            ),
        )

    async def operation(request: Request) -> Response:
        def run(body: bytes) -> bytes:
            operate = operation_named(request.path_params["name"])
            *_, last = signature(operate).parameters.values()
            raw = last.annotation is bytes  # for a caller that cannot afford to import json
            argument = body if raw else msgspec.convert(json.loads(body), last.annotation)
            result = operate(service, Path(_header(request, "project")), argument)
            if isinstance(result, bytes):
                return result
            return json.dumps(msgspec.to_builtins(result)).encode()

        return await _respond(service, request, run)

    return Starlette(
        routes=[
            Route("/hooks/{harness}", hook, methods=["POST"]),
            Route("/internal/ping", ping),
            Route("/internal/{name}", operation, methods=["POST"]),
            Mount("/v1/store", service.store),
        ]
    )


async def _respond(service: Service, request: Request, work: Callable[[bytes], bytes]) -> Response:
    """Do a request's work on a thread. A 503 tells the caller to start a new daemon."""
    if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        return Response(f"the request is over {MAX_REQUEST_BYTES >> 20} MB", 413)
    body = await request.body()
    if service.leaving or service.is_outdated(int(request.headers.get("build", 0))):
        service.leave()
        return Response(status_code=503)
    try:
        with service.busy():
            return Response(await asyncio.get_running_loop().run_in_executor(None, work, body))
    except (UsageError, msgspec.ValidationError) as error:
        return _refusal(str(error), 404 if isinstance(error, NoBankError) else 400)
    except Exception as error:  # noqa: BLE001 - the outer edge of every request
        from brain_inject._secrets import redact  # the hook writes this message to its own log

        _log.exception("%s failed", request.url.path)
        return _refusal(
            f"{type(error).__name__}: {redact(str(error))} (see {service.home.log})", 500
        )


def _refusal(message: str, status: int) -> Response:
    return Response(message.encode(errors="backslashreplace"), status)


def _header(request: Request, name: str) -> str:
    """Read a value that travels as hexadecimal, because a path may hold any byte."""
    return os.fsdecode(bytes.fromhex(request.headers.get(name, "")))
