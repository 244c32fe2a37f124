"""Render a fragment's front matter and body as the bytes of its file."""

import json


def render_fragment(body: str, **fields: object) -> bytes:
    """Render a fragment, leaving out empty fields. Values are JSON, which is also valid YAML."""
    return f"---\n{render_fields(**fields)}---\n{body}\n".replace("\0", "").encode(errors="replace")


def render_fields(**fields: object) -> str:
    """Render the lines of front matter for those fields that are not empty."""
    return "".join(
        f"{name}: {json.dumps(_printable(value), ensure_ascii=False)}\n"
        for name, value in fields.items()
        if value
    )


def _printable(value: object) -> object:
    if isinstance(value, bool):
        return value
    if isinstance(value, tuple):
        return [_printable(each) for each in value]
    return "".join(c if c.isprintable() else " " for c in str(value))
