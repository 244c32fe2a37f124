"""Handle a failed call of the hook: start the daemon, log the problem, and tell the user."""

import _signal  # type: ignore[import-not-found]
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

Answer = tuple[bytes, bytes]

_MAX_LOG_BYTES = 256 * 1024
_MID_TURN = ("command", "tools", "delegate", "subagent")


def rescue(outcome: Answer | Exception, ask: "Callable[[], Answer]", payload: bytes) -> bytes:
    """Recover from a failed request if possible, and give what the hook should print."""
    moment, socket = sys.argv[2:4]
    folder = os.path.dirname(socket)
    daemon = None
    if isinstance(outcome, OSError):
        if moment == "end":
            return b""
        daemon = _NewDaemon()
        # A turn has many tool calls, so they do not wait for a daemon that has failed before.
        if moment == "stop" or (moment in _MID_TURN and os.path.exists(f"{folder}/failing")):
            return b""
        outcome = _keep_asking(ask, daemon)

    if isinstance(outcome, Exception):
        if not payload and isinstance(outcome, RuntimeError):
            return b""  # the deadline passed while reading stdin
        if payload and not daemon:
            _NewDaemon()  # it replaces a daemon that hangs, and otherwise exits
        problem = str(outcome)
    elif outcome[0] == b"200":
        return outcome[1]
    else:
        problem = outcome[1].decode(errors="replace")
    _log(folder, f"{moment}: {problem}")
    if moment not in ("prompt", *_MID_TURN):
        return b""
    # One failure is not reported. The daemon removes this flag file whenever it recalls.
    is_first = isinstance(outcome, Exception) and _first_to_make(f"{folder}/failing")
    return b"" if is_first or moment != "prompt" else _tell_once(folder, problem, payload)


class _NewDaemon:
    """Starts a daemon without our streams, since a harness waits for any child that holds them."""

    def __init__(self) -> None:
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)  # if ignored, no exit status is kept
        self._output, its_end = os.pipe()
        os.set_blocking(self._output, False)
        streams = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 2)]
        command = [sys.executable, "-E", "-P", "-X", "utf8", "-m", "brain_inject.daemon"]
        variables = dict(word.split("=", 1) for word in sys.argv[4:] if word.startswith("XDG_"))
        variables["BRAIN_INJECT_HOME"] = "" if variables else "".join(sys.argv[4:])
        variables["MALLOC_ARENA_MAX"] = "1"  # as in protocol/client.py
        self._starter: int | None = os.posix_spawn(
            command[0],
            [*command, f"--socket={sys.argv[3]}"],
            os.environ | variables,
            file_actions=[(os.POSIX_SPAWN_DUP2, its_end, 1), *streams],
        )

    def failure(self) -> str:
        """Say why it cannot start, if that is known by now."""
        if self._starter:
            ended, status = os.waitpid(self._starter, os.WNOHANG)
            if ended:
                self._starter = None
            if status:
                return f"`{sys.executable} -m brain_inject.daemon` shows why"
        try:
            return os.read(self._output, 4096).decode(errors="replace").strip()
        except BlockingIOError:
            return ""


def _keep_asking(ask: "Callable[[], Answer]", daemon: _NewDaemon) -> Answer | Exception:
    try:
        while not (failure := daemon.failure()):
            time.sleep(0.02)
            try:
                return ask()
            except OSError:
                continue
    except RuntimeError:  # the deadline
        return RuntimeError("the daemon did not start within the deadline")
    return OSError(f"the daemon cannot start: {failure}")


def _log(folder: str, line: str) -> None:
    os.makedirs(folder, 0o700, exist_ok=True)
    if os.lstat(folder).st_uid != os.getuid():
        raise PermissionError(folder)
    try:
        with open(f"{folder}/hook.log", "a", encoding="utf-8") as log:
            if log.tell() > _MAX_LOG_BYTES:
                log.truncate(0)
            log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {line}\n")
    except OSError:
        return  # a full disk still has room for a flag file, so the user can be told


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
