"""Tell a note's prose from what only surrounds it: pictures, tags, labels and encoded data."""

import re

_MAX_LABEL_CHARS = 80

_DATA_URI = re.compile(
    r"\bdata:[\w.+/-]{0,80}(?:;[\w=.-]{1,40}){0,4},"
    r"(?:[\w+/=%.~-]{32,}+(?:\n[A-Za-z\d+/=]++(?=[\n)\"'>]|\Z))*+[^\s)\"'>]*+"
    r"|(?:<|%3C)svg\b(?:(?!data:).)*?(?:<|%3C)(?:/|%2F)svg(?:>|%3E))",
    re.ASCII,
)
_LONG_URL = re.compile(r"(https?://[^\s)\"'>]{100})[^\s)\"'>]{300,}")

_TARGET = r"(?:\((?:[^()\n]|\([^()\n]*+\))*+\)|\[[^\]\n]*+\])"
_PICTURE = rf"!\[\[[^\]\n]*+\]\]|!\[[^\]\n]*+\]{_TARGET}"
_DECORATION = re.compile(
    rf"^(?:[ \t,]*+(?:{_PICTURE}|\[(?:{_PICTURE})\]{_TARGET}"
    r"|</?(?:img|p|div|a|br|picture|source|center|figure)\b[^<>]*+>"
    r"|\[[^\]\n]++\]: *+(?:<>|$)"  # the definition of a picture whose data has been taken out
    r"|(?:[*_]*+[Tt]ags[*_:]++ *+)?#[^\W\d][\w/-]*+"
    r"|[-*_]{3,}+))++[ \t]*+$",
    re.MULTILINE,
)
_OPENING_DECORATION = re.compile(rf"(?:{_DECORATION.pattern}\s*\n)*+", re.MULTILINE)
_LABEL = re.compile(r"[-*_> ]*+\w[\w ]{0,24}[*_]*+::?[*_]*+ \S+(?: \S+){0,2}")
_SIGN_OF_CONTENT = re.compile(r"[.!?。！？][*_)\"]*$|^(?:```|~~~)")


def without_blobs(markdown: str) -> str:
    """Take out data URIs, and cut short the links that carry a whole document."""
    return _LONG_URL.sub(r"\1…", _DATA_URI.sub("", markdown))


def without_decoration(markdown: str) -> str:
    """Take out the lines that hold only pictures, tags or a rule."""
    return _DECORATION.sub("", markdown).strip()


def from_first_prose(markdown: str) -> str:
    """Take out such lines only at the start. Further on, they may be part of a block of code."""
    return _OPENING_DECORATION.sub("", markdown, count=1)


def is_label(text: str, *, under_heading: bool) -> bool:
    """Say whether a text is only lines like `Status: resolved`, or `Accepted` under a heading."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return (len(lines) == 1 or not under_heading) and all(
        len(line) <= _MAX_LABEL_CHARS
        and (_LABEL.fullmatch(line) or not _SIGN_OF_CONTENT.search(line))
        for line in lines
    )
