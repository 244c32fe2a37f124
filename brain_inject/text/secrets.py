"""Find credentials and `<private>` text, and take them out.

The rules are those of detect-secrets, with a few for what it lacks. They load on first use, which
takes a moment, so nothing on a prompt's path may call this. No credential is ever tried out.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from brain_inject.text._named_secrets import PLACEHOLDER, named_secrets

PRIVATE = "private text"
"""The kind of a span that lies inside `<private>` tags."""

_ARGUMENTS = r"(?: [^\n|;&`]{0,300}?)??"
_PASSWORD_PLACES = (
    (
        rf"\b(?:curl|http|https|xh){_ARGUMENTS}"
        r"\s(?:-[ua] ?|--(?:user|auth)[ =])['\"]?[^\s:'\"]{0,100}:"
    ),
    rf"\b(?:mysql|mariadb)[a-z-]{{0,8}}{_ARGUMENTS} -p",
    (
        rf"\b(?:sshpass|mongo(?:sh|dump|restore)|(?:docker|podman|az|oc|registry) login)"
        rf"{_ARGUMENTS} -p +"
    ),
    rf"\bredis-cli{_ARGUMENTS} -a +|\bsqlcmd{_ARGUMENTS} -P +|\bldap[a-z]{{3,6}}{_ARGUMENTS} -w +",
    r"\bhtpasswd -[a-zA-Z]{0,3}b[a-zA-Z]{0,3} \S{1,200} \S{1,80} |-pass(?:in|out)? pass:",
    rf"\bsecrets? (?:set|put|create){_ARGUMENTS} (?:--body|--value|-b)[ =]",
    r"\becho (?:-n )?(?=\S{1,200} \| *(?:sudo -S|[^\n|;&]{0,200}--password-stdin))",
    (
        r"(?:\bPASSWORD|(?i:\b(?:with|encrypted|login) password"
        r"|\bidentified (?:with \w{1,40} )?by)) (?=')"
    ),
)
"""What comes before a password where no name gives it away."""
_EXTRA_RULES = {
    "API key": r"(?<![\w-])(?:sk-|sk_test_|gsk_|xai-|pplx-|hf_|AIza|GOCSPX-|whsec_)"
    r"(?=[a-z_-]{0,40}[A-Z\d])(?=[\w-]{0,40}[A-Za-z\d]{12})[\w-]{20,}",
    "access token": r"(?<![\w-])(?:github_pat_|gl(?:pat|dt|rt)-|pypi-AgE|dop_v1_|ya29\.|xapp-\d-"
    r"|AGE-SECRET-KEY-1)[\w-]{20,}",
    "authorization header": r"(?i:\bbearer|\bauthorization['\"]?: ?['\"]?(?:basic|token)) +"
    r"((?=[\w.~+/-]{0,80}[\d=])[\w.~+/=-]{12,})",
    "password on a command line": rf"(?:{'|'.join(_PASSWORD_PLACES)})"
    r"('[^'\n]{1,200}'|\"[^\"\n]{1,200}\"|[^\s'\"`;-][^\s'\"`;]{3,200})",
    "token in a URL": r"://((?=[a-z_-]{0,20}[\dA-Z])[\w-]{20,200})@",
    "cookie": r"(?i:\bcookie): ?(?:[\w.-]{1,40}=[^\s;]{0,15}; ){0,9}[\w.-]{1,40}=([\w%.+/=-]{16,})",
    # The library's rules for the next three miss common forms, or take quadratic time.
    "password in a URL": r"://[^\s:/@]{0,200}:([^\s/]{1,200})@",
    "JSON Web Token": r"(?<![\w-])eyJ[\w=-]{8,}+\.[\w=-]{8,}+(?:\.[\w=-]+)?",
    "private key": r"-{0,5}BEGIN[A-Z\d ]{0,30} PRIVATE KEY(?: BLOCK)?-*(?=\s|\\n)"
    r"(?:(?:[\s>]|\\[nr])*+(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*|[\w+/=]{16,}+))++"
    r"(?:[\s\w+/=>\\]{0,40}-+END[A-Z\d ]{0,50}-*)?",
}
_REPLACED_RULES = ("Basic Auth Credentials", "JSON Web Token", "Private Key")
_IN_SHELL_LINE = re.compile(
    r"(\b[A-Z\d_]{0,60}(?:PASSWORD|PASSWD|_PWD|SECRET|TOKEN|KEY)="
    r"|(?i:\bcookie: ?)"
    r"|\bsecrets? (?:set|put|create)\b[^\n|;&]{0,200}?\s(?:--body|--value|-b)[ =]"
    r"|\b(?:echo|printf) (?=[^\n|;&]{1,200}\| *(?:sudo|[^\n|;&]{0,200}(?:-stdin|secrets? ))))"
    r"(?!['\"]?\$|\[redacted)"
    r"(?:(?i:(?<=cookie:)|(?<=cookie: ))[^'\"\n]{1,2000}|'[^'\n]*'|\"[^\"\n]*\"|[^\s'\";|&]+)"
)
_REST_OF_TOKEN = re.compile(r"[\w+/=-]*", re.ASCII)
_PRIVATE_TAG = re.compile(r"<(/?)private(?:\s[^<>]{0,200})?>", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class SecretSpan:
    """Where a secret stands in a text. It does not hold the secret, so it is safe to print."""

    kind: str
    start: int
    end: int


def redact(text: str, *, credentials: bool = True) -> str:
    """Put `[redacted]` in place of each private passage and, unless told not to, credential."""
    kept, start = [], 0
    for span in find_secrets(text, credentials=credentials):
        kept.append(text[start : span.start])
        start = span.end
    return "[redacted]".join([*kept, text[start:]])


def redact_command(line: str) -> str:
    """Redact a shell line, in which a value's place gives it away even if it is a plain word."""
    return _IN_SHELL_LINE.sub(r"\1[redacted]", redact(line))


def find_secrets(text: str, *, credentials: bool = True) -> list[SecretSpan]:
    """Give what `redact` would take out, in order and without overlaps."""
    merged: list[SecretSpan] = []
    spans = list(_private_spans(text))
    if credentials:
        spans += _token_spans(text)
        spans += (SecretSpan("password or key", *place) for place in named_secrets(text))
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
            if secret and not PLACEHOLDER.match(secret):
                yield SecretSpan(kind, start, end)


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
