"""Write files so that no crash leaves half of one."""

import os
import shutil
import uuid
from pathlib import Path


def replace_file(file: Path, content: bytes, *, durable: bool = True) -> None:
    """Give a file new content in one step, keeping its permissions and any link to it."""
    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as stream:
            if file.exists():
                shutil.copymode(file, draft)
            stream.write(content)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
