"""The MCP server. A module offers its tools in `TOOLS`, and `server.py` lists the modules."""
