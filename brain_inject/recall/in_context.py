"""Keys that name what a model's context holds already, so that recall does not repeat it.

One memory has several keys: its file, its text and its revision. Any of them counts.
"""

import zlib

REVISION_CHARS = 8


def file_key(path: str) -> str:
    """Give the key of a file that the agent has read or written, by absolute or bank path."""
    return f"file:{path}"


def text_key(text: str) -> str:
    """Give the key of a text, such as one that the agent has asked to have remembered."""
    return f"text:{zlib.crc32(ascii(text.split()).encode()):x}"


def revision_key(digest: str) -> str:
    """Give the key of one version of a fragment. An edit changes it, and a rename does not."""
    return f"rev:{digest[:REVISION_CHARS]}"
