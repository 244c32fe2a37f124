"""Native Windows is played by a Python without POSIX's modules. It has not really been run."""

import subprocess
import sys

import pytest

_AS_ON_WINDOWS = """
import os, socket, sys
import brain_inject._api, brain_inject.store  # the libraries that they use must know the truth
for name in [name for name in sys.modules if name.startswith("brain_inject")]:
    del sys.modules[name]
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
del os.fork, os.getuid, socket.AF_UNIX
sys.platform = "win32"
"""


@pytest.mark.parametrize(
    "use",
    [
        "import brain_inject.__main__",
        "from brain_inject import Bank; Bank()",
        "from brain_inject.store import Store; Store()",
    ],
)
def test_native_windows_is_pointed_to_wsl(use):
    command = [sys.executable, "-c", _AS_ON_WINDOWS + use, "search", "walrus"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert result.stderr.endswith("does not run on native Windows; install it inside WSL.\n")
