"""Write a new fragment."""

import datetime as dt
import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from brain_inject.bank.agent import Agent
from brain_inject.bank.fragment_paths import bucket_folder
from brain_inject.errors import UsageError
from brain_inject.system.files import replace_file
from brain_inject.text.names import numbered, stem_for
from brain_inject.text.secrets import find_secrets, redact

if TYPE_CHECKING:
    from fragments_indexer import Fragment

MAX_TEXT_BYTES = 1024 * 1024
_MAX_TAGS_CHARS = 8000


def remember(agent: Agent, text: str, bucket: str = "", tags: Sequence[str] = ()) -> Path:
    """Save a text as a fragment, without its secrets. The same text twice makes one file."""
    body = redact(_validate_text(text))
    today = dt.datetime.now().astimezone().date()
    head, title = f"---\ndate: {today}\n", body.partition("\n")[0]
    if note := _parse_front_matter(body):
        if tags and note.tags:
            raise UsageError("the note's front matter has tags; add to them, and leave out --tag")
        if note.date or note.warning:
            head = "---\n"
        title = note.title or note.body
    tags_line = f"tags: {json.dumps(list(tags), ensure_ascii=False)}\n" if tags else ""
    after_tags = body.partition("\n")[2] if note else f"---\n{body}"
    if len(tags_line) > _MAX_TAGS_CHARS:  # or the front matter would be too long to be indexed
        raise UsageError(f"the tags are over {_MAX_TAGS_CHARS:,} characters in all")
    rest = f"{tags_line}{after_tags}\n".encode(errors="replace")
    folder = bucket_folder(agent, bucket)
    folder.mkdir(parents=True, exist_ok=True)
    for name in numbered(stem_for(title)):
        file = folder / f"{name}.md"
        try:
            file.touch(exist_ok=False)  # claims the name against another writer
        except FileExistsError:
            if file.is_file() and file.read_bytes().split(b"\n", head.count("\n"))[-1] == rest:
                break
        else:
            try:
                replace_file(file, head.encode() + rest)
            except OSError as error:
                file.unlink()
                raise UsageError(f"cannot save {file}: {error.strerror}") from None
            _drop_old_marks(agent, file)
            break
    return file


def secret_warning(text: str) -> str:
    """Give a warning that names the kinds of secret in a text, or "" if it has none."""
    if kinds := dict.fromkeys(span.kind for span in find_secrets(text)):
        return f"the note held a secret ({', '.join(kinds)}), which was saved as [redacted]"
    return ""


def _drop_old_marks(agent: Agent, file: Path) -> None:
    """Clear the feedback that a deleted fragment has left under a new one's name."""
    if agent.paths.feedback.exists():
        from brain_inject.bank.marks import FeedbackFile

        with suppress(UsageError):  # feedback that cannot be read has no effect
            FeedbackFile(agent).clear(file.relative_to(agent.fragments).as_posix())


def _parse_front_matter(text: str) -> "Fragment | None":
    """Parse a text that has its own front matter, as a piped file may. Give None if it has none."""
    if not text.startswith("---"):
        return None
    from fragments_indexer import UnreadableFragmentError, parse_fragment

    try:
        note = parse_fragment(text.encode())
    except UnreadableFragmentError as error:
        raise UsageError(f"the note cannot be read: {error}") from None
    return None if note.body.startswith("---") else note


def _validate_text(text: str) -> str:
    if len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise UsageError("the text is over 1 MB; save it as a file in .brain/fragments instead")
    if re.search("[\0\ud800-\udfff]", text):
        raise UsageError("the text is not UTF-8")
    if not (body := unicodedata.normalize("NFC", text).removeprefix("\ufeff").strip()):
        raise UsageError("there is nothing to remember: the text is empty")
    return body
