"""The client of the daemon, which starts it if need be. Importing this loads no heavy library."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import msgspec

from brain_inject.errors import DaemonError, NoBankError, UsageError
from brain_inject.protocol.operations import (
    DAEMON_STATUS,
    MAX_REQUEST_BYTES,
    Argument,
    Operation,
    Result,
)
from brain_inject.protocol.status import DaemonStatus
from brain_inject.system.files import is_read_only
from brain_inject.system.home import Home, build_time
from brain_inject.system.installations import announce
from brain_inject.system.processes import module_command

_START_TIMEOUT_S = 45
_RESTART_EVERY_S = 3
_MAX_ATTEMPTS = 5
_RESPONSE_TIMEOUT_S = 120
_PING_TIMEOUT_S = 2
_MODEL_POLL_S = 5
_ERRORS = {400: UsageError, 404: NoBankError, 413: UsageError}


class RestartLoopError(DaemonError):
    """Each new daemon exited without handling the request, so trying again is of no use."""


class SandboxError(DaemonError):
    """This process may neither reach the daemon nor start one, as in an agent's sandbox."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"the daemon is out of reach ({cause}), as it is in a sandbox")


class DaemonStoppedError(DaemonError):
    """No daemon is running, and the caller did not want one started."""


def attempts() -> Iterator[int]:
    """Count the attempts at one request, and raise `RestartLoopError` after the last.

    This is the one retry policy. A request is sent again only if the daemon is known to have exited
    without acting on it, as an outdated one does, and then each attempt starts a new daemon.
    """
    yield from range(_MAX_ATTEMPTS)
    raise RestartLoopError(
        f"each new daemon leaves at once: {sys.executable} starts an older brain-inject"
    )


class Client:
    """Calls the daemon's operations for one project folder."""

    def __init__(self, home: Home, project: Path) -> None:
        self.home = home
        self.project = project
        self._has_announced = False

    @property
    def headers(self) -> dict[str, str]:
        """The headers that tell the daemon which project asks, and how new the caller is."""
        return {"project": os.fsencode(self.project).hex(), "build": str(build_time())}

    def call(
        self, operation: Operation[Argument, Result], argument: Argument, *, start: bool = True
    ) -> Result:
        """Run one of the daemon's operations. Without `start`, a stopped daemon stays stopped."""
        body = json.dumps(msgspec.to_builtins(argument)).encode()
        if len(body) > MAX_REQUEST_BYTES:  # the daemon would hang up before it was all sent
            raise UsageError(f"the request is over {MAX_REQUEST_BYTES >> 20} MB")
        for _ in attempts():
            if start:
                self.start()
            try:
                status, answer = self._request("POST", operation.name, body, _RESPONSE_TIMEOUT_S)
            except (OSError, HTTPException) as error:
                if not start and isinstance(error, FileNotFoundError | ConnectionError):
                    raise DaemonStoppedError("the daemon has stopped") from None
                raise DaemonError(f"the daemon broke off ({error}); see {self.home.log}") from None
            if status != 503:
                break
            if not start:
                raise DaemonStoppedError("the daemon has stopped")
        if status != 200:
            raise _ERRORS.get(status, DaemonError)(answer.decode())
        try:
            result: Result = msgspec.convert(json.loads(answer), operation.result)
        except msgspec.ValidationError:
            raise DaemonError(
                "the daemon is another release's; run `brain-inject daemon stop`"
            ) from None
        return result

    def wait_for_model(self) -> DaemonStatus:
        """Wait until the daemon's embedding model has loaded or failed, and give the status."""
        while (status := self.call(DAEMON_STATUS, _MODEL_POLL_S)).model_state == "loading":
            pass
        return status

    def start_current(self) -> None:
        """Make sure that a daemon runs and is not outdated, before sending it a store request.

        A daemon loads its store on first use, and an upgrade may have removed that code.
        """
        self.call(DAEMON_STATUS, 0)

    def start(self) -> None:
        """Start the daemon unless one is running, and wait until it answers."""
        if not self._has_announced:
            announce(self.home)
            self._has_announced = True
        started_at = next_spawn = time.monotonic()
        while not self._is_responding():
            if time.monotonic() - started_at > _START_TIMEOUT_S:
                raise DaemonError(f"the daemon did not start; see {self.home.log}")
            if time.monotonic() >= next_spawn:
                if is_read_only(self.home.state):
                    raise SandboxError(f"{self.home.state} is read-only")
                with suppress(subprocess.TimeoutExpired):
                    self._spawn()
                next_spawn = time.monotonic() + _RESTART_EVERY_S
            time.sleep(0.02)

    def _is_responding(self) -> bool:
        try:
            return self._request("GET", "ping", body=b"", timeout=_PING_TIMEOUT_S)[0] == 200
        except PermissionError:
            raise SandboxError("its socket is forbidden") from None
        except (OSError, HTTPException):
            return False

    def _spawn(self) -> None:
        process = subprocess.run(
            module_command("brain_inject.daemon"),
            env=os.environ
            | {
                "BRAIN_INJECT_HOME": str(self.home.override or ""),
                "BRAIN_INJECT_MODELS": str(self.home.models),
                # With a heap for each thread, what glibc keeps of freed memory creeps up.
                "MALLOC_ARENA_MAX": "1",
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=_START_TIMEOUT_S,
            check=False,
        )
        if process.returncode or process.stdout:
            cause = process.stdout.decode(errors="replace").strip()
            hint = f"`{sys.executable} -m brain_inject.daemon` shows why"
            raise DaemonError(f"the daemon cannot start: {cause or hint}")

    def _request(self, method: str, name: str, body: bytes, timeout: float) -> tuple[int, bytes]:
        with socket.socket(socket.AF_UNIX) as daemon:
            if self.home.socket.stat().st_uid != os.getuid():
                raise DaemonError(f"{self.home.socket} belongs to another user")
            daemon.settimeout(timeout)
            daemon.connect(str(self.home.socket))
            connection = HTTPConnection("brain-inject")
            connection.sock = daemon
            connection.request(method, f"/internal/{name}", body, self.headers)
            with connection.getresponse() as response:
                return response.status, response.read()
