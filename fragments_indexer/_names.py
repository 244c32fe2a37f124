"""Which names of files count, and how names are compared."""

import unicodedata

IGNORE_FILE = ".brainignore"
SUFFIXES = (".md", ".markdown", ".mdx", ".mdc", ".txt")


def is_hidden(name: str) -> bool:
    """Say whether a file or folder is left out of every collection."""
    return name.startswith(".") or name == "node_modules"


def composed(text: str) -> str:
    """Join accents to their letters, as a keyboard does. Names saved on macOS keep them apart."""
    return unicodedata.normalize("NFC", text)
