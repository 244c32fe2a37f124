"""What the hook does when the daemon does not simply answer: start it, log, tell the person."""

import _signal  # type: ignore[import-not-found]
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

Answer = tuple[bytes, bytes]

_MAX_LOG_BYTES = 256 * 1024


def rescue(outcome: Answer | Exception, ask: "Callable[[], Answer]", payload: bytes) -> bytes:
    """Give what the hook should print."""
    moment, socket = sys.argv[2:4]
    folder = os.path.dirname(socket)
    started = False
    if isinstance(outcome, OSError):
        if moment == "end":
            return b""
        started = _start_daemon()
        if moment == "stop":
            return b""
        outcome = _keep_asking(ask)
    _signal.setitimer(_signal.ITIMER_REAL, 0)

    if isinstance(outcome, Exception):
        if not payload and isinstance(outcome, RuntimeError):
            return b""  # it was stdin that never came
        if payload and not started:
            _start_daemon()  # it takes the place of one that hangs, and otherwise leaves again
        problem = str(outcome)
    elif outcome[0] == b"200":
        return outcome[1]
    else:
        problem = outcome[1].decode(errors="replace")
    _log(folder, f"{moment}: {problem}")
    if moment != "prompt":
        return b""
    # One slow answer is no news. The daemon removes this mark whenever it answers a prompt.
    if isinstance(outcome, Exception) and _first_to_make(f"{folder}/failing"):
        return b""
    return _tell_once(folder, problem, payload)


def _start_daemon() -> bool:
    """Detach it wholly: a harness waits for a child that holds its streams."""
    home = {"BRAIN_INJECT_HOME": "".join(sys.argv[4:])}
    streams = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)]
    command = [sys.executable, "-E", "-P", "-X", "utf8", "-m", "brain_inject.daemon"]
    return os.posix_spawn(command[0], command, os.environ | home, file_actions=streams) > 0


def _keep_asking(ask: "Callable[[], Answer]") -> Answer | Exception:
    try:
        while True:
            time.sleep(0.02)
            try:
                return ask()
            except OSError:
                continue
    except RuntimeError:  # the deadline
        return RuntimeError("the daemon did not start within the deadline")


def _log(folder: str, line: str) -> None:
    os.makedirs(folder, 0o700, exist_ok=True)
    if os.lstat(folder).st_uid != os.getuid():
        raise PermissionError(folder)
    with open(f"{folder}/hook.log", "a", encoding="utf-8") as log:
        if log.tell() > _MAX_LOG_BYTES:
            log.truncate(0)
        log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {line}\n")


def _tell_once(folder: str, problem: str, payload: bytes) -> bytes:
    import json
    import zlib

    session = zlib.crc32(ascii(json.loads(payload)["session_id"]).encode())
    if not _first_to_make(f"{folder}/told-{session:x}"):
        return b""
    sentence = problem if problem.endswith((".", "?")) else f"{problem}."
    message = f"brain-inject is not recalling: {sentence} Run `brain-inject doctor`."
    return json.dumps({"systemMessage": message}).encode()


def _first_to_make(file: str) -> bool:
    try:
        os.close(os.open(file, os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return False
    return True
