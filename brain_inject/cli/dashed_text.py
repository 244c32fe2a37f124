"""Let a text begin with a dash, as a list item or a remark about a flag does."""

import re
from typing import Any

_OPTION = re.compile(r"--[A-Za-z][\w-]*(?:=\S*)?|-[A-Za-z]\d*")


def with_texts_last(command: Any, arguments: list[str]) -> list[str]:
    """Put a command's arguments after `--`, if one starts with a dash and can be no option."""
    if subcommands := getattr(command, "commands", None):
        if not arguments or arguments[0] not in subcommands:
            return arguments
        return [arguments[0], *with_texts_last(subcommands[arguments[0]], arguments[1:])]
    takes_value = {
        name: not each.is_flag
        for each in command.params
        if each.param_type_name == "option"
        for name in each.opts
    }
    options: list[str] = []
    texts: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            texts += rest
        elif takes_value.get(argument):
            if (value := next(rest, None)) is None:
                return arguments  # for the parser to complain of
            options += [argument, value]
        elif argument.partition("=")[0] in takes_value or _OPTION.fullmatch(argument):
            options.append(argument)
        else:
            texts.append(argument)
    return [*options, "--", *texts] if any(text.startswith("-") for text in texts) else arguments
