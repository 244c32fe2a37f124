"""Find and read what Claude Code has kept of a project: its transcripts and its auto-memory."""

import datetime as dt
import os
import re
import shlex
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from brain_inject.bank.agent import Agent
from brain_inject.bank.registry import Registry
from brain_inject.errors import UsageError
from brain_inject.harnesses.claude_code._records import parse_record
from brain_inject.harnesses.claude_code._settings import claude_setting, config_folder
from brain_inject.harnesses.claude_code._transcript import active_branch
from brain_inject.harnesses.transcripts.lines import PARSE_ERRORS, parse_lines
from brain_inject.harnesses.transcripts.past import PastTurn, TranscriptFile, short_id
from brain_inject.harnesses.transcripts.records import Record, group_turns
from brain_inject.system.git import checkout_of, repository_of, worktrees_of
from brain_inject.text.secrets import redact
from fragments_indexer import composed

_SLUG_CHARS = 200
"""Claude Code cuts a longer folder name here, and adds a hash."""
_OPENING_LINES = 100


def find_transcripts(agent: Agent, registry: Registry) -> list[TranscriptFile]:
    """Find the conversations that began in an agent's project, a subfolder or a worktree.

    `a-b` and `a/b` get one folder of transcripts, so each file's own `cwd` is checked.
    """
    repository = repository_of(Path(agent.root))
    files = {
        file
        for checkout in (repository, *worktrees_of(checkout_of(Path(agent.root))))
        for slug in _slugs(checkout)
        for file in _projects_folder().glob(f"{slug[:_SLUG_CHARS]}*/*.jsonl")
    }
    found = []
    for file in sorted(files):
        with suppress(OSError):
            lineage, began_in = read_origin(file)
            if registry.is_folder_of(agent, began_in):
                found.append(TranscriptFile.at(file, file.stem, "claude-code", lineage))
    return found


def read_origin(file: Path) -> tuple[str, str]:
    """Give a transcript's lineage and the folder where it began, or two "" if it has no record."""

    def parse_origin(line: dict[str, Any]) -> tuple[str, str] | None:
        return (short_id(line["uuid"]), str(line.get("cwd", ""))) if line["uuid"] else None

    with suppress(OSError), file.open("rb") as stream:
        lines = (line for line in islice(stream, _OPENING_LINES) if b'"uuid"' in line)
        return next(parse_lines(lines, parse_origin), ("", ""))
    return "", ""


def read_turns(transcript: TranscriptFile) -> list[PastTurn]:
    """Read a whole transcript, without its rewound branches and its turns that got no reply."""
    dates = {}

    def parse_and_date(line: dict[str, Any]) -> Record | None:
        if record := parse_record(_redact_line(line)):
            with suppress(*PARSE_ERRORS):
                dates[record.id] = dt.datetime.fromisoformat(line["timestamp"]).astimezone().date()
        return record

    with transcript.file.open("rb") as stream:
        records = list(parse_lines(stream, parse_and_date))
    turns = group_turns(active_branch(records))
    answered = [(turn.opening.id, turn) for turn in turns if turn.opening and turn.replies]
    return [
        PastTurn(short_id(opening), number, dates.get(opening), turn.prompt, turn.reply)
        for number, (opening, turn) in enumerate(answered, 1)
    ]


def auto_memory(agent: Agent, registry: Registry) -> Path | None:
    """Find the project's auto-memory. Refuse one that another project writes to as well."""
    for file, chosen in claude_setting(agent, "autoMemoryDirectory")[-1:]:
        if os.path.isdir(moved := os.path.expanduser(str(chosen))):  # noqa: PTH111, PTH112
            raise _sharing_error(f"whichever project heeds `autoMemoryDirectory` in {file}", moved)
    repository = repository_of(Path(agent.root))
    slugs = _slugs(repository)
    if not (folders := next(filter(None, map(_memory_folders, slugs)), None)):
        return None
    began_in = {read_origin(f)[1] for each in folders for f in each.parent.glob("*.jsonl")}
    others = {p for p in began_in if p and not _composed(p).is_relative_to(_composed(repository))}
    others |= {
        other.root
        for other in registry.agents().values()
        if other.id != agent.id
        and other.paths.folder.exists()
        and _slugs(repository_of(Path(other.root)))[0] == slugs[0]
    }
    if others or len(folders) > 1:
        raise _sharing_error(min(others, default="another"), folders[0])
    return folders[0]


def _sharing_error(other: str, memory: Path | str) -> UsageError:
    return UsageError(
        f"Claude Code shares this project's auto-memory with {other};"
        f" to take it all the same, run `brain-inject import {shlex.quote(str(memory))}`"
    )


def _projects_folder() -> Path:
    return config_folder() / "projects"


def _memory_folders(slug: str) -> list[Path]:
    pattern = slug if len(slug) <= _SLUG_CHARS else f"{slug[:_SLUG_CHARS]}-*"
    return sorted(_projects_folder().glob(f"{pattern}/memory/"))


def _slugs(folder: Path) -> list[str]:
    """Name a folder as Claude Code does, which counts a character beyond 16 bits twice.

    A Mac may store accents decomposed. Claude Code usually composes them, so both forms are given.
    """
    return [
        re.sub("[^a-zA-Z0-9]", lambda c: "--" if c[0] > "\uffff" else "-", str(spelling))
        for spelling in dict.fromkeys([_composed(folder), folder])
    ]


def _composed(path: Path | str) -> Path:
    return Path(composed(str(path)))


def _redact_line(line: dict[str, Any]) -> dict[str, Any]:
    """Redact a line's text, before a long one loses its middle and any `<private>` tag in it."""
    match line:
        case {"type": "user" | "assistant", "message": {"content": content}}:
            line["message"]["content"] = _redact_content(content)
        case {"attachment": {"type": "queued_command", "prompt": content}}:
            line["attachment"]["prompt"] = _redact_content(content)
    return line


def _redact_content(content: Any) -> Any:
    if isinstance(content, str):
        return redact(content)
    texts = [block["text"] for block in content or () if block.get("type") == "text"]
    if not texts or any(block.get("type") == "tool_result" for block in content):
        return content
    return redact("\n\n".join(texts))


def environment_for(transcript: Path | None) -> dict[str, str]:
    """Give a transcript's CLAUDE_CONFIG_DIR as a variable. The daemon may have another one."""
    if transcript and (folder := transcript.parent.parent).name == "projects":
        return {"CLAUDE_CONFIG_DIR": str(folder.parent)}
    return {}
