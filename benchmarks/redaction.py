"""Measure redaction both ways: credentials that stay, and real text that goes.

python -m benchmarks.redaction DATA [--show]
"""

import argparse
import random
import re
import string
import zipfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks._data import CASES, read_rows
from brain_inject.text.secrets import find_secrets, redact

_TRIES = 20
_WORDS = ("open", "sesame", "walrus", "copper", "meadow", "pilot", "summer", "tiger")


def made_up(kind: str, draw: random.Random) -> str:
    """Make a credential of one of the kinds that the forms name."""

    def noise(alphabet: str, length: int) -> str:
        return "".join(draw.choices(alphabet, k=length))

    both = string.ascii_letters + string.digits
    return {
        "word": "".join(draw.sample(_WORDS, 2)),
        "phrase": " ".join(draw.sample(_WORDS, 4)),
        "weak": f"{draw.choice(_WORDS)}{draw.randrange(10, 3000)}",
        "strong": f"{noise(both, 5)}{noise('!@#^*', 1)}{noise(both, 6)}{draw.randrange(10)}",
        "letters": noise(string.ascii_letters, 24),
        "token": noise(both, 32),
        "hex": noise("0123456789abcdef", 32),
        "base64": noise(f"{both}+/", 43) + "=",
    }[kind]


def forms() -> list[str]:
    """Give the everyday ways of writing a credential. Each has one `{kind}` for it."""
    lines = (CASES / "secret-forms.txt").read_text().splitlines()
    return [line.replace("\\n", "\n").replace("\\t", "\t") for line in lines]


def filled(form: str, draw: random.Random) -> tuple[str, str]:
    """Give a form with a made-up credential in it, and the credential."""
    (kind,) = re.findall(r"\{(\w+)\}", form)
    return form.replace(f"{{{kind}}}", secret := made_up(kind, draw)), secret


def real_texts(data: Path) -> list[str]:
    """Give every distinct note, prompt, reply, command and error line of the real projects."""
    with zipfile.ZipFile(data / "real-projects.zip") as archive:
        names = ("/notes.jsonl", "/sessions.jsonl", "/earlier.jsonl")
        files = (zipfile.Path(archive, n) for n in archive.namelist() if n.endswith(names))
        return sorted({text for file in files for text in _strings(read_rows(file))})


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def report(data: Path, *, show: bool = False) -> None:
    """Plant credentials between real passages, and redact the real text as it is."""
    texts, draw = real_texts(data), random.Random(0)
    kept = []
    for form in forms():
        for _ in range(_TRIES):
            line, secret = filled(form, draw)
            clean = redact(f"{draw.choice(texts)[:300]}\n{line}\n{draw.choice(texts)[:300]}")
            if secret[:8] in clean or secret[-8:] in clean:
                kept.append(form)
    tries = len(forms()) * _TRIES
    print(f"planted: {tries - len(kept)} of {tries} removed, in {len(forms())} forms")
    spans = [(text, span) for text in texts for span in find_secrets(text)]
    values = {text[span.start : span.end] for text, span in spans}
    size = sum(map(len, texts)) / 1e6
    print(f"real: {len(spans)} places and {len(values)} values redacted in {size:.1f} MB")
    if show:
        for form in dict.fromkeys(kept):
            print(f"kept {kept.count(form):2}  {form!r}")
        for text, span in spans:
            before, after = text[: span.start][-40:], text[span.end :][:20]
            print(f"took {before!r} {text[span.start : span.end][:60]!r} {after!r}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", action="store_true", help="print each mistake")
    asked = parser.parse_args()
    report(asked.data, show=asked.show)
