"""Copy notes from a file or a folder into a bucket of their own, and keep the copies current."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from brain_inject.bank.agent import Agent
from brain_inject.bank.forget import forget
from brain_inject.bank.fragment_paths import audience_folder, bucket_folder
from brain_inject.bank.mirror import Mirror, Outcome
from brain_inject.errors import UsageError
from brain_inject.importing.other_files import other_files_in
from brain_inject.importing.sections import demote_title, sections
from brain_inject.text.front_matter import render_fragment
from brain_inject.text.names import numbered, stem_for
from brain_inject.text.secrets import redact
from fragments_indexer import (
    TRIGGER_LISTS,
    Collection,
    Fragment,
    IndexerError,
    UnreadableFragmentError,
    parse_fragment,
)

AUTO_MEMORY = "auto-memory"
MAX_FILES = 20_000
_BUCKET = "imported"
_DEPENDENCY_FOLDERS = frozenset({"node_modules", "site-packages"})


@dataclass
class ImportReport:
    """What an import did."""

    folder: Path
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    removed: int = 0
    redacted: list[Path] = field(default_factory=list)
    """The files whose copies lack a secret or private text."""
    problems: list[str] = field(default_factory=list)


def notes_in(folder: Path, loaded: Container[Path]) -> list[str]:
    """List the files that importing a folder would copy."""
    next(folder.iterdir(), None)  # one that may not be read must not pass for an empty one
    try:
        paths = sorted(Collection("", folder).scan())
    except IndexerError as error:
        raise UsageError(str(error)) from None
    paths = [path for path in paths if _DEPENDENCY_FOLDERS.isdisjoint(path.split("/"))]
    if len(paths) > MAX_FILES:
        raise UsageError(f"{folder} holds over {MAX_FILES:,} notes; import a part of it")
    return [path for path in paths if folder / path not in loaded]


def import_notes(
    agent: Agent, source: Path, loaded: Container[Path], name: str = ""
) -> ImportReport:
    """Import a file or a folder, except the files that are `loaded` by the harness itself.

    A source is recognised by its path, or by `name` if it has one.
    """
    source = _resolve_source(agent, source, loaded)
    audience_folder(agent, "private")
    with FileLock(agent.paths.import_lock):
        origin = name or _origin(agent, source)
        mirror = _mirror_for(agent, origin, name or stem_for(source.stem))
        report = ImportReport(mirror.folder)
        if source.is_dir():
            copies = dict(_folder_copies(source, origin, loaded, report))
            report.problems += other_files_in(source)
        else:
            copies = dict(_file_copies(source, origin, report))
        if not any(copies.values()) and not mirror.sources:
            raise UsageError(next(iter(report.problems), f"{source} holds no notes to import"))
        mirror.sources[origin] = ""
        report.outcomes = mirror.put_all({path: text for path, text in copies.items() if text})
        for file in mirror.release_all_but(copies):
            forget(agent, str(file))  # the copy may be all that is left of the note
            report.removed += 1
        mirror.save()
    return report


def _resolve_source(agent: Agent, source: Path, loaded: Container[Path]) -> Path:
    if not source.exists():
        raise UsageError(f"{source} does not exist; give a Markdown file or a folder")
    if source.absolute() in loaded:
        raise UsageError(f"the harness loads {source} by itself, so recall would only repeat it")
    source = source.resolve()
    if any(map(source.is_relative_to, (agent.paths.folder, *agent.notes.folders))):
        raise UsageError(f"{source} is in this bank already")
    if not str(source).isprintable():
        raise UsageError(f"the name {str(source)!r} is not plain UTF-8 text; rename it")
    return source


def _origin(agent: Agent, source: Path) -> str:
    """Name a source relative to the project or home, which survives a move and hides the user."""
    for base, prefix in ((Path(agent.root), "./"), (Path.home(), "~/")):
        if source.is_relative_to(base):
            return f"{prefix}{source.relative_to(base)}".removesuffix("/.")
    return str(source)


def _mirror_for(agent: Agent, origin: str, stem: str) -> Mirror:
    """Return the bucket into which this source was imported before, or else a new one."""
    tops = (agent.paths.private_fragments, agent.fragments)  # the user may have shared a bucket
    parents = [bucket_folder(top, _BUCKET) for top in tops]
    for folder in (each for parent in parents for each in sorted(parent.glob(f"{stem}*/"))):
        if not folder.is_symlink() and origin in (mirror := Mirror(folder)).sources:
            return mirror
    free = (name for name in numbered(stem) if not any((each / name).exists() for each in parents))
    return Mirror(parents[0] / next(free))


def _folder_copies(
    folder: Path, origin: str, loaded: Container[Path], report: ImportReport
) -> Iterator[tuple[str, bytes | None]]:
    """Yield a copy of each file, so that links between notes hold. None keeps an earlier copy."""
    for path in notes_in(folder, loaded):
        try:
            note = _read_redacted(folder, path, report)
        except UnreadableFragmentError as error:
            report.problems.append(f"{folder / path}: {error}")
            yield path, None
        else:
            if note.body or note.description or note.title:
                yield path, _render(note, f"{origin}/{path}")


def _file_copies(file: Path, origin: str, report: ImportReport) -> Iterator[tuple[str, bytes]]:
    """Yield a copy of each section, named for its heading so that a new one renames no other."""
    try:
        note = demote_title(_read_redacted(file.parent, file.name, report))
    except UnreadableFragmentError as error:
        raise UsageError(f"{file}: {error}") from None
    stem_counts: dict[str, int] = {}
    for breadcrumb, body in sections(note.body):
        stem = "/".join(map(stem_for, breadcrumb or [file.stem]))
        stem_counts[stem] = count = stem_counts.get(stem, 0) + 1
        section = Fragment(
            " > ".join(breadcrumb), body, tags=note.tags, date=note.date, triggers=note.triggers
        )
        yield (
            f"{stem}.md" if count == 1 else f"{stem}.{count}.md",
            _render(section if breadcrumb else replace(note, body=body), origin),
        )


def _read_redacted(folder: Path, path: str, report: ImportReport) -> Fragment:
    # Parse first, since a redaction in place of a value could break the front matter.
    if not path.isprintable():
        raise UnreadableFragmentError("its name is not plain UTF-8 text; rename it")
    note = parse_fragment(Collection("", folder).read(path))
    title, _, body = redact(f"{note.title}\n{note.body}").partition("\n")
    tags = tuple(map(redact, note.tags))
    clean = replace(note, title=title, body=body, description=redact(note.description), tags=tags)
    texts: dict[str, Any] = {
        key: tuple(map(redact, getattr(note.triggers, key))) for key in TRIGGER_LISTS
    }
    aliases = tuple(map(redact, note.aliases))
    clean = replace(clean, triggers=replace(note.triggers, **texts), aliases=aliases)
    if clean != note:
        report.redacted.append(folder / path)
    if note.warning:
        report.problems.append(f"{folder / path}: {note.warning}")
    return clean


def _render(note: Fragment, source: str) -> bytes:
    """Write a copy. It lacks `always` and `hold`, which only the person may give it."""
    return render_fragment(
        note.body,
        title=note.title,
        description=note.description,
        aliases=note.aliases,
        tags=note.tags,
        date=note.date,
        source=source,
        kind=note.triggers.kind,
        **{key: getattr(note.triggers, key) for key in TRIGGER_LISTS},
    )
