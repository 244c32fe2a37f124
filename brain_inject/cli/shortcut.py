"""Let a running daemon read `search`'s command line, and print what it sends back.

Importing the parser takes several times as long as the search, and so would `pathlib`, `socket`
and `json`. Whatever is not a plain success is left to the full command, which handles it.
"""

import os
import sys

_TIMEOUT_S = 2
_STATE_HOME = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"


def search_in_daemon(arguments: list[str]) -> bool:
    """Run a search in the daemon and print it. Return False if the full command must run."""
    style = "styled" if os.isatty(1) else "plain"
    try:
        response = _send_request(os.fsencode("\0".join([style, *arguments])))
    except OSError:
        return False
    head, _, body = response.partition(b"\r\n\r\n")
    if head[9:12] != b"200" or b"content-length: %d\r" % len(body) not in head + b"\r":
        return False
    output, _, warnings = body.partition(b"\0")
    for descriptor, text in ((1, output), (2, warnings)):
        try:
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(text)
        except BrokenPipeError:  # `| head` has seen enough
            sys.exit(1)
        except OSError as error:
            sys.exit(f"error: {error}")
    return True


def usual_socket() -> str:
    """Return `Home.socket` without importing it. Wrong if a long path moved the socket."""
    if home := os.environ.get("BRAIN_INJECT_HOME"):
        return f"{os.path.realpath(os.path.expanduser(home))}/state/run/socket"
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser(_STATE_HOME)
    return f"{state}/brain-inject/run/socket"


def usual_build_time() -> int:
    """Return `build_time()` without importing it."""
    package = os.path.dirname(os.path.dirname(__file__))
    bundled = f"{package}/_bundled"
    folder = bundled if os.path.isdir(bundled) else os.path.dirname(package)
    installed = os.stat(f"{folder}/hooks/client.py").st_ctime_ns
    return int(f"1{installed}")


def _send_request(body: bytes) -> bytes:
    import _socket

    socket = usual_socket()
    if not os.path.isabs(socket) or os.stat(socket).st_uid != os.getuid():
        raise PermissionError(socket)
    head = (
        f"POST /internal/search_line.run HTTP/1.0\r\ncontent-length: {len(body)}\r\n"
        f"project: {os.getcwdb().hex()}\r\nbuild: {usual_build_time()}\r\n\r\n"
    )
    daemon = _socket.socket(_socket.AF_UNIX)
    try:
        daemon.settimeout(_TIMEOUT_S)
        daemon.connect(socket)
        daemon.sendall(head.encode() + body)
        return b"".join(iter(lambda: daemon.recv(65536), b""))
    finally:
        daemon.close()
