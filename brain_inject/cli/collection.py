"""`collection add`, `list` and `remove`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from brain_inject.bank.agent import ALL, OWN, AddedCollection
from brain_inject.bank.settings import bank_settings
from brain_inject.cli.index import bring_up_to_date, request_reindex
from brain_inject.cli.terminal import JsonFlag, bank_client, echo, print_json, this_agent, warn
from brain_inject.protocol import operations
from brain_inject.protocol.browsing import Selection
from brain_inject.system.home import Home
from brain_inject.text.printing import counted

app = typer.Typer(no_args_is_help=True, help="Add more folders to this agent's memory.")


@app.command()
def add(
    folder: Annotated[str, typer.Argument(help="Project docs, an Obsidian vault or the like.")],
    name: Annotated[str | None, typer.Option(help="Its name; the folder's by default.")] = None,
    tier: Annotated[str | None, typer.Option(help="Its tier; its name by default.")] = None,
    glob: Annotated[
        str | None,
        typer.Option("--glob", "--mask", help="Gitignore patterns, joined by commas."),
    ] = None,
) -> None:
    """Index a folder and keep it fresh. Its files are never changed.

    brain-inject collection add docs --glob "*.md,!drafts/**"
    """
    from brain_inject.bank.collections import add_collection
    from brain_inject.bank.team_collections import share, team_collections
    from brain_inject.importing.other_files import unread_notes_in

    home, agent = Home.find(), this_agent()
    recalled = bank_settings(home, agent).tiers
    team_collections(agent)  # which refuses a damaged list before anything has changed
    added = add_collection(home, agent, Path(folder).expanduser(), name=name, tier=tier, glob=glob)
    is_shared = share(agent, [added])
    bring_up_to_date(bank_client())
    count = _fragment_counts()[added.name]
    echo(f"Added {added.name} to the tier {added.tier}: {counted(count, 'fragment')}.")
    if is_shared:
        echo(f"Teammates get it at `init`, once you commit {agent.paths.collections}.")
    for line in [] if added.glob else unread_notes_in(Path(added.path)):
        warn(f"warning: {line}")
    if not count:
        warn(f"No file in {added.path} matches {added.glob or 'Markdown or .txt'} yet.")
    if not {added.tier, ALL} & set(recalled):
        tiers = ", ".join(f'"{each}"' for each in (*recalled, added.tier))
        echo(f"  Search it          brain-inject search QUERY --tier {added.tier}")
        echo(f"  Let it surface     set tiers = [{tiers}] in .brain/config.toml")


@app.command("list")
def list_collections(*, as_json: JsonFlag = False) -> None:
    """List the collections, their tiers, and which of them passive recall reads."""
    agent = this_agent()
    recalled, counts = set(bank_settings(Home.find(), agent).tiers), _fragment_counts()
    folders = [AddedCollection(OWN, str(agent.fragments), tier=OWN), *agent.collections]
    rows = [
        vars(each)
        | {
            "fragments": counts[each.name],
            "recalled": bool({each.tier, ALL} & recalled),
            "missing": not Path(each.path).is_dir(),
        }
        for each in folders
    ]
    if as_json:
        print_json(rows)
        return
    for row in rows:
        usage = "searched and recalled" if row["recalled"] else "searched only"
        echo(f"{row['name']}", bold=True)
        echo(f"  {row['path']}  {row['glob'] or ''}{' (missing)' * row['missing']}".rstrip())
        echo(f"  tier {row['tier']}, {counted(row['fragments'], 'fragment')}, {usage}", dim=True)


@app.command()
def remove(name: Annotated[str, typer.Argument(help="The collection's name.")]) -> None:
    """Take a collection out of the index. Its files stay."""
    from brain_inject.bank.collections import remove_collection
    from brain_inject.bank.team_collections import stop_sharing

    removed = remove_collection(Home.find(), agent := this_agent(), name)
    echo(f"Removed {removed.name}. Its files stay in {removed.path}.")
    if stop_sharing(agent, removed):
        echo(f"It is off the team's list too, in {agent.paths.collections}.")
    request_reindex()


def _fragment_counts() -> Counter[str]:
    listed = bank_client().call(operations.LIST, Selection((ALL,)))
    return Counter(each.collection for each in listed)
