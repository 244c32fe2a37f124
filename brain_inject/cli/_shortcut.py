"""Let a running daemon read `search`'s command line, and print what it sends back.

Importing the parser takes several times as long as the search, and so would `pathlib`, `socket`
and `json`. Whatever is not a plain success is left to the usual way, which explains or mends it.
"""

import os
import sys

_PATIENCE_S = 2
_STATE = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"


def search_in_daemon(arguments: list[str]) -> bool:
    """Say whether the search is done."""
    style = "styled" if os.isatty(1) else "plain"
    try:
        answer = _ask(os.fsencode("\0".join([style, *arguments])))
    except OSError:
        return False
    head, _, body = answer.partition(b"\r\n\r\n")
    if head[9:12] != b"200" or b"content-length: %d\r" % len(body) not in head + b"\r":
        return False
    output, _, remark = body.partition(b"\0")
    for descriptor, text in ((1, output), (2, remark)):
        try:
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(text)
        except BrokenPipeError:  # `| head` has seen enough
            sys.exit(1)
        except OSError as error:
            sys.exit(f"error: {error}")
    return True


def usual_socket() -> str:
    """Give `Home.socket`, unless that is too long for a socket and lies elsewhere."""
    if home := os.environ.get("BRAIN_INJECT_HOME"):
        return f"{os.path.realpath(os.path.expanduser(home))}/state/run/socket"
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser(_STATE)
    return f"{state}/brain-inject/run/socket"


def usual_build_time() -> int:
    """Give `build_time()`."""
    package = os.path.dirname(os.path.dirname(__file__))
    inside = f"{package}/_bundled"
    folder = inside if os.path.isdir(inside) else os.path.dirname(package)
    return os.stat(f"{folder}/hooks/client.py").st_ctime_ns


def _ask(body: bytes) -> bytes:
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
        daemon.settimeout(_PATIENCE_S)
        daemon.connect(socket)
        daemon.sendall(head.encode() + body)
        return b"".join(iter(lambda: daemon.recv(65536), b""))
    finally:
        daemon.close()
