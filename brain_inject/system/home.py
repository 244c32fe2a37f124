"""The user's folders, and the data files that come with the package."""

import hashlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from brain_inject.errors import UsageError

_APP = "brain-inject"
_MAX_SOCKET_PATH_BYTES = 100  # macOS allows 103 bytes, Linux 107
_XDG_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME")
_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True, slots=True)
class Home:
    """One user's folders. `BRAIN_INJECT_HOME` moves all of them but the models'."""

    config: Path
    data: Path
    cache: Path
    state: Path
    models: Path
    override: Path | None
    """The value of `BRAIN_INJECT_HOME`, if it is set."""
    xdg_variables: tuple[str, ...] = ()
    """The XDG variables that picked these folders, each as NAME=value."""

    @classmethod
    def find(cls) -> "Home":
        """Pick the folders that the environment asks for."""
        if sys.platform == "win32":
            raise UsageError("brain-inject does not run on native Windows; install it inside WSL.")
        if root := _folder_from_env("BRAIN_INJECT_HOME"):
            return cls.under(root)
        dirs = platformdirs.PlatformDirs(_APP)
        xdg = tuple(f"{name}={os.environ[name]}" for name in _XDG_VARIABLES if os.environ.get(name))
        return cls(
            config=dirs.user_config_path,
            data=dirs.user_data_path,
            cache=dirs.user_cache_path,
            state=dirs.user_state_path,
            models=_models_folder(),
            override=None,
            xdg_variables=xdg,
        )

    @classmethod
    def under(cls, root: Path) -> "Home":
        """Make a `Home` that keeps everything but the models in one folder."""
        return cls(
            config=root,
            data=root,
            cache=root / "cache",
            state=root / "state",
            models=_models_folder(),
            override=root,
        )

    @property
    def settings(self) -> Path:
        """The user's own settings."""
        return self.config / "config.toml"

    @property
    def log(self) -> Path:
        """The daemon's log file."""
        return self.state / "daemon.log"

    @property
    def daemon_lock(self) -> Path:
        """The file that the running daemon keeps locked. It holds that daemon's process id."""
        return self.state / "daemon.lock"

    @property
    def socket(self) -> Path:
        """The daemon's socket, in a folder that only this user may enter."""
        name = os.fsencode(self.state / "run" / "socket")
        if len(name) <= _MAX_SOCKET_PATH_BYTES:
            return Path(os.fsdecode(name))
        return Path(f"/tmp/{_APP}-{os.getuid()}-{hashlib.sha256(name).hexdigest()[:16]}/socket")

    def no_holds_flag(self, agent_id: str) -> Path:
        """Give the file in which the daemon keeps its process id while a bank has no `hold`."""
        return self.socket.with_name(f"no-holds-{agent_id}")

    @property
    def hook_arguments(self) -> list[str]:
        """The arguments that lead a hook to this home, since its harness may lack our variables."""
        return [str(self.socket), *([str(self.override)] if self.override else self.xdg_variables)]


def bundled(path: str) -> Path:
    """Find a file that a wheel carries inside the package and a checkout keeps beside it."""
    inside = _PACKAGE / "_bundled"
    return (inside if inside.is_dir() else _PACKAGE.parent) / path


def build_time() -> int:
    """Give a number that changes when this copy is installed anew.

    A daemon of release 0.1.0 exits only for a caller with a greater one, so it has a leading 1.
    """
    return int(f"1{bundled('hooks/client.py').stat().st_ctime_ns}")


def _models_folder() -> Path:
    return _folder_from_env("BRAIN_INJECT_MODELS") or platformdirs.user_cache_path(_APP) / "models"


def _folder_from_env(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().resolve() if value else None
