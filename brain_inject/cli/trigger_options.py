"""The options that name triggers, for `remember` and `triggers check`."""

from typing import Annotated

import typer

When = Annotated[
    list[str] | None,
    typer.Option("--when", help="What someone might say just before it matters; may be repeated."),
]
Commands = Annotated[
    list[str] | None,
    typer.Option("--command", help="The first words of a command; may be repeated."),
]
Paths = Annotated[
    list[str] | None,
    typer.Option("--path", help="A gitignore pattern, from the project's root; may be repeated."),
]
Errors = Annotated[
    list[str] | None,
    typer.Option("--error", help="A piece of an error message; may be repeated."),
]
