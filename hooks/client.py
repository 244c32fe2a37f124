"""The hook: hand the harness's payload to the daemon, and print what comes back.

    python -I -S client.py HARNESS MOMENT SOCKET [HOME | XDG_NAME=value ...]

This runs at every prompt and tool call. Python compiles it each time, and `socket`, `os` or `json`
alone would double its run time, so it is short and uses built-in modules only.
Whatever is needed only when things go wrong is in `rescue.py`.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys
import time

MAX_PAYLOAD = 32 << 20
# The part of the deadline not spent waiting. A second alarm ends `rescue` within it, and
# the rest is for a busy machine to start and end this process.
SPARE_S = 0.4


def ask(head: bytes, payload: bytes) -> tuple[bytes, bytes]:
    """Give the status and body of the daemon's answer. Raise OSError if there is none."""
    if posix.stat(sys.argv[3]).st_uid != posix.getuid():
        raise PermissionError("the socket is another user's")
    daemon = _socket.socket(_socket.AF_UNIX)
    try:
        daemon.connect(sys.argv[3])
        daemon.sendall(head)
        daemon.sendall(payload)
        answer = b"".join(iter(lambda: daemon.recv(65536), b""))
    finally:
        daemon.close()
    head, _, body = answer.partition(b"\r\n\r\n")
    if head[9:12] == b"503" or b"content-length: %d\r" % len(body) not in head + b"\r":
        raise ConnectionError("the daemon is leaving")
    return head[9:12], body


def ring(*_: object) -> None:
    """Handle the alarm: interrupt any wait."""
    raise RuntimeError("no answer within the deadline")


def main() -> None:
    """Ask the daemon, and call `rescue` unless it succeeds."""
    env, payload, request = posix.environ, b"", b""
    try:
        setting = env.get(b"BRAIN_INJECT_DEADLINE") or b"1.5"
        valid = setting.replace(b".", b"", 1).isdigit()
        seconds = min(max(float(setting if valid else 1.5), 0.02), 3600)
        spare = min(seconds / 3, SPARE_S)
        _signal.signal(_signal.SIGALRM, ring)
        _signal.setitimer(_signal.ITIMER_REAL, seconds - spare, spare * 0.4)
        deadline = time.time() + seconds - spare
        payload = sys.stdin.buffer.read(MAX_PAYLOAD)
        if env.get(b"BRAIN_INJECT_OFF", b"") not in (b"", b"0") or not payload:
            return
        if not valid:
            raise ValueError("BRAIN_INJECT_DEADLINE must be a number of seconds")
        # In another harness, these variables would describe an outer Claude Code.
        claude = env if sys.argv[1].startswith("claude-code") else {}
        request = (
            f"POST /hooks/{sys.argv[1]} HTTP/1.0\r\ncontent-length: {len(payload)}\r\n"
            f"build: 1{posix.stat(__file__).st_ctime_ns}\r\ndeadline: {deadline}\r\n"
            f"project: {claude.get(b'CLAUDE_PROJECT_DIR', b'').hex()}\r\n"
            f"pid: {claude.get(b'CLAUDE_PID', b'').hex()}\r\n\r\n"
        ).encode()
        outcome: tuple[bytes, bytes] | Exception = ask(request, payload)
    except Exception as error:  # noqa: BLE001 - the outer edge; `rescue` logs it
        outcome = error
    if isinstance(outcome, tuple) and outcome[0] == b"200":
        output = outcome[1]
    else:
        sys.path.insert(0, __file__.rpartition("/")[0])
        from rescue import rescue

        output = rescue(outcome, lambda: ask(request, payload), payload)
    _signal.setitimer(_signal.ITIMER_REAL, 0)
    posix.write(1, output)


if __name__ == "__main__":
    try:
        main()
    finally:
        posix._exit(0)  # also skips the interpreter's slow clean-up
