"""The tools that find, read and mark fragments. The docstrings are what the agent reads."""

import datetime as dt
from typing import Annotated, Literal

from pydantic import Field

from brain_inject._api import Bank
from brain_inject.bank.agent import ALL
from brain_inject.bank.marks import FeedbackRequest
from brain_inject.mcp._tool import McpTool, Project, page_of
from brain_inject.protocol import operations
from brain_inject.protocol.browsing import Walk
from brain_inject.protocol.search import Hit

Tier = Annotated[
    str, Field(description="`brain` is your own notes; `all` adds the user's folders.")
]


def search(
    project: Project,
    query: Annotated[str, Field(description="A question, some words or a pasted error message.")],
    limit: Annotated[int, Field(ge=1, le=20)] = 5,
    tier: Tier = ALL,
    bucket: Annotated[str, Field(description="Only this subfolder, such as `pitfalls`.")] = "",
    tags: Annotated[tuple[str, ...], Field(description="Only notes with all of these.")] = (),
    since: Annotated[dt.date | None, Field(description="Only notes of this day or later.")] = None,
    until: Annotated[dt.date | None, Field(description="Only notes up to this day.")] = None,
    mode: Annotated[
        Literal["hybrid", "keyword", "vector"], Field(description="`keyword` suits an exact name.")
    ] = "hybrid",
) -> str:
    """Search your notes from earlier conversations in this project, by meaning and by keyword.

    Use it when the user refers to past work that you cannot see, when an error looks familiar,
    and before deciding something that may have been decided already. Each result has an address,
    a score from 0 to 1 and its best passage. The nearest notes come back even if none is relevant.
    """
    hits = Bank(project.agent.root).search(
        query,
        limit=limit,
        mode=mode,
        tiers=[tier],
        buckets=[bucket] if bucket else [],
        tags=tags,
        since=since,
        until=until,
    )
    return "\n\n".join(map(_format_hit, hits)) or "Nothing matches."


def show(
    project: Project,
    path: Annotated[str, Field(description="An address as search gives it: `pitfalls/dns.md`.")],
    offset: Annotated[int, Field(ge=0, description="Where to go on in a long note.")] = 0,
) -> str:
    """Read one note in full.

    Use it when a search result or a recalled excerpt looks relevant but is only part of the note.
    """
    shown = project.client.call(operations.SHOW, path)
    return f"{shown.file}\n\n{page_of(shown.text, offset, shown.address)}"


def walk(
    project: Project,
    start: Annotated[str, Field(description="A note's address, or else a query.")],
    depth: Annotated[int, Field(ge=1, le=4, description="How many steps to go.")] = 2,
    tier: Tier = ALL,
) -> str:
    """Map what surrounds a note or a topic: a tree of its links and the notes nearest in meaning.

    Use it to get your bearings in an area before changing it, or when one note hints at others
    whose words you do not know. It gives titles and addresses; read a note with show.
    """
    return str(project.client.call(operations.WALK, Walk(start, tiers=(tier,), depth=depth)))


def feedback(
    project: Project,
    path: Annotated[str, Field(description="The note's path in the recalled block.")],
    verdict: Literal["useful", "noise", "mute", "clear"],
) -> str:
    """Tell recall whether a note that surfaced by itself belonged in this conversation.

    Use it when a recalled note had nothing to do with the work (`noise`: it is held back in
    conversations like this one, and nowhere else), or when one really helped (`useful`).
    Only if the user asks, `mute` keeps a note from ever surfacing. `clear` takes all of that back.
    If a note is wrong or out of date, edit it instead.
    """
    return project.client.call(operations.GIVE_FEEDBACK, FeedbackRequest(path, verdict))


def _format_hit(hit: Hit) -> str:
    facts = [f"score {hit.score:.2f}", str(hit.date or ""), *(f"#{tag}" for tag in hit.tags)]
    return f"{hit.address} ({', '.join(filter(None, facts))})\n# {hit.title}\n{hit.text}"


TOOLS = [
    McpTool(search, "reads"),
    McpTool(show, "reads"),
    McpTool(walk, "reads"),
    McpTool(feedback, "changes"),
]
