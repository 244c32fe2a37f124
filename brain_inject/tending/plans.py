"""Work out a move or a split. Nothing here writes."""

import os
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.audience import Audience
from brain_inject.bank.fragment_paths import audience_folder, bucket_folder
from brain_inject.bank.mirror import mirror_folder_of
from brain_inject.bank.own_notes import NotePlace
from brain_inject.errors import UsageError
from brain_inject.system.files import true_path
from brain_inject.tending._cutting import Part, cut, cut_to_size, is_too_long
from brain_inject.tending._relinking import Destination, Relinker
from brain_inject.tending._snapshot import BankSnapshot
from brain_inject.tending.changes import Action, ChangePlan, FileEdit, Outcome
from brain_inject.text.names import numbered, stem_for
from fragments_indexer import SUFFIXES, Collection, headings, plain

MAX_PARTS = 200
_MIN_HEADING_WORDS = 3
_IDENTITY_FIELDS = re.compile(
    r"""^["']?(?:title|name|description|aliases|id)["']? *[:=].*\n"""
    r"(?:(?:[ \t\]]|- |\r?\n(?=[ \t])).*\n)*",
    re.MULTILINE | re.IGNORECASE,
)
_SOURCE_FIELD = re.compile(r"\A(---\n(?:(?!---).*\n)*?)source: .*\n")
"""What `import` and `learn` write of a note's origin: a path or a conversation of this machine."""
_DEFINITION = re.compile(r"^ {0,3}(\[[^\[\]\n]+\]):[ \t]*\S[^\r\n]*", re.MULTILINE)
_BULLET = re.compile(r"\A {0,3}[-*+] ")


def plan_move(
    agent: Agent, name: str, to: str = "", audience: Audience | None = None
) -> ChangePlan:
    """Put a fragment in a bucket, or give it the new path that `to` is if it has a suffix.

    With another audience it keeps its bucket, unless `learn` or `import` has written it.
    """
    snapshot = BankSnapshot.read(agent)
    place = _own_place(agent, old := snapshot.find(name))
    audience = audience or place.audience
    top = agent.fragments if audience == "team" else audience_folder(agent, audience)
    # Release 0.1.0 keeps `learned` out of git only if it makes that folder itself.
    leaves_bucket = audience != place.audience and mirror_folder_of(place.file, place.folder)
    new = PurePosixPath(to or ("." if leaves_bucket else place.path))
    if not new.name.lower().endswith(SUFFIXES):
        new /= PurePosixPath(place.path).name
    target = NotePlace(audience, top, str(_as_on_disk(top, new)))
    _check_destination(agent, target, place)

    def destination(path: str, heading: str) -> tuple[str, str]:
        return target.path if path == old else path, heading

    text = _SOURCE_FIELD.sub(r"\1", snapshot.texts[old]) if leaves_bucket else snapshot.texts[old]
    return _plan("move", snapshot, old, {target.path: text}, destination, target)


def plan_split(agent: Agent, name: str, at: Sequence[int] = ()) -> ChangePlan:
    """Leave the first part in the file, and put each other part in a new one beside it."""
    snapshot = BankSnapshot.read(agent)
    place = _own_place(agent, old := snapshot.find(name))
    original = snapshot.texts[old]
    too_long = is_too_long(original)
    pieces = cut_to_size(original) if too_long and not at else cut(original, at)
    if len(pieces.parts) < 2:
        raise UsageError(
            f"{old} has no sections, items or paragraphs to split; name a line with --at"
        )
    if len(pieces.parts) > MAX_PARTS and not too_long:
        raise UsageError(f"{old} would make over {MAX_PARTS} fragments; name some lines with --at")
    first, *rest = pieces.parts
    newline = "\r\n" if "\r\n" in original else "\n"
    title = snapshot.title_of(old)
    title = "" if title == first.heading else title  # only the first of several
    shared_fields = _IDENTITY_FIELDS.sub("", pieces.front_matter)
    texts = {old: pieces.front_matter + pieces.title + first.head + first.body}
    anchor_paths = dict.fromkeys(_anchors(texts[old]), (old, False))
    for part in rest:
        heading = _heading(part, title)
        path = _free_path(agent, old, heading or plain(part.body), texts)
        opening = (shared_fields if re.search("[:=]", shared_fields) else "") + (
            f"# {heading}{newline * 2}" if heading else ""
        )
        texts[path] = opening + _body(part)
        anchor_paths = dict.fromkeys(_anchors(part.body), (path, False)) | anchor_paths
        anchor_paths.setdefault(_slug(part.heading), (path, True))

    def destination(path: str, heading: str) -> tuple[str, str]:
        if path != old or not heading:
            return path, heading
        anchor_path, is_title = anchor_paths.get(_slug(unquote(heading)), (old, False))
        return anchor_path, "" if is_title else heading

    definitions = list(_DEFINITION.finditer(original))
    texts = {path: _with_definitions(text, definitions, newline) for path, text in texts.items()}
    return _plan("split", snapshot, old, texts, destination, place)


def _plan(
    action: Action,
    snapshot: BankSnapshot,
    old: str,
    texts: Mapping[str, str],
    destination: Destination,
    target: NotePlace,
) -> ChangePlan:
    """Plan to put `texts` in the place of `old`. New files go to the audience of `target`."""
    agent, source = snapshot.agent, snapshot.agent.notes.place_of(old)

    def may_name(note: str, linked: str) -> bool:
        """A private name must not get into git, or into other projects, by a mended link."""
        own, other = (target if p in texts else agent.notes.place_of(p) for p in (note, linked))
        return own.folder != agent.notes.main and own.audience in ("private", other.audience)

    relinker = Relinker(snapshot, snapshot.replacing(old, texts), destination, may_name)
    before: dict[NotePlace, str] = {source: snapshot.texts[old]}
    after: dict[NotePlace, str] = {}
    relinked = []
    for path in sorted(relinker.new.texts):
        text = relinker.relink(old if path in texts else path, path)
        if path in texts:
            after[target._replace(path=source.path if path == old else path)] = text
        elif text != snapshot.texts[path]:
            place = agent.notes.place_of(path)
            before[place], after[place] = snapshot.texts[path], text
            relinked.append(path)
    edits = tuple(
        FileEdit(place.path, before.get(place), after.get(place), place.audience)
        for place in sorted({*before, *after})
        if before.get(place) != after.get(place)
    )
    outcome = Outcome(action, old, tuple(texts), tuple(relinked), target.audience)
    mode, worktree = source.file.stat().st_mode & 0o777, agent.root if agent.main_root else ""
    return ChangePlan(outcome, edits, mode, agent=agent.id, worktree=worktree)


def _own_place(agent: Agent, path: str) -> NotePlace:
    if (place := agent.notes.place_of(path)).folder == agent.notes.main:
        raise UsageError(f"{path} is not on this branch; change it in {agent.main_root}")
    audience_folder(agent, place.audience)
    return place


def _as_on_disk(top: Path, path: PurePosixPath) -> PurePosixPath:
    """Spell a path's folders as they are on disk.

    On macOS, `OPS/a.md` would land in `ops`, while its links and feedback named `OPS`.
    """
    folder = bucket_folder(top, str(path.parent))
    existing = next(each for each in (folder, *folder.parents) if each.is_dir())
    on_disk = true_path(existing) / folder.relative_to(existing)
    return PurePosixPath(*on_disk.parts[len(top.parts) :], path.name)


def _check_destination(agent: Agent, target: NotePlace, old: NotePlace) -> None:
    new = PurePosixPath(target.path)
    if target == old:
        raise UsageError(f"{old.path} is there already")
    if not new.name.isprintable() or Collection(OWN, target.folder).skips(new):
        raise UsageError(f"{str(new)!r} would be left out of the index; choose another place")
    if any(os.path.lexists(at / new) and at / new != old.file for at in agent.notes.folders):
        raise UsageError(f"{new} exists; give a new name, such as {new.with_stem(new.stem + '-2')}")
    if blocked := next((p for p in new.parents if (target.folder / p).is_file()), None):
        raise UsageError(f"{blocked} is a file, so it cannot be a bucket")


def _free_path(agent: Agent, old: str, words: str, taken: Mapping[str, str]) -> str:
    sibling = PurePosixPath(old).with_name
    paths = (str(sibling(f"{name}.md")) for name in numbered(stem_for(words)))
    return next(p for p in paths if p not in taken and not agent.notes.file_of(p).exists())


def _heading(part: Part, title: str) -> str:
    """Return a part's heading. A short one, such as "Setup", gets the title before it."""
    heading = " ".join(part.heading.split())
    needs_title = title and 0 < len(heading.split()) < _MIN_HEADING_WORDS
    return f"{title}: {heading}" if needs_title else heading


def _body(part: Part) -> str:
    """Return a part's body, without the bullet if it is a single list item."""
    body = part.body.lstrip("\r\n")
    if not part.heading and (bullet := _BULLET.match(body)):
        item = " " * bullet.end() + body[bullet.end() :]
        if (unindented := textwrap.dedent(item))[:1].strip():
            return unindented
    return body


def _with_definitions(text: str, definitions: Iterable[re.Match[str]], newline: str) -> str:
    """Append the footnotes and link references that a part uses, wherever they stood."""
    folded = text.casefold()
    missing = [
        found[0]
        for found in definitions
        if (label := found[1].casefold()) in folded and f"{label}:" not in folded
    ]
    return (newline * 2).join([text.rstrip(), *missing]) + newline


def _anchors(text: str) -> list[str]:
    """Return the slugs of a text's headings, and of its Obsidian `^id` blocks."""
    names = [heading.text for heading in headings(text)]
    return list(map(_slug, names + re.findall(r" \^([\w-]+)\s*$", text, re.MULTILINE)))


def _slug(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())
