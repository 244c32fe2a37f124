"""The tokens by which `serve` knows an agent. Only their hashes are kept."""

import hashlib
import secrets
from pathlib import Path

import msgspec

from brain_inject.store.errors import TokenError
from brain_inject.system.files import replace_file
from brain_inject.system.formats import check_format
from brain_inject.system.home import Home

_FORMAT = 1


class _Grant(msgspec.Struct):
    format: int
    agent: str


class AccessTokens:
    """Issues, revokes and checks tokens. Each has a file of its own, so no lock is needed."""

    def __init__(self, home: Home) -> None:
        self._folder = home.data / "tokens"

    def issue(self, agent: str) -> str:
        """Make a token for an agent. It cannot be shown again."""
        token = f"brain_{secrets.token_urlsafe(32)}"
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        replace_file(self._file(token), msgspec.json.encode(_Grant(_FORMAT, agent)))
        return token

    def revoke(self, agent: str) -> int:
        """Withdraw all of an agent's tokens, and count them."""
        files = [file for file in self._folder.glob("*.json") if _read(file).agent == agent]
        for file in files:
            file.unlink()
        return len(files)

    def agent_of(self, token: str) -> str:
        """Give the id of the agent that a token stands for."""
        try:
            return _read(self._file(token)).agent
        except FileNotFoundError:
            raise TokenError("the token is unknown or was revoked") from None

    def _file(self, token: str) -> Path:
        return self._folder / f"{hashlib.sha256(token.encode()).hexdigest()}.json"


def _read(file: Path) -> _Grant:
    try:
        grant = msgspec.json.decode(file.read_bytes(), type=_Grant)
    except msgspec.DecodeError:
        raise TokenError(f"{file} is damaged; delete it") from None
    check_format(file, grant.format, newest=_FORMAT, error=TokenError)
    return grant
