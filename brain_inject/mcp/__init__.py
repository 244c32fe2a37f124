"""The MCP server. A module offers its tools in `TOOLS`, and `_server.py` lists the modules."""

from brain_inject.mcp._server import make_server

__all__ = ["make_server"]
