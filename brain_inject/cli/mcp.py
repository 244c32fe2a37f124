"""`mcp`."""

from pathlib import Path
from typing import Annotated

import typer

from brain_inject.bank.registry import Registry
from brain_inject.system.home import Home


def mcp(
    project: Annotated[
        Path | None, typer.Option(help="The project's folder; the current one by default.")
    ] = None,
) -> None:
    """Serve this project's bank to an agent, over MCP on stdio."""
    home = Home.find()
    agent = Registry(home).find(project or Path.cwd())
    from brain_inject.mcp.server import make_server

    make_server(home, agent).run()
