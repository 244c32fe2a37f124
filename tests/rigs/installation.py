"""Another installed copy of brain-inject, which a test may upgrade or remove."""

import shutil
import sysconfig
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def install_copy(user):
    """Make the user run a copy of the checkout, which borrows our libraries; give its folder."""
    source, environment = user.folder / "source", user.folder / "venv"
    for part in ("brain_inject", "fragments_indexer", "hooks", "mods", "skills"):
        shutil.copytree(CHECKOUT / part, source / part)
    venv.create(environment, symlinks=True)
    (packages,) = environment.glob("lib/python*/site-packages")
    (packages / "copy.pth").write_text(f"{source}\n{sysconfig.get_path('purelib')}\n")
    python = environment / "bin" / "python"
    user.program = [python, "-P", "-c", "from brain_inject.cli import main; main()"]
    return source
