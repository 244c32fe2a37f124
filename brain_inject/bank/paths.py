"""The path of every file and folder of a bank: in its project, and among the user's own files."""

from pathlib import Path

from brain_inject.system.files import replace_file

BANK_FOLDER = ".brain"


class ProjectPaths:
    """What lies in a project's `.brain`. Git may change or delete any of it."""

    def __init__(self, project: Path | str) -> None:
        self.folder = folder = Path(project, BANK_FOLDER)

        # These belong in git.
        self.fragments = folder / "fragments"
        self.settings = folder / "config.toml"
        self.collections = folder / "collections.toml"
        self.format = folder / "format"
        self.readme = folder / "README.md"
        self.gitignore = folder / ".gitignore"

        self.id = folder / "id"
        """Git ignores this. In a repository, it only repeats what git's own folder says."""


class BankPaths(ProjectPaths):
    """All the files and folders of one bank. Most are made only when they are first needed."""

    def __init__(self, project: Path | str, data: Path, agent_id: str) -> None:
        super().__init__(project)
        self.outbox = self.folder / f"outbox-{agent_id}"
        """What a sandboxed command leaves for the daemon. No repository knows this name."""

        self.private = private = data / "agents" / agent_id
        """The folder of all that is this agent's, and is not meant for git."""
        self.record = private / "agent.json"
        """A copy of its entry in the registry, for restoring. It is written last of all."""
        self.private_fragments = private / "fragments"
        self.feedback = private / "feedback.sqlite"
        self.sidecar = private / "sidecar.json"
        self.sidecar_lock = private / "sidecar.lock"
        self.store = private / "store.sqlite"
        self.forgotten = private / "forgotten"
        self.private_forgotten = private / "forgotten-private"
        self.undo = private / "undo"
        self.learning = private / "learning"
        self.sessions = private / "sessions"
        self.sessions_lock = private / "sessions.lock"
        self.import_lock = private / "import.lock"
        self.outbox_lock = private / "outbox.lock"
        self.refused = private / "refused"
        """The requests from the outbox that could not be carried out, each with the reason."""
        self.mcp_registered = private / "mcp-registered"
        """A flag file, which exists if `init` registered the MCP server with Claude Code."""
        self.hooks_installed = private / "hooks-installed"
        """A flag file for each harness whose hooks are in the project, for git may delete them."""
        self.declines_everywhere = private / "declines-everywhere"
        """A flag file. Release 0.1.0 would drop such a field from the registry."""
        self.is_new = private / "is-new"
        """A flag file, while `init` is making the agent."""
        self.moved_in = private / "moved-in"
        """A flag file, once all private data has been copied out of `.brain`."""
        self.notices = private / "notices"

        self.everywhere = everywhere = data / "everywhere"
        """The one folder that all of the user's agents share."""
        self.everywhere_fragments = everywhere / "fragments"
        self.everywhere_forgotten = everywhere / "forgotten"


def make_private_folder(folder: Path) -> None:
    """Make a folder that only the user may read, and that git ignores wherever it lies."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not (gitignore := folder / ".gitignore").exists():
        replace_file(gitignore, b"*\n")
