"""Find a credential that has no shape of its own by the name before it, as in `DB_PASSWORD=...`.

The looser the tie between the name and the value, the less like language the value must look. A
setting may hold a plain word, while in a sentence "The token is RS256-signed" holds no secret.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

_MORE_NAMES = (
    r"passphrase|(?:store|require|-|\.)pass|api key|_auth|\"auth(?=\")|credentials?"
    r"|(?:access|encryption|signing|master|license|app)[_ -]?key|(?-i:[A-Z]_KEY)"
)
_QUOTE = r"\\?[\"']"
_TIES = {
    "setting": r"(?:: ?(?:str|string)(?= =))?"
    r"[ \t]{0,40}+(?::=|=>|=(?!=)|:(?!:))\*{0,2}[ \t]{0,40}+",
    "pair": rf",?\s{{1,40}}+(?:{_QUOTE})?value(?:{_QUOTE})?[:=] ?",
    "sentence": r"(?: (?:for|of|to|on)(?: [\w.@-]{1,40}){1,4}?)? (?:is|was|to)(?: now)?:? ",
    "beside": r" ?\| {0,40}|>|, ?(?=[\"'])| {1,40}",
}
_VALUE = (
    rf"(?={_QUOTE}(?P<quoted>[^\n\"'\\]{{4,200}}){_QUOTE}"
    r"|`?(?P<bare>(?:[^\s\"'`,;&<\\]|&(?!\w++=|[&\s])){4,2000}+))"
)

PLACEHOLDER = re.compile(r"[$<{\[%*…]|\.\.\.|(?i:x{4}|your|pass(?:word)?$)")
_CODE = re.compile(
    r"[A-Za-z_][\w.:?!]*[(\[]|(?:~|\.{0,2})/[\w.-]+/|\w+://|(?:arn|vault|env|file):|[-(@!&#]\W*[a-z-]+$"
    r"|[A-Z]+(?:_[A-Z\d]+)+$|\d+(?:[._-]\d+)+$|[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)+[!?]?$"
)
_TERM = re.compile(
    r"(?:base|sha|md|[hrep]s|aes|rsa|utf|o?auth|argon|pbkdf|ed|x|uuidv?|pkcs|hmac|blake|u?int|v|tls"
    r"|varchar|rfc)[-_]?\d{1,5}[a-z']{0,4}|1password|\d+[a-z]{1,7}|.*[-/][a-z]{3,}",
    re.IGNORECASE,
)
_NO_VALUE = re.compile(
    r"true|false|none|null|undefined|string|text|boolean|number|value|optional|empty|default"
    r"|prompt|stdin|flag|option|argument|instead|[a-z]+(?:ed|ing|ly)",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"\b(?:a|an|at|be|for|in|is|must|no|not|of|see|the|to)\b", re.IGNORECASE)
_NAME = re.compile(r"pass|pwd|secret|token|key", re.IGNORECASE)
_WORDS = re.compile(r"[^\W\d]+(?:[ ./'’-][^\W\d]+)*")
_NOT_SECRET = re.compile(r"(?:PUBLIC|CACHE|IDEMPOTENCY|PARTITION|PRIMARY|SORT)_KEY$|^(?:OLD)?PWD$")
_END_OF_ARGUMENT = re.compile(r"$|`| +[-\\|]", re.MULTILINE)
_MIN_RANDOM_CHARS, _MIN_MIXED_CHARS = 16, 6


def named_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Give the start and end of each value that its name shows to be a credential."""
    for match in _rule().finditer(text):
        group = "quoted" if match["quoted"] else "bare"
        value = match[group] if match["quoted"] else _without_punctuation(match[group])
        if value and not PLACEHOLDER.match(value) and _is_secret(match, value):
            yield match.start(group), match.start(group) + len(value)


def _is_secret(match: re.Match[str], value: str) -> bool:
    line = match.string[max(0, match.start() - 80) : match.end("name")].rpartition("\n")[2]
    name = re.split(r"[^\w.-]", line)[-1]
    if _NOT_SECRET.search(name) or (_CODE.match(value) and not _is_random_throughout(value)):
        return False
    if _is_random(value):
        return True
    is_password = bool(re.search("pass|pwd|contrase", match["name"], re.IGNORECASE))
    is_flag = name.startswith("-") and match["beside"] is not None
    if match["name"].endswith("_KEY") and not re.search("API|SECRET|ACCESS|PRIVATE|AUTH", name):
        return False
    if match["setting"] is None and match["pair"] is None and not is_flag:
        said = match["sentence"] and match["quoted"] and not _SENTENCE.search(value)
        return is_password and not _TERM.fullmatch(value) and bool(said or _is_mixed(value))
    if _NO_VALUE.fullmatch(value) or (value.isdigit() and not is_password):
        return False
    if match["quoted"]:
        names_one = _WORDS.fullmatch(value) and _NAME.search(value) and re.search("[_ ]", value)
        return not (names_one or (" " in value and (_SENTENCE.search(value) or not is_password)))
    if match["pair"] or (name.isupper() and match["setting"] == "="):
        return True
    if not _WORDS.fullmatch(value):
        return _is_mixed(value) and not _TERM.fullmatch(value) and not _is_variable(value)
    return is_password and not _NAME.search(value) and _is_literal(match, line.strip(" \t-"), name)


def _is_literal(match: re.Match[str], line: str, name: str) -> bool:
    """Say whether a plain word stands where neither a variable nor a sentence could."""
    after = match.string[match.end("bare") :][:40]
    if not match["bare"][-1].isalpha():
        return False
    if match["setting"] == "=":
        return not after.startswith(",")
    alone_on_its_line = line == name and not name.istitle() and after[:1] in ("", "\n")
    is_argument = name.startswith("-") and _END_OF_ARGUMENT.match(after)
    return bool(alone_on_its_line or is_argument)


def _without_punctuation(value: str) -> str:
    return value.rstrip(".:)]}*?" if _WORDS.fullmatch(value.rstrip("!")) is None else "!")


def _is_random(value: str) -> bool:
    """Say whether a value changes between small letters, capitals and digits as no word does."""
    kinds = [(c.islower(), c.isdigit()) for c in value if c.isalnum()]
    changes = sum(one != next_one for one, next_one in pairwise(kinds))
    is_camel_case = re.fullmatch(r"(?:[_-]?[A-Z]?[a-z]{2,}+\d{0,3}+)++", value)
    fits = len(kinds) >= _MIN_RANDOM_CHARS and value.isascii() and " " not in value
    return fits and changes >= 0.25 * len(kinds) and not is_camel_case


def _is_random_throughout(value: str) -> bool:
    return bool(re.fullmatch(r"[\w+/=.-]+", value)) and any(map(_is_random, value.split(".")))


def _is_mixed(value: str) -> bool:
    has_sign = re.search(r"\d|.[!@#$%^&*+].", value)
    return bool(
        has_sign and len(value) >= _MIN_MIXED_CHARS and value.isascii() and " " not in value
    )


def _is_variable(value: str) -> bool:
    return bool(_NAME.search(value) and re.fullmatch(r"[a-z][a-z\d]*(?:_[a-z\d]+)+", value))


@cache
def _rule() -> re.Pattern[str]:
    from detect_secrets.plugins.keyword import DENYLIST

    names = "|".join([*(name for name in DENYLIST if ".*" not in name), _MORE_NAMES])
    ties = "|".join(f"(?P<{kind}>{tie})" for kind, tie in _TIES.items())
    name = rf"(?P<name>(?i:(?:{names})(?:[_-]?key(?:_base)?)?))"
    return re.compile(rf"{name}(?:{_QUOTE}|[\]`*]){{0,3}}+(?:{ties}){_VALUE}")
