"""Find the commands that a shell line runs. Nothing is expanded, and nothing is run."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

Command = tuple[str, ...]
"""A program's name without its folder, and then its arguments without their quotes."""

_MAX_LINE_CHARS = 20_000
_MAX_NESTING = 4
_MAX_LEADING_WORDS = 16

_HERE_DOCUMENT = re.compile(
    r"(?<!<)<<-?[ \t]*\\?(['\"]?)([A-Za-z_]\w*)\1([^\n]*).*?(?:^[ \t]*\2[ \t]*$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_WORD = r"""(?:'[^']*+'?|"(?:\\.|[^"\\])*+"?|\\.|\$\{[^}\s]*+\}|\$(?!\()|[^\s'"\\;&|()<>`$])++"""
_TOKEN = re.compile(
    rf"\#[^\n]*|(?:\d?|&)[<>]++[&|]?[ \t]*(?:{_WORD})?|(?P<word>{_WORD})|(?P<end>[\n;&|()`])",
    re.DOTALL,
)
_QUOTING = re.compile(r"""'([^']*)'?|"((?:\\.|[^"\\])*+)"?|\\(.)""", re.DOTALL)
_SUBSTITUTION = re.compile(r"(?<!\\)\$\(([^)]*)")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SCRIPT_OPTION = re.compile(r"-[a-z]*c")

_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{"})
_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_WRAPPERS = {
    "command": "",
    "env": "uC",
    "exec": "a",
    "nice": "n",
    "nohup": "",
    "npx": "p",
    "bunx": "p",
    "uvx": "p",
    "sudo": "ugCD",
    "time": "fo",
    "timeout": "ks",
    "xargs": "IndLP",
}
"""Programs that run their arguments, each with the letters of its options that take a value."""
_RUNNERS = frozenset(
    {("uv", "run"), ("poetry", "run"), ("pipx", "run"), ("bundle", "exec"), ("npm", "exec")}
    | {("pnpm", "exec"), ("pnpm", "dlx"), ("yarn", "dlx"), ("python", "-m"), ("python3", "-m")}
)
"""The same in two words."""
_SHORT_OPTIONS = re.compile(r"-[A-Za-z]{1,4}")
_READERS = frozenset(
    {"awk", "cat", "cd", "cut", "diff", "echo", "find", "grep", "head", "less", "ls", "nl"}
    | {"rg", "sed", "sort", "tail", "tree", "uniq", "wc"}
)
"""Programs that print what files hold. An error in their output is only a mention of one."""


def commands_in(line: str, depth: int = 0) -> Iterator[Command]:
    """Give each command of a line: those in pipes, lists, substitutions and `sh -c` too.

    `sudo npm ci` gives itself and `npm ci`. Quoted text, comments and here-documents give nothing.
    """
    line = _HERE_DOCUMENT.sub(r"\3", line[:_MAX_LINE_CHARS]).replace("\\\n", " ")
    words: list[str] = []
    for token in _TOKEN.finditer(f"{line}\n"):
        if word := token["word"]:
            words.append(_QUOTING.sub(lambda quoted: quoted[quoted.lastindex or 0], word))
            if depth < _MAX_NESTING and "$(" in word:
                for _, double_quoted, _ in _QUOTING.findall(word):
                    for inner in _SUBSTITUTION.findall(double_quoted):
                        yield from commands_in(inner, depth + 1)
        elif token["end"]:
            yield from _unwrapped(words, depth)
            words = []
    yield from _unwrapped(words, depth)  # a quote that is never closed takes the last line break


def begins_with(command: Command, start: Command) -> bool:
    """Say whether a command begins with some words. Options may stand anywhere among them.

    So `git -C web commit` begins with `git commit`, and `git push origin -f` with `git push -f`.
    """
    if command[0] != start[0]:
        return False
    present = _options(command) | {word.partition("=")[0] for word in command[1:]}
    if not _options(start) <= present:
        return False
    wanted = [word.rstrip("/") for word in start[1:] if not word.startswith("-")]
    for before, word in pairwise(command):
        if not wanted:
            break
        if word == wanted[0] or word.startswith(f"{wanted[0]}/"):
            del wanted[0]
        elif not (word.startswith("-") or (before.startswith("-") and "=" not in before)):
            return False  # it is neither an option nor an option's value
    return not wanted


def only_reads(line: str) -> bool:
    """Say whether a line does no more than look at files."""
    return all(command[0] in _READERS for command in commands_in(line))


def _options(command: Command) -> set[str]:
    """Give a command's options, with `-rf` as `-r` and `-f`."""
    return {
        option
        for word in command[1:]
        if word.startswith("-")
        for option in ([f"-{c}" for c in word[1:]] if _SHORT_OPTIONS.fullmatch(word) else [word])
    }


def _unwrapped(words: Sequence[str], depth: int) -> Iterator[Command]:
    """Give a command, and then what is left without each assignment or wrapper at its start."""
    for _ in range(_MAX_LEADING_WORDS):
        if not words:
            return
        first, *rest = words
        is_assignment = bool(_ASSIGNMENT.match(first))
        program = first if is_assignment else first.rpartition("/")[2]
        if first not in _KEYWORDS:
            yield (program, *rest)
        if program in _SHELLS and depth < _MAX_NESTING:
            for option, script in pairwise(rest):
                if _SCRIPT_OPTION.fullmatch(option):
                    yield from commands_in(script, depth + 1)
        if program in _WRAPPERS:
            words = _without_own_arguments(program, rest)
        elif (program, *rest[:1]) in _RUNNERS:
            words = _without_own_arguments(program, rest[1:])
        else:
            words = rest if is_assignment or first in _KEYWORDS else ()


def _without_own_arguments(wrapper: str, words: list[str]) -> list[str]:
    if wrapper == "command" and words[:1] in (["-v"], ["-V"]):
        return []  # it only looks the program up
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if len(words[at]) == 2 and words[at][1] in _WRAPPERS.get(wrapper, "") else 1
    return words[at + (wrapper == "timeout") :]
