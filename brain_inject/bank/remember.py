"""Write a new fragment."""

import datetime as dt
import json
import re
import unicodedata
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.audience import Audience
from brain_inject.bank.fragment_paths import (
    audience_folder,
    bucket_folder,
    existing_path,
    file_to_change,
)
from brain_inject.errors import UsageError
from brain_inject.system.files import replace_file
from brain_inject.text.front_matter import render_fields
from brain_inject.text.names import numbered, stem_for
from brain_inject.text.secrets import PRIVATE, find_secrets, redact

if TYPE_CHECKING:
    from fragments_indexer import Fragment, Triggers

MAX_TEXT_BYTES = 1024 * 1024
_MAX_TAGS_CHARS = _MAX_TRIGGERS_CHARS = 8000


def remember(
    agent: Agent,
    text: str,
    bucket: str = "",
    tags: Sequence[str] = (),
    *,
    triggers: Mapping[str, object] | None = None,
    replaces: str = "",
    audience: Audience | None = None,
    not_secret: bool = False,
) -> Path:
    """Save a text as a fragment, without its secrets. The same text twice makes one file.

    `triggers` are keys of front matter. The fragment that it `replaces` is forgotten, and gives
    the new one its bucket and audience unless others are named. Any other is the team's.
    With `not_secret`, what only looks like a credential stays.
    """
    fields = {key: value for key, value in (triggers or {}).items() if value}
    if paths := fields.get("paths"):  # an agent mostly sees absolute ones
        each_path = paths if isinstance(paths, list | tuple) else [paths]
        fields["paths"] = [str(each).removeprefix(f"{agent.root}/") for each in each_path]
    body = _validate_text(text)
    content = _compose(redact(body, credentials=not not_secret), tags, fields)
    if not replaces:
        return _write(agent, audience_folder(agent, audience or "team"), bucket, content)
    from brain_inject.bank.forget import forget
    from brain_inject.bank.mirror import mirror_folder_of

    old = file_to_change(agent, path := existing_path(agent, replaces))
    place = agent.notes.place_of(path)
    top = audience_folder(agent, audience or place.audience)
    # The text may be there already, from the try at which the old note was named as very near.
    is_there = _holds(bucket_folder(top, bucket) / f"{stem_for(content.title)}.md", content)
    if not (bucket or is_there or mirror_folder_of(old, place.folder)):
        bucket = str(Path(place.path).parent)
    # It is written first, so that it leaves the old one's name free for `forget --undo`.
    if (file := _write(agent, top, bucket, content)) != old:
        forget(agent, f"{OWN}:{path}")
    return file


def checked_fields(**fields: object) -> "Triggers":
    """Read triggers that were given as options, and refuse any that could not work."""
    from fragments_indexer import read_triggers

    def as_written(value: object) -> object:
        if isinstance(value, list | tuple):
            return [as_written(each) for each in value]
        return "true" if value is True else redact(" ".join(str(value).split()))

    triggers, warnings = read_triggers({k: as_written(v) for k, v in fields.items() if v})
    if warnings:
        raise UsageError(warnings[0])
    return triggers


class _Content(NamedTuple):
    title: str
    head: str
    """The opening lines, with today's date, in which two copies of one text may differ."""
    rest: bytes


def _compose(body: str, tags: Sequence[str], triggers: Mapping[str, object]) -> _Content:
    note, keys = _parse_front_matter(body)
    if tags and note and note.tags:
        raise UsageError("the note's front matter has tags; add to them, and leave out --tag")
    date_line = "" if "date" in keys else f"date: {dt.datetime.now().astimezone().date()}\n"
    tags_line = f"tags: {json.dumps(list(tags), ensure_ascii=False)}\n" if tags else ""
    if len(tags_line) > _MAX_TAGS_CHARS:  # or the front matter would be too long to be indexed
        raise UsageError(f"the tags are over {_MAX_TAGS_CHARS:,} characters in all")
    lines = date_line + tags_line + (_trigger_lines(triggers, keys, note) if triggers else "")
    if note:
        from fragments_indexer import with_front_matter

        title, whole = note.title or note.body, with_front_matter(body, lines, first=True)
    else:
        title, whole = body.partition("\n")[0], f"---\n{lines}---\n{body}"
    *head, rest = f"{whole}\n".split("\n", 2 if date_line else 1)
    return _Content(title, "\n".join([*head, ""]), rest.encode(errors="replace"))


def _trigger_lines(fields: Mapping[str, object], keys: Set[str], note: "Fragment | None") -> str:
    own = note.triggers.fields if note else {}
    if twice := (keys | own.keys()) & fields.keys():
        raise UsageError(f"the note's front matter has `{min(twice)}`; give it in one place only")
    checked = checked_fields(**own, **fields).fields
    lines = render_fields(**{key: value for key, value in checked.items() if key not in own})
    if len(lines) > _MAX_TRIGGERS_CHARS:
        raise UsageError(f"the triggers are over {_MAX_TRIGGERS_CHARS:,} characters in all")
    return lines


def _write(agent: Agent, top: Path, bucket: str, content: _Content) -> Path:
    (title, head, rest), folder = content, bucket_folder(top, bucket)
    for name in numbered(stem_for(title)):
        path = str((file := folder / f"{name}.md").relative_to(top))
        _refuse_ignored(top, path)
        folder.mkdir(parents=True, exist_ok=True)
        others = (agent.fragments, agent.paths.private_fragments, agent.paths.everywhere_fragments)
        if not file.exists() and any((each / path).exists() for each in others):
            continue  # another audience's note has that name
        try:
            file.touch(exist_ok=False)  # claims the name against another writer
        except FileExistsError:
            if _holds(file, content):
                break
        else:
            try:
                replace_file(file, head.encode() + rest)
            except OSError as error:
                file.unlink()
                raise UsageError(f"cannot save {file}: {error.strerror}") from None
            _drop_old_marks(agent, path)
            break
    return file


def _refuse_ignored(top: Path, path: str) -> None:
    if not (rules := top / ".brainignore").exists():
        return  # and the indexer, which is slow to import, is not needed
    from fragments_indexer import Collection, IndexerError

    with suppress(IndexerError):  # a file that cannot be read is reported when the note is indexed
        if Collection(OWN, top).skips(PurePosixPath(path)):
            raise UsageError(
                f"nothing was saved: {rules} ignores {path}, so it would never be recalled;"
                " choose another bucket"
            )


def _holds(file: Path, content: _Content) -> bool:
    head_lines = content.head.count("\n")
    return file.is_file() and file.read_bytes().split(b"\n", head_lines)[-1] == content.rest


def front_matter_warning(text: str) -> str:
    """Say what cannot be read of the front matter of a text that was remembered, if anything."""
    note, _ = _parse_front_matter(_validate_text(text))
    return redact(note.warning) if note and note.warning else ""


def secret_warning(text: str, *, not_secret: bool = False) -> str:
    """Give a warning that names the kinds of secret in a text, or "" if it has none."""
    kinds = dict.fromkeys(span.kind for span in find_secrets(text, credentials=not not_secret))
    if not kinds:
        return ""
    way_back = "; if it is none, the user can save the text with `remember --not-secret`"
    warning = f"the note held a secret ({', '.join(kinds)}), which was saved as [redacted]"
    return warning + (way_back if kinds.keys() != {PRIVATE} else "")


def _drop_old_marks(agent: Agent, path: str) -> None:
    """Clear the feedback that a deleted fragment has left under a new one's name."""
    if agent.paths.feedback.exists():
        from brain_inject.bank.marks import FeedbackFile

        with suppress(UsageError):  # feedback that cannot be read has no effect
            FeedbackFile(agent).clear(path)


def _parse_front_matter(text: str) -> tuple["Fragment | None", set[str]]:
    """Parse a text that may have front matter or a comment above its title, and give its keys."""
    if not text.startswith(("---", "+++", "<!--", "%%")):
        return None, set()
    from fragments_indexer import UnreadableFragmentError, front_matter_keys, parse_fragment

    try:
        return parse_fragment(text.encode()), front_matter_keys(text)
    except UnreadableFragmentError as error:
        raise UsageError(f"the note cannot be read: {error}") from None


def _validate_text(text: str) -> str:
    if len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise UsageError("the text is over 1 MB; save it as a file in .brain/fragments instead")
    if re.search("[\0\ud800-\udfff]", text):
        raise UsageError("the text is not UTF-8")
    if not (body := unicodedata.normalize("NFC", text).removeprefix("\ufeff").strip()):
        raise UsageError("there is nothing to remember: the text is empty")
    return re.sub(r"\r\n?", "\n", body)
