"""Write a new fragment."""

import datetime as dt
import itertools
import json
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from brain_inject._agent import Agent
from brain_inject._files import replace_file
from brain_inject._secrets import find_secrets, redact
from brain_inject.errors import UsageError

MAX_TEXT_BYTES = 1024 * 1024
_NAME_WORDS, _NAME_CHARS = 8, 60


def remember(agent: Agent, text: str, bucket: str = "", tags: Sequence[str] = ()) -> Path:
    """Save a text without its secrets, named for its first words. Twice makes one file."""
    body = redact(_checked(text))
    tagged = f"tags: {json.dumps(list(tags), ensure_ascii=False)}\n" if tags else ""
    rest = f"{tagged}---\n{body}\n".encode(errors="replace")
    stem = stem_for(body.partition("\n")[0])
    folder = bucket_folder(agent, bucket)
    folder.mkdir(parents=True, exist_ok=True)
    for name in itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2))):
        file = folder / f"{name}.md"
        try:
            file.touch(exist_ok=False)  # claims the name against another writer
        except FileExistsError:
            if file.is_file() and file.read_bytes().split(b"\n", 2)[-1] == rest:
                break
        else:
            today = dt.datetime.now().astimezone().date()
            replace_file(file, f"---\ndate: {today}\n".encode() + rest)
            break
    return file


def secret_warning(text: str) -> str:
    """Say what `remember` leaves out of a text, if anything."""
    if kinds := dict.fromkeys(found.kind for found in find_secrets(text)):
        return f"the note held a secret ({', '.join(kinds)}), which was saved as [redacted]"
    return ""


def stem_for(text: str) -> str:
    """Name a file for a text's first words."""
    words = re.findall(r"[^\W_]+", text[:1000].lower())
    return "-".join(words[:_NAME_WORDS])[:_NAME_CHARS].strip("-") or "note"


def bucket_folder(agent: Agent, bucket: str) -> Path:
    """Give a bucket's folder, which must lie inside the bank and be one that is indexed."""
    folder = agent.fragments / bucket
    hidden = any(part.startswith(".") for part in Path(bucket).parts)
    if hidden or not bucket.isprintable() or Path(bucket).is_absolute():
        raise UsageError(f"the bucket {bucket!r} must be a plain subfolder, such as `decisions`")
    if folder.resolve() != folder:
        raise UsageError(f"{folder} is reached through a link, so it is not part of the bank")
    return folder


def _checked(text: str) -> str:
    if len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise UsageError("the text is over 1 MB; save it as a file in .brain/fragments instead")
    if re.search("[\0\ud800-\udfff]", text):
        raise UsageError("the text is not UTF-8")
    if not (body := unicodedata.normalize("NFC", text).removeprefix("\ufeff").strip()):
        raise UsageError("there is nothing to remember: the text is empty")
    return body
