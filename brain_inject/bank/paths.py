"""The path of every file and folder under a project's `.brain`."""

from pathlib import Path

BANK_FOLDER = ".brain"


class BankPaths:
    """The files and folders of one bank. Most of them are made only when they are first needed."""

    def __init__(self, project: Path | str) -> None:
        self.folder = folder = Path(project, BANK_FOLDER)

        # These belong in git.
        self.fragments = folder / "fragments"
        self.settings = folder / "config.toml"
        self.format = folder / "format"
        self.gitignore = folder / ".gitignore"

        # These belong to this machine.
        self.id = folder / "id"
        self.feedback = folder / "feedback.sqlite"
        self.sidecar = folder / "sidecar.json"
        self.sidecar_lock = folder / "sidecar.lock"
        self.store = folder / "store.sqlite"
        self.forgotten = folder / "forgotten"
        self.undo = folder / "undo"
        self.learning = folder / "learning"
        self.sessions = folder / "sessions"
        self.sessions_lock = folder / "sessions.lock"
        self.import_lock = folder / "import.lock"
        self.mcp_registered = folder / "mcp-registered"
        """A flag file, which exists if `init` registered the MCP server with Claude Code."""
