"""Claude Code: its hooks, its transcripts, its plugin and its MCP settings."""
