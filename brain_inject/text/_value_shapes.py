"""Tell a credential from a word or an identifier by its looks alone."""

import re
from itertools import pairwise

SECRET_NAME = re.compile(r"pass|pwd|secret|token|key", re.IGNORECASE)
_TERM = re.compile(
    r"(?:base|sha|md|[hrep]s|aes|rsa|utf|o?auth|argon|pbkdf|ed|x|uuidv?|pkcs|hmac|blake|u?int|v|tls"
    r"|varchar|rfc)[-_]?\d{1,5}[a-z']{0,4}|1password|\d+[a-z]{1,7}",
    re.IGNORECASE,
)
_COMPOUND = re.compile(r"\w+(?:[-/]\w+)*[-/][a-z]{3,}")
_CAMEL_CASE = re.compile(r"[A-Z]?[a-z]{2,}+(?:[A-Z][a-z]++)++")
_SIGN = "[!@#$%^&*]"
_MIN_RANDOM_CHARS, _MIN_PLAIN_CHARS, _MIN_MIXED_CHARS = 16, 10, 6
_MIN_CHANGES, _MAX_IN_WORDS = 0.25, 0.7


def is_random(value: str) -> bool:
    """Say whether a value changes between small letters, capitals and digits as no word does."""
    kinds = [(c.islower(), c.isdigit()) for c in value if c.isalnum()]
    if len(kinds) < _MIN_RANDOM_CHARS or not value.isascii() or " " in value:
        return False
    changes = sum(one != next_one for one, next_one in pairwise(kinds))
    in_words = sum(map(len, re.findall("[A-Z]?[a-z]{4,}", value)))
    is_wordy = in_words >= _MAX_IN_WORDS * len(kinds) or _CAMEL_CASE.fullmatch(value)
    return changes >= _MIN_CHANGES * len(kinds) and not is_wordy


def has_random_part(value: str) -> bool:
    """Say whether what could be a path or a dotted name is a key after all."""
    return bool(re.fullmatch(r"[\w+/=.-]+", value)) and any(map(is_random, value.split(".")))


def is_mixed(value: str) -> bool:
    """Say whether a value is one word with a digit or a sign in it."""
    is_one_word = not re.search("[ \u0e00-\uffff]", value)  # those scripts put no spaces
    has_sign = re.search(rf"\d|.{_SIGN}.", value)
    return bool(has_sign and is_one_word and len(value) >= _MIN_MIXED_CHARS)


def is_term(value: str) -> bool:
    """Say whether a value is `SHA256`, `base64-encoded`, `32-byte` or the like."""
    starts_as_one = _TERM.match(value) or re.match(r"\d+-", value)
    return bool(_TERM.fullmatch(value) or (starts_as_one and is_compound(value)))


def is_compound(value: str) -> bool:
    """Say whether a value ends in a word after a hyphen, as a description does."""
    return bool(_COMPOUND.fullmatch(value))


def is_variable(value: str) -> bool:
    """Say whether a value is a name such as `oauth2_token`."""
    return bool(SECRET_NAME.search(value) and re.fullmatch(r"[a-z][a-z\d]*(?:_[a-z\d]+)+", value))


def looks_like_a_password(word: str) -> bool:
    """Say whether a word that is only near the mention of a password is surely one."""
    if not all(re.search(kind, word) for kind in ("[a-z]", "[A-Z]", r"\d")):
        return False
    has_term = any(map(_TERM.fullmatch, re.findall(r"[A-Z]*[a-z]*\d*", word)))
    is_name = has_term or "_" in word or SECRET_NAME.search(word) or is_compound(word)
    return bool(re.search(_SIGN, word)) or (len(word) >= _MIN_PLAIN_CHARS and not is_name)


def looks_like_a_key(word: str) -> bool:
    """Say the same near a token or a secret. Hexadecimal is more often a commit or an id."""
    return word.isalnum() and is_random(word) and not re.fullmatch(r"[\da-fA-F]+", word)
