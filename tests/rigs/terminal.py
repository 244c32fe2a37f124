"""A program on a real terminal, with a person who reads the screen and types."""

import os
import pty
import re
import select
import subprocess
import time
from contextlib import suppress

_CODES_AND_SPACE = re.compile(r"\x1b\[[\d;?<>]*[a-zA-Z]|\s")


class Terminal:
    """Leaving the `with` block ends the program."""

    def __init__(self, command, cwd, environment):
        self._screen, self._output = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._output)
        self._process = subprocess.Popen(
            command, cwd=cwd, env=environment | {"TERM": "xterm"}, **streams
        )
        self._printed = b""

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.terminate()
        while self._process.poll() is None:
            self._read(0.1)
        os.close(self._screen)
        os.close(self._output)

    def wait_for(self, text, timeout=120):
        """Wait until a text has been printed. Spacing is ignored, as the cursor may do that."""
        deadline = time.monotonic() + timeout
        while "".join(text.split()) not in _CODES_AND_SPACE.sub("", self._text):
            assert time.monotonic() < deadline, self._text[-3000:]
            self._read(0.1)

    def type(self, keys):
        """Type after a pause, since a program may ignore keys that come with a new dialog."""
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline:
            self._read(0.1)
        os.write(self._screen, keys.encode())

    @property
    def _text(self):
        return self._printed.decode(errors="replace")

    def _read(self, seconds):
        if select.select([self._screen], [], [], seconds)[0]:
            with suppress(OSError):
                self._printed += os.read(self._screen, 65536)
