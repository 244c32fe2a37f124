"""Start the daemon, unless one is answering already.

If it cannot start, it prints the cause, so that a hook need not wait for it.
"""

import gc
import logging
import os
import resource
import socket
import sys
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from brain_inject.daemon.startup import claim
from brain_inject.errors import UsageError
from brain_inject.system.files import real_path
from brain_inject.system.home import Home
from brain_inject.system.installations import announce, better_python, has_others, withdraw

_LOG_BYTES = 512 * 1024
_OPEN_FILES = 10_240
"""macOS starts a process with 256 and allows this many. A bank with a store holds about 15."""
_DETACHED = "--detached"
_HANDED_OVER = "BRAIN_INJECT_HANDED_OVER"


class RedactingFormatter(logging.Formatter):
    """Keeps secrets out of the log. An error may quote a prompt, or a URL with its password."""

    def format(self, record: logging.LogRecord) -> str:
        """Format a record, and redact the result."""
        from brain_inject.text.secrets import redact

        return redact(super().format(record))


def _detach() -> None:
    if os.fork():  # become an orphan, since a harness kills a late hook's descendants
        os._exit(0)
    os.setsid()
    if sys.platform == "darwin":  # its frameworks, FSEvents among them, are unsafe after a fork
        from brain_inject.system.processes import module_command  # `subprocess` is slow to load

        os.execv(sys.executable, [*module_command("brain_inject.daemon"), _DETACHED, *sys.argv[1:]])


def _hand_over_to_the_best_copy(home: Home) -> None:
    """Become the daemon of another installed copy, if that is newer or has an extra in use."""
    announce(home)
    if os.environ.pop(_HANDED_OVER, "") or not has_others(home):
        return
    import subprocess

    from brain_inject.bank.settings import user_settings
    from brain_inject.system.processes import python_command

    modules: tuple[str, ...] = ()
    with suppress(UsageError):
        modules = user_settings(home).modules_needed
    while python := better_python(home, modules):
        start = python_command(python)
        trial = [*start, "-c", "import brain_inject.daemon.__main__"]
        if not subprocess.run(trial, capture_output=True, check=False).returncode:
            command = [*start, "-m", "brain_inject.daemon", _DETACHED]
            os.execve(python, command, os.environ | {_HANDED_OVER: "1"})
        withdraw(home, python)


def _prepare_and_claim_socket(home: Home) -> socket.socket | None:
    expected = [Path(word.removeprefix("--socket=")) for word in sys.argv[1:] if word != _DETACHED]
    if any(real_path(each) != real_path(home.socket) for each in expected):
        raise UsageError(
            "the hook was installed under another HOME or XDG_STATE_HOME than its harness has"
        )
    for folder in (home.state, home.cache):  # they hold conversations and notes
        folder.mkdir(0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    _hand_over_to_the_best_copy(home)
    log = RotatingFileHandler(
        home.log, maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8", errors="backslashreplace"
    )
    log.setFormatter(RedactingFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[log])
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if 0 < soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return claim(home)


def main() -> None:
    """Detach, claim the socket and serve."""
    if _DETACHED not in sys.argv:
        _detach()
    os.chdir("/")
    # Our vectors are tiny, and idle pools of worker threads would spin against the model.
    os.environ.update(OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    try:
        home = Home.find()
        if listener := _prepare_and_claim_socket(home):
            # Callers queue on the socket while the slow imports run.
            gc.disable()  # until `serve` is ready, since collecting would only slow them
            from brain_inject.daemon.server import serve

            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            serve(home, listener)
    except Exception as error:
        if isinstance(error, ImportError):
            withdraw(Home.find(), sys.executable)
        with suppress(BrokenPipeError):
            os.write(1, f"{error}\n".encode(errors="backslashreplace"))
        logging.getLogger(__name__).exception("the daemon failed")
    os._exit(0)  # without waiting for a download or a model that is still loading


if __name__ == "__main__":
    main()
