"""The `sessions` tier: past conversations, copied exchange by exchange into private files."""

import textwrap
from collections.abc import Callable, Iterable
from dataclasses import replace

from filelock import FileLock

from brain_inject.bank.agent import SESSIONS, AddedCollection, Agent
from brain_inject.bank.mirror import Mirror
from brain_inject.bank.registry import Registry
from brain_inject.errors import UsageError
from brain_inject.harnesses.transcripts.past import PastTurn, TranscriptFile
from brain_inject.system.files import real_path, replace_file
from brain_inject.text.front_matter import render_fragment
from fragments_indexer import IGNORE_FILE

_TITLE_CHARS = 80


def enable_sessions_tier(agent: Agent, registry: Registry) -> None:
    """Add the tier to the registry, where no file of a repository can turn it on."""
    with registry.editing() as agents:
        agent = agents[agent.id]
        if not agent.keeps_sessions:
            if any(each.name == SESSIONS for each in agent.collections):
                raise UsageError(
                    f"a collection of yours is called {SESSIONS!r}; add it under another name first"
                )
            collection = AddedCollection(SESSIONS, str(agent.paths.sessions), SESSIONS)
            agents[agent.id] = replace(agent, collections=(*agent.collections, collection))


def copy_conversations(
    agent: Agent,
    transcripts: Iterable[TranscriptFile],
    read: Callable[[TranscriptFile], list[PastTurn]],
) -> int:
    """Copy what is new, and count the new exchanges. A copy outlives its transcript."""
    new = 0
    with FileLock(agent.paths.sessions_lock):
        mirror = Mirror(agent.paths.sessions)
        agent.paths.sessions.mkdir(0o700, exist_ok=True)
        try:
            for each in transcripts:
                if mirror.sources.get(each.session) != each.stamp:
                    for turn in read(each):
                        # A fork comes to the same paths, so what it shares is there once.
                        path = f"{each.lineage}/{turn.number:03}-{turn.id}.md"
                        copy = _render_exchange(each, turn)
                        if not _is_held_by(mirror.untouched(path) or b"", copy):
                            new += mirror.put(path, copy) == "new"
                    mirror.sources[each.session] = each.stamp
        finally:
            mirror.save()
    return new


def hide_conversations(agent: Agent, lineages: Iterable[str]) -> bool:
    """Keep these conversations, and no others, out of the index. Return True on a change."""
    lines = sorted({f"/{name}/\n" for name in lineages if name})
    content = f"# The open conversations. This file is rewritten.\n{''.join(lines)}".encode()
    file = agent.paths.sessions / IGNORE_FILE
    if not agent.paths.sessions.is_dir() or real_path(file) != file:
        return False
    if file.exists() and file.read_bytes() == content:
        return False
    replace_file(file, content, durable=False)
    return True


def _is_held_by(stored: bytes, copy: bytes) -> bool:
    """Say whether another session's copy, such as a fork's, already has all of this one's text.

    Writing over it could lose its end, and would keep it from recall until it was indexed again.
    """
    (stored_source, stored_rest), (source, rest) = _source_apart(stored), _source_apart(copy)
    return stored_source != source and stored_rest.startswith(rest.rstrip())


def _source_apart(copy: bytes) -> tuple[bytes, bytes]:
    """Give the line that names a copy's source, and all the rest."""
    head, _, tail = copy.partition(b"\nsource: ")
    source, _, body = tail.partition(b"\n")
    return source, head + body


def _render_exchange(transcript: TranscriptFile, turn: PastTurn) -> bytes:
    opening = " ".join((turn.prompt or turn.reply)[: 10 * _TITLE_CHARS].split())
    prompt = f"User: {turn.prompt}\n\n" if turn.prompt else ""
    return render_fragment(
        f"{prompt}Agent: {turn.reply}",
        title=next(iter(textwrap.wrap(opening, _TITLE_CHARS)), ""),
        date=turn.date,
        source=f"claude-code session {transcript.session}, turn {turn.number}",
    )
