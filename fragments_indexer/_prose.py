"""Find what editors treat specially outside code: comments, which they hide, and `#tags`."""

import re

_CODE = (
    r"^[ \t>]*+(?:[-*+] |\d+\. )?(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+).*?(?:\n[ \t>]*+(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`++)(?:[^`\n]++|(?!(?P=ticks))`++){0,20}+(?P=ticks)"
)
_COMMENT = (
    r"<!--(?:(?!<!--|-->).)*+-->"
    r"|\{/\*(?:(?!\{/\*|\*/\}).)*+\*/\}"  # MDX
    # Obsidian's. Two signs may also start a cell in a notebook, or stand for a percent sign.
    r"|^[ \t]*+%%(?:(?!%%).)*+%%(?=[ \t]*+$)(?<!\w %%)"
    r"|^[ \t]*+%%\s(?:(?!%%).)*+%%(?=[ \t]*+$)"
    r"|%%(?<![\w'\"%]%%)(?:\s(?:(?!%%|\n\n).)*+|(?:(?!%%|\n\n).)*+(?<! ))%%(?!\w)"
)
_CODE_OR_COMMENT = re.compile(rf"{_CODE}|(?P<comment>{_COMMENT})", re.MULTILINE | re.DOTALL)
_CODE_OR_TAG = re.compile(
    rf"{_CODE}|#(?<!\S#)(?P<tag>[^\W\d][\w/-]{{0,60}}+)", re.MULTILINE | re.DOTALL
)
_COLOUR = re.compile(r"(?=.*\d|(.)\1\1)(?:[\da-f]{3}){1,2}(?:[\da-f]{2})?", re.IGNORECASE)
_GAP = "\0"
_MAX_TAGS = 50


def without_comments(markdown: str) -> tuple[str, str]:
    """Give a text without its comments, and the comments."""
    if not any(opening in markdown for opening in ("<!--", "%%", "{/*")):
        return markdown, ""
    comments = []

    def take_out(match: re.Match[str]) -> str:
        if not match["comment"]:
            return match[0]
        comments.append(match[0])
        return _GAP

    rest = _CODE_OR_COMMENT.sub(take_out, markdown)
    rest = re.sub(rf"^[ \t]*+{_GAP}[ \t{_GAP}]*+\n?", "", rest, flags=re.MULTILINE)
    return re.sub(rf" ?{_GAP}(?!\w)|{_GAP}", "", rest), " ".join(comments)


def inline_tags(markdown: str) -> list[str]:
    """Give the `#tags` of a text. A number such as #12, or a colour such as #fff, is none."""
    tags = dict.fromkeys(match["tag"] for match in _CODE_OR_TAG.finditer(markdown))
    return [tag for tag in tags if tag and not _COLOUR.fullmatch(tag)][:_MAX_TAGS]
