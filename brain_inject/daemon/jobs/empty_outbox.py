"""The process that carries out what sandboxed commands have left in a project's outbox."""

import shutil
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock

from brain_inject.bank.agent import Agent
from brain_inject.bank.forget import collect_from_outbox
from brain_inject.bank.marks import FeedbackRequest
from brain_inject.bank.outbox import waiting_requests
from brain_inject.bank.registry import Registry
from brain_inject.errors import BrainInjectError, DaemonError
from brain_inject.learning.kept_triggers import TriggerBook, WrittenTriggers
from brain_inject.protocol import operations
from brain_inject.protocol.client import Client
from brain_inject.store import Store
from brain_inject.store.requests import Write
from brain_inject.system.files import reject_symlink, replace_file
from brain_inject.system.home import Home


def empty_outbox(agent: Agent, client: Client) -> None:
    """Carry out each request. One that is refused is kept with the reason, for `doctor`."""
    with FileLock(agent.paths.outbox_lock):
        collect_from_outbox(agent)
        while files := waiting_requests(agent):
            try:
                _carry_out(agent, client, files[0])
            except DaemonError:
                raise
            except (BrainInjectError, msgspec.DecodeError) as error:
                kept = agent.paths.refused / files[0].name
                replace_file(kept.with_suffix(".txt"), str(error).encode(errors="replace"))
                shutil.move(files[0], kept)
            else:
                files[0].unlink()
        with suppress(OSError):
            agent.paths.outbox.rmdir()


def _carry_out(agent: Agent, client: Client, file: Path) -> None:
    content, decode = reject_symlink(file).read_bytes(), msgspec.json.decode
    match file.suffixes[-2]:
        case ".feedback":
            client.call(operations.GIVE_FEEDBACK, decode(content, type=FeedbackRequest))
        case ".triggers":
            written = decode(content, type=dict[str, WrittenTriggers])
            TriggerBook(agent).keep(msgspec.to_builtins(written))
            client.call(operations.REFRESH, None)
        case _:
            with Store(agent.root) as store:
                store.write(**msgspec.structs.asdict(decode(content, type=Write)))


if __name__ == "__main__":
    home = Home.find()
    empty_outbox(Registry(home).find(Path.cwd()), Client(home, Path.cwd()))
