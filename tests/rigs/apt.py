"""Install a Debian package on a machine that lacks it."""

import os
import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock

from tests.rigs.environment import OUTER_ENVIRONMENT


def install(package, need):
    """`need` says what somebody who is not root must provide instead."""
    assert os.getuid() == 0, f"these tests need {need}"
    environment = OUTER_ENVIRONMENT | {"DEBIAN_FRONTEND": "noninteractive"}
    with FileLock(Path(tempfile.gettempdir(), "brain-inject-apt.lock")):  # apt will not wait
        for words in (["update"], ["install", "--yes", "--no-install-recommends", package]):
            subprocess.run(["apt-get", "-q", *words], env=environment, check=True)
