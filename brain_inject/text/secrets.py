"""Find credentials and `<private>` text, and take them out.

The rules are those of detect-secrets, with a few for what it lacks. They load on first use, which
takes a moment, so nothing on a prompt's path may call this. No credential is ever tried out.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

PRIVATE = "private text"
"""The kind of a span that lies inside `<private>` tags."""

_EXTRA_RULES = {
    "API key": r"(?<![\w-])(?:sk-|sk_test_|gsk_|xai-|pplx-|hf_|AIza|GOCSPX-|whsec_)"
    r"(?=[a-z_-]{0,40}[A-Z\d])(?=[\w-]{0,40}[A-Za-z\d]{12})[\w-]{20,}",
    "access token": r"(?<![\w-])(?:github_pat_|gl(?:pat|dt|rt)-|pypi-AgE|dop_v1_|ya29\.|xapp-\d-"
    r"|AGE-SECRET-KEY-1)[\w-]{20,}",
    "authorization header": r"(?i:\bbearer|\bauthorization['\"]?: ?['\"]?(?:basic|token)) +"
    r"((?=[\w.~+/-]{0,80}[\d=])[\w.~+/=-]{12,})",
    "password on a command line": r"(?:\s--(?:[a-z]{1,12}-){0,2}"
    r"(?:password|token|secret|api-?key) +(?=['\"]|[^\s'\"]{0,60}\d)"
    r"|\bcurl\b[^\n|;&]{0,300}?\s(?:-u ?|--user[ =])['\"]?[^\s:'\"]{0,100}:"
    r"|\b(?:mysql|mariadb)[a-z-]{0,8} (?:[^\n|;&]{0,300}? )??-p"
    r"|\b(?:sshpass|docker login)(?: [^\n|;&]{0,100}?)?? -p +"
    r"|\bredis-cli(?: [^\n|;&]{0,100}?)?? -a +"
    r"|\b(?:PASSWORD|IDENTIFIED BY) (?='))"
    r"('[^'\n]{1,200}'|\"[^\"\n]{1,200}\"|[^\s'\"`;-][^\s'\"`;]{3,200})",
    # The library's rules for the next three miss common forms, or take quadratic time.
    "password in a URL": r"://[^\s:/@]{0,200}:([^\s/]{1,200})@",
    "JSON Web Token": r"(?<![\w-])eyJ[\w=-]{8,}+\.[\w=-]{8,}+(?:\.[\w=-]+)?",
    "private key": r"-{0,5}BEGIN[A-Z\d ]{0,30} PRIVATE KEY(?: BLOCK)?-*(?=\s|\\n)"
    r"(?:(?:[\s>]|\\[nr])*+(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*|[\w+/=]{16,}+))++"
    r"(?:[\s\w+/=>\\]{0,40}-+END[A-Z\d ]{0,50}-*)?",
}
_REPLACED_RULES = ("Basic Auth Credentials", "JSON Web Token", "Private Key")
_ASSIGNMENT = (
    r"(?i:{names})(?:[_-]?(?i:key(?:_base)?))?[\]'\"`*]{{0,2}}"
    r"(?: ?(?::=|=>|[:=])\*{{0,2}} {{0,4}}| is )"
    r"(?:\"([^\s\"]{{6,200}})\"|'([^\s']{{6,200}})'|`?([^\s'\"`,;]{{6,200}}))"
)
_IN_SHELL_LINE = re.compile(
    r"(\b[A-Z\d_]{0,60}(?:PASSWORD|PASSWD|_PWD|SECRET|TOKEN|KEY)="
    r"|(?i:\bcookie: ?)"
    r"|\bsecrets? (?:set|put|create)\b[^\n|;&]{0,200}?\s(?:--body|--value|-b)[ =]"
    r"|\b(?:echo|printf) (?=[^\n|;&]{1,200}\| *(?:sudo|[^\n|;&]{0,200}(?:-stdin|secrets? ))))"
    r"(?!['\"]?\$|\[redacted)"
    r"(?:(?i:(?<=cookie:)|(?<=cookie: ))[^'\"\n]{1,2000}|'[^'\n]*'|\"[^\"\n]*\"|[^\s'\";|&]+)"
)
_PLACEHOLDER = re.compile(r"[$<{\[%*…]|\.\.\.|(?i:x{4}|your|pass(?:word)?$)")
_CODE = re.compile(r"[\w.]+[(\[]|[~.]?/[a-z]+/|https?://|[A-Z]+(?:_[A-Z\d]+)+\W?$|[\d._]+\W?$")
_REST_OF_TOKEN = re.compile(r"[\w+/=-]*", re.ASCII)
_PRIVATE_TAG = re.compile(r"<(/?)private(?:\s[^<>]{0,200})?>", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class SecretSpan:
    """Where a secret stands in a text. It does not hold the secret, so it is safe to print."""

    kind: str
    start: int
    end: int


def redact(text: str) -> str:
    """Put `[redacted]` in place of each credential and each private passage."""
    kept, start = [], 0
    for span in find_secrets(text):
        kept.append(text[start : span.start])
        start = span.end
    return "[redacted]".join([*kept, text[start:]])


def redact_command(line: str) -> str:
    """Redact a shell line, in which a value's place gives it away even if it is a plain word."""
    return _IN_SHELL_LINE.sub(r"\1[redacted]", redact(line))


def find_secrets(text: str) -> list[SecretSpan]:
    """Give what `redact` would take out, in order and without overlaps."""
    merged: list[SecretSpan] = []
    spans = [*_private_spans(text), *_token_spans(text), *_assignment_spans(text)]
    for span in sorted(spans, key=lambda each: each.start):
        if merged and span.start < (last := merged[-1]).end:
            merged[-1] = SecretSpan(last.kind, last.start, max(last.end, span.end))
        else:
            merged.append(span)
    return merged


def _private_spans(text: str) -> Iterator[SecretSpan]:
    """Find `<private>` passages.

    Tags nest, and one that is never closed hides the rest. A tag in backticks does not count.
    """
    depth = start = 0
    for tag in _PRIVATE_TAG.finditer(text):
        if text[tag.start() - 1 : tag.start()] == "`" == text[tag.end() : tag.end() + 1]:
            continue
        if not tag[1]:
            start, depth = start if depth else tag.start(), depth + 1
        elif depth and not (depth := depth - 1):
            yield SecretSpan(PRIVATE, start, tag.end())
    if depth:
        yield SecretSpan(PRIVATE, start, len(text))


def _token_spans(text: str) -> Iterator[SecretSpan]:
    """Find credentials by their shape."""
    for kind, rule in _rules():
        end = 0
        while match := rule.search(text, end):
            # A rule's group is the secret within its context, unless it is just a prefix.
            group = 1 if match.lastindex and match.start(1) > match.start() else 0
            secret = match[group].strip(" \t\n\"'=:")
            start = text.index(secret, match.start(group))
            rest = _REST_OF_TOKEN.match(text, start + len(secret))  # a key may be longer
            end = max(rest.end() if rest else 0, match.start() + 1)
            if secret and not _PLACEHOLDER.match(secret):
                yield SecretSpan(kind, start, end)


def _assignment_spans(text: str) -> Iterator[SecretSpan]:
    """Find credentials by the name that they are assigned to, as in `DB_PASSWORD=...`."""
    for match in _assignment_rule().finditer(text):
        group = match.lastindex or 0
        value, quoted = match[group], group < 3
        wordlike = re.fullmatch(r"[^\W\d]+(?:[./-][^\W\d]+)*[.:!?)]*", value)
        random_letters = len(value) >= 16 and len(re.findall("[A-Z]", value)) * 3 > len(value)
        if _PLACEHOLDER.match(value) or _CODE.match(value):
            continue
        if quoted or not wordlike or random_letters:
            yield SecretSpan("password or key", *match.span(group))


@cache
def _rules() -> list[tuple[str, re.Pattern[str]]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    library_rules = [
        (kind, rule)
        for kind, plugin in sorted(get_mapping_from_secret_type_to_class().items())
        if kind not in _REPLACED_RULES
        for rule in getattr(plugin, "denylist", ())
    ]
    extra_rules = [(kind, re.compile(rule, re.ASCII)) for kind, rule in _EXTRA_RULES.items()]
    return extra_rules + library_rules


@cache
def _assignment_rule() -> re.Pattern[str]:
    from detect_secrets.plugins.keyword import DENYLIST

    names = [name for name in DENYLIST if ".*" not in name]
    return re.compile(_ASSIGNMENT.format(names="|".join([*names, "passphrase", "access_?key"])))
