"""Find a credential that has no shape of its own by the name before it, as in `DB_PASSWORD=...`.

The looser the tie between the name and the value, the less like language the value must look. A
setting may hold a plain word, while in a sentence "The token is RS256-signed" holds no secret.
"""

import re
from collections.abc import Iterator
from functools import cache

from brain_inject.text import _value_shapes as shapes

_PASSWORD_WORDS = (
    r"pass(?:phrase|code|wor[dt])|\bpw\b|mot de passe|contrase[nñ]a|senha|пароль|סיסמ[הא]|密码"
)
_MORE_NAMES = (
    rf"{_PASSWORD_WORDS}|(?:store|require)pass|(?-i:\b[Pp]ass(?= ?[:=]))"
    r"|api key|_auth|\"auth(?=\")|credentials?"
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
    rf"(?=(?P<quote>{_QUOTE})(?P<quoted>(?:(?!(?P=quote))[^\n\\]){{4,200}}+)(?P=quote)"
    r"|`?(?P<bare>(?:[^\s\"'`,;&<\\]|&(?!\w++=|[&\s])){4,2000}+))"
)

PLACEHOLDER = re.compile(
    r"\$(?![a-z]+[A-Z]\w*\d)|[<{\[%*…]|\.\.\."
    r"|(?i:x{4}|your(?:[-_ ]|[a-z]*(?:pass|key|token|secret))|pass(?:word)?$)"
)
_CODE = re.compile(
    r"[A-Za-z_][\w.:?!]*[(\[]|(?:~|\.{0,2})/[\w.-]+/|\w+://|(?:arn|vault|env|file):|[-(@!&#]\W*[a-z-]+$"
    r"|[A-Z]+(?:_[A-Z][A-Z\d]*)+$|[~^<>=v]*\d+(?:[._-]\d+)+$"
    r"|(?![A-Z].*\d!?$)[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)+[!?]?$"
)
_NO_VALUE = re.compile(
    r"true|false|none|null|undefined|string|text|boolean|number|value|optional|empty|default"
    r"|prompt|stdin|flag|option|argument|instead|wrong|incorrect|invalid|[a-z]{3,}(?:ed|ing|ly)",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"\b(?:a|an|at|be|for|in|is|must|no|not|of|see|the|to)\b", re.IGNORECASE)
_WORDS = re.compile(r"[^\W\d]+(?:[ ./'’-][^\W\d]+)*")
_NOT_SECRET = re.compile(r"(?:PUBLIC|CACHE|IDEMPOTENCY|PARTITION|PRIMARY|SORT)_KEY$|^(?:OLD)?PWD$")
_END_OF_ARGUMENT = re.compile(r"$|`| +[-\\|]", re.MULTILINE)
_MENTION = re.compile(
    rf"{_PASSWORD_WORDS}|\b(?:passwd|pwd|creds|credentials|auth=|login:|(?P<token>token|secret)\b)",
    re.IGNORECASE,
)
_LONE_WORD = re.compile(r"(?<![\w!@#$%^&*./\\=-])[\w!@#$%^&*-]{8,64}+(?![(/\\=]|\.\w)", re.ASCII)
_CHARS_BEFORE, _CHARS_AFTER = 30, 70


def named_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Give the start and end of each value that a name before it or near it gives away."""
    for match in _rule().finditer(text):
        group = "quoted" if match["quoted"] else "bare"
        value = match[group] if match["quoted"] else _without_punctuation(match[group])
        if value and not PLACEHOLDER.match(value) and _is_secret(match, value):
            yield match.start(group), match.start(group) + len(value)
    for mention in _MENTION.finditer(text):
        start, end = max(0, mention.start() - _CHARS_BEFORE), mention.end() + _CHARS_AFTER
        looks_secret = shapes.looks_like_a_key if mention["token"] else shapes.looks_like_a_password
        for word in _LONE_WORD.finditer(text, start, end + _CHARS_AFTER):
            value = word[0].strip("*")
            if word.start() < end and not PLACEHOLDER.match(value) and looks_secret(value):
                yield word.start() + word[0].index(value), word.start() + len(word[0].rstrip("*"))


def _is_secret(match: re.Match[str], value: str) -> bool:
    line = match.string[max(0, match.start() - 80) : match.end("name")].rpartition("\n")[2]
    name = re.split(r"[^\w.-]", line.removesuffix(match["name"]))[-1] + match["name"]
    if _NOT_SECRET.search(name) or (_CODE.match(value) and not shapes.has_random_part(value)):
        return False
    if shapes.is_random(value):
        return True
    is_password = bool(re.search(f"{_PASSWORD_WORDS}|passwd|pwd|[_.a-z]pass", name, re.IGNORECASE))
    is_flag = name.startswith("-") and match["beside"] is not None
    if match["name"].endswith("_KEY") and not re.search("API|SECRET|ACCESS|PRIVATE|AUTH", name):
        return False
    if match["setting"] is None and match["pair"] is None and not is_flag:
        is_said = match["sentence"] and match["quoted"] and not _SENTENCE.search(value)
        is_language = (
            shapes.is_term(value) or shapes.is_compound(value) or _NO_VALUE.fullmatch(value)
        )
        return is_password and not is_language and bool(is_said or shapes.is_mixed(value))
    return _is_secret_setting(match, value, name, line, is_password=is_password)


def _is_secret_setting(
    match: re.Match[str], value: str, name: str, line: str, *, is_password: bool
) -> bool:
    """Judge a value that is assigned to its name, or follows it as a flag's."""
    if _NO_VALUE.fullmatch(value) or (value.isdigit() and not is_password):
        return False
    if _WORDS.fullmatch(value) is None and " " not in value:
        is_bare_name = not match["quoted"] and (shapes.is_variable(value) or shapes.is_term(value))
        return not is_bare_name and bool(match["quoted"] or shapes.is_mixed(value))
    # A plain word, or several. Many a `token` or `pass` holds one that is no secret.
    if not (is_password or re.search("(?i:key|secret)|_TOKEN", name)):
        return False
    if match["quoted"]:
        names_one = shapes.SECRET_NAME.search(value) and re.search("[_ ]", value)
        return not (names_one or (" " in value and (_SENTENCE.search(value) or not is_password)))
    if match["pair"] or (name.isupper() and match["setting"] == "="):
        return True
    return (
        is_password
        and not shapes.SECRET_NAME.search(value)
        and _is_literal(match, line.strip(" \t-"), name)
    )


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


@cache
def _rule() -> re.Pattern[str]:
    from detect_secrets.plugins.keyword import DENYLIST

    names = "|".join([*(name for name in DENYLIST if ".*" not in name), _MORE_NAMES])
    ties = "|".join(f"(?P<{kind}>{tie})" for kind, tie in _TIES.items())
    name = rf"(?P<name>(?i:(?:{names})(?:[_-]?key(?:_base)?)?))"
    return re.compile(rf"{name}(?:{_QUOTE}|[\]`*]){{0,3}}+(?:{ties}){_VALUE}")
