"""Start the daemon, unless one is answering already."""

import logging
import os
import sys
from logging.handlers import RotatingFileHandler

from brain_inject._home import Home
from brain_inject.daemon._claim import claim

_LOG_BYTES = 512 * 1024
_DETACHED = "--detached"


class _Discreet(logging.Formatter):
    """An error's message may quote a prompt, a note or a URL with its password."""

    def format(self, record: logging.LogRecord) -> str:
        from brain_inject._secrets import redact

        return redact(super().format(record))


def _detach() -> None:
    if os.fork():  # a harness kills a late hook's descendants, but an orphan is none of them
        os._exit(0)
    os.setsid()
    if sys.platform == "darwin":  # its frameworks, FSEvents among them, are unsafe after a fork
        again = ["-E", "-P", "-X", "utf8", "-m", "brain_inject.daemon", _DETACHED]
        os.execv(sys.executable, [sys.executable, *again])


def main() -> None:
    """Detach, claim the socket and serve."""
    if _DETACHED not in sys.argv:
        _detach()
    os.chdir("/")
    # Our vectors are tiny, and idle pools of worker threads would spin against the model.
    os.environ.update(OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    home = Home.find()
    for folder in (home.state, home.cache):  # they hold conversations and notes
        folder.mkdir(0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    log = RotatingFileHandler(home.log, "a", _LOG_BYTES, 1, "utf-8", errors="backslashreplace")
    log.setFormatter(_Discreet("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[log])
    try:
        if listener := claim(home):
            # Callers queue on the socket while the slow imports run.
            from brain_inject.daemon._server import serve

            serve(home, listener)
    except Exception:
        logging.getLogger(__name__).exception("the daemon failed")
    os._exit(0)  # without waiting for a download or a model that is still loading


if __name__ == "__main__":
    main()
