"""Install a pinned npm package once, into the checkout's git-ignored cache."""

import subprocess
from pathlib import Path

from filelock import FileLock

from tests.rigs.environment import OUTER_ENVIRONMENT

INSTALL = ["npm", "install", "--prefix", ".", "--no-audit", "--no-fund", "--no-package-lock"]

_CACHE = Path(__file__).resolve().parents[2] / ".cache" / "npm"


def install(package, version):
    """Give the `node_modules` folder that holds the package. Its programs are in `.bin`."""
    name = f"{package}@{version}"
    return prepared(name.replace("/", "-"), [*INSTALL, name]) / "node_modules"


def prepared(name, *commands):
    """Give a folder of the cache in which these commands have run."""
    folder = _CACHE / name
    folder.mkdir(parents=True, exist_ok=True)
    done = folder / "installed"
    with FileLock(folder / "lock"):
        if not done.exists():
            for command in commands:
                result = subprocess.run(
                    command,
                    cwd=folder,
                    env=OUTER_ENVIRONMENT,
                    capture_output=True,
                    text=True,
                    timeout=900,
                    check=False,
                )
                assert result.returncode == 0, f"{name} could not be installed:\n{result.stderr}"
            done.touch()
    return folder
