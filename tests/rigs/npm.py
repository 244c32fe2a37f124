"""Install a pinned npm package once, into the checkout's git-ignored cache."""

import subprocess
from pathlib import Path

from filelock import FileLock

from tests.rigs.environment import OUTER_ENVIRONMENT

_CACHE = Path(__file__).resolve().parents[2] / ".cache" / "npm"


def install(package, version):
    """Give the `node_modules` folder that holds the package. Its programs are in `.bin`."""
    folder = _CACHE / f"{package.replace('/', '-')}@{version}"
    folder.mkdir(parents=True, exist_ok=True)
    done = folder / "installed"
    with FileLock(folder / "lock"):
        if not done.exists():
            options = ["--prefix", folder, "--no-audit", "--no-fund", "--no-package-lock"]
            result = subprocess.run(
                ["npm", "install", *options, f"{package}@{version}"],
                env=OUTER_ENVIRONMENT,
                capture_output=True,
                text=True,
                timeout=900,
                check=False,
            )
            assert result.returncode == 0, f"npm could not install {package}:\n{result.stderr}"
            done.touch()
    return folder / "node_modules"
