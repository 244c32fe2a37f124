"""Read a fragment for an editor, and save it only over the version that was read."""

from brain_inject.bank.agent import Agent
from brain_inject.bank.forget import keep_version
from brain_inject.bank.fragment_paths import file_to_change, path_in_bank
from brain_inject.errors import UsageError
from brain_inject.system.files import replace_file
from brain_inject.tending.changes import ChangedOnDiskError, locked
from fragments_indexer import (
    Fragment,
    UnreadableFragmentError,
    digest_of,
    parse_fragment,
    read_front_matter,
)

_BOM = "\ufeff"


def read(agent: Agent, path: str) -> tuple[str, str]:
    """Return a fragment's text, with plain line ends, and its version."""
    content = _content(agent, path)
    return _text_of(content), digest_of(content)


def save(agent: Agent, path: str, text: str, version: str, *, keep_old: bool = False) -> Fragment:
    """Replace a fragment's text, keeping its kind of line end, and give it as it now reads.

    With `keep_old`, the version that it replaces goes among the forgotten fragments.
    """
    file = file_to_change(agent, path_in_bank(agent, path))
    with locked(agent):
        if not file.exists():
            raise ChangedOnDiskError(f"{path} was moved or deleted after you opened it")
        old = _content(agent, path)
        if digest_of(old) != version:
            raise ChangedOnDiskError(f"{path} changed on disk after you opened it")
        text = text.replace("\r\n", "\n").replace("\n", _line_end(old))
        new = (_BOM * old.startswith(_BOM.encode()) + text).encode(errors="replace")
        try:
            fragment = parse_fragment(new)
        except UnreadableFragmentError as error:
            raise UsageError(f"not saved, since it could not be indexed: {error}") from None
        if not (fragment.title or fragment.body):
            raise UsageError("not saved, since it would hold no text; forget the note instead")
        faults = read_front_matter(_text_of(new)).warnings
        if faults and not read_front_matter(_text_of(old)).warnings:
            raise UsageError(f"not saved, since it would break the front matter: {faults[0]}")
        if keep_old:
            keep_version(agent, path, agent.notes.place_of(path_in_bank(agent, path)).audience, old)
        replace_file(file, new)
    return fragment


def _text_of(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace").replace(_line_end(content), "\n")


def _line_end(content: bytes) -> str:
    return next((end for end in ("\r\n", "\n", "\r") if end.encode() in content), "\n")


def _content(agent: Agent, path: str) -> bytes:
    try:
        return agent.notes.read(path_in_bank(agent, path))
    except UnreadableFragmentError as error:
        raise UsageError(f"{path} cannot be read: {error}") from None
