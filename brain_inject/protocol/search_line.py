"""The command line of `search`, and what it prints.

It is here, and not in `cli`, because `cli/shortcut.py` sends it to the daemon unparsed.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Annotated, Any, Literal

import typer

from brain_inject.bank.agent import Agent
from brain_inject.errors import UsageError
from brain_inject.protocol import search_options
from brain_inject.protocol.search import MAX_HITS, Hit, Query
from brain_inject.text.printing import json_text, strip_control_codes

_SNIPPET_CHARS = 280
_WIDTH = 96
_INDENT = " " * 6
_STYLE = re.compile(r"\x1b\[\d+m")


@dataclass(frozen=True, slots=True)
class SearchLine:
    """A parsed `search` command line: what to search for, and how to print it."""

    query: Query
    form: Literal["text", "files", "json"]
    explain: bool

    def printed(self, hits: Sequence[Hit], agent: Agent, *, styled: bool) -> tuple[str, str]:
        """Format hits as the text for stdout and the text for stderr."""
        if self.form == "json":
            return json_text([_fields(hit) for hit in hits]) + "\n", ""
        if not hits:
            return "", "Nothing matches.\n"
        if self.form == "files":
            files = search_options.files_of(hits, agent)
            return "".join(f"{strip_control_codes(file)}\n" for file in files), ""
        text = "".join(f"{line}\n" for hit in hits for line in self._lines(hit))
        return text if styled else _STYLE.sub("", text), ""

    def _lines(self, hit: Hit) -> Iterator[str]:
        yield typer.style(strip_control_codes(f"{hit.score:.2f}  {hit.title}"), bold=True)
        yield typer.style(strip_control_codes(_INDENT + hit.address), dim=True)
        if self.explain:
            parts = ", ".join(f"{name} {value:+.2f}" for name, value in hit.explanation.items())
            cosine = "no vectors" if hit.similarity is None else f"similarity {hit.similarity:.2f}"
            yield typer.style(f"{_INDENT}{parts} ({cosine})", dim=True)
        uncut = self.query.full or self.query.passages
        body = textwrap.indent(hit.text, _INDENT) if uncut else _snippet(hit.text)
        yield strip_control_codes(body)
        yield ""


def read_line(
    query: Annotated[list[str], typer.Argument(help="A question, some words or an error message.")],
    *,
    limit: Annotated[int, typer.Option("-n", help="The most results.")] = 5,
    every: Annotated[bool, typer.Option("--all", help="Up to 1,000 results.")] = False,
    min_score: Annotated[float, typer.Option(help="The least score, from 0 to 1.")] = 0.0,
    mode: Annotated[
        Literal["hybrid", "keyword", "vector"], typer.Option(help="What to search by.")
    ] = "hybrid",
    tiers: search_options.Tiers = None,
    collections: search_options.Collections = None,
    buckets: search_options.Buckets = None,
    tags: search_options.Tags = None,
    since: search_options.Since = None,
    until: search_options.Until = None,
    passages: Annotated[
        bool, typer.Option("--passages", help="Rank passages; a fragment may come more than once.")
    ] = False,
    full: Annotated[bool, typer.Option("--full", help="Print whole fragments.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show what made each score.")] = False,
    files: search_options.FilesFlag = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> SearchLine:
    """Search this project's fragments by meaning and by keyword.

    brain-inject search "why do deploys hang" -n 3
    brain-inject search ECONNRESET --mode keyword --tier all --files
    """
    if files and (as_json or full or explain):
        raise UsageError("--files prints only paths; leave out --json, --full and --explain")
    request = Query(
        " ".join(query),
        tiers=search_options.tiers_meant(tiers, collections),
        limit=MAX_HITS if every else limit,
        min_score=min_score,
        mode=mode,
        collections=tuple(collections or ()),
        buckets=tuple(buckets or ()),
        tags=tuple(tags or ()),
        since=since,
        until=until,
        passages=passages,
        full=full,
    )
    return SearchLine(request, "json" if as_json else "files" if files else "text", explain)


def parse_arguments(arguments: list[str]) -> SearchLine:
    """Read the arguments of `search` in the daemon, as typer would in the command's own process."""
    command = _command()
    try:
        with command.make_context("search", arguments) as context:
            line: SearchLine = command.invoke(context)
    except typer.TyperException as error:
        raise UsageError(str(error)) from None
    return line


@cache
def _command() -> Any:
    app = typer.Typer(add_completion=False)
    app.command(add_help_option=False)(read_line)  # help would be printed here, not to the caller
    return typer.main.get_command(app)


def _fields(hit: Hit) -> dict[str, object]:
    parts = {name: float(value) for name, value in hit.explanation.items()}  # 0.0, never 0
    return {"address": hit.address} | asdict(hit) | {"explanation": parts}


def _snippet(text: str) -> str:
    snippet = " ".join(text.split())
    if len(snippet) > _SNIPPET_CHARS:  # text without spaces is cut too, not dropped
        snippet = f"{snippet[:_SNIPPET_CHARS].rstrip()}…"
    return textwrap.fill(snippet, _WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT)
