"""Turn a name that a user gives into a path that is sure to lie inside the bank."""

from dataclasses import replace
from pathlib import Path

from brain_inject.bank.agent import OWN, Agent
from brain_inject.bank.audience import Audience
from brain_inject.bank.paths import make_private_folder
from brain_inject.errors import UsageError
from brain_inject.system.files import is_read_only, reject_symlink
from brain_inject.system.git import is_ignored, is_tracked


def path_in_bank(agent: Agent, name: str) -> str:
    """Turn a name into a path in the bank's own collection, the only one whose files may change."""
    given = Path(name.removeprefix(f"{OWN}:"))
    if path := agent.notes.path_of(given) if given.is_absolute() else str(given):
        owner = next((c for c in agent.collections if name.startswith(f"{c.name}:")), None)
        if not owner and not any(part.startswith(".") for part in Path(path).parts):
            return path
    else:
        owner = next((c for c in agent.collections if given.is_relative_to(c.path)), None)
    if owner:
        raise UsageError(
            f"{name!r} is in the collection {owner.name!r}, whose files are never changed;"
            f" to leave it out, name it in {owner.path}/.brainignore"
        )
    raise UsageError(f"{name!r} is outside the bank; give a path within {agent.fragments}")


def existing_path(agent: Agent, name: str) -> str:
    """Give the path of a fragment of the bank itself. Its name may lack `.md`."""
    path = path_in_bank(agent, name)
    for each in (path, f"{path}.md"):
        if agent.notes.file_of(each).is_file():
            return each
    raise UsageError(
        f"there is no fragment at {name!r}; give its whole path, as `brain-inject list` does"
    )


def file_to_change(agent: Agent, path: str) -> Path:
    """Give a fragment's file, unless changing it would change another checkout's branch."""
    place = agent.notes.place_of(path)
    if place.folder == agent.notes.main and is_tracked(place.file):
        raise UsageError(f"{path} is not on this branch; change it in {agent.main_root}")
    if place.audience != "team":
        audience_folder(agent, place.audience)
    return reject_symlink(place.file)


def checkout_for_writing(agent: Agent) -> Agent:
    """Give the agent in the main checkout, if git ignores the team's notes in this worktree.

    Removing a worktree deletes what git ignores there, without a word.
    """
    if agent.main_root and is_ignored(agent.fragments / "a.md", Path(agent.root)):
        return replace(agent, root=agent.main_root, main_root="")
    return agent


def audience_folder(agent: Agent, audience: Audience) -> Path:
    """Give the folder for an audience's new notes, or say why none can be written there."""
    paths = agent.paths
    if audience == "team":
        return checkout_for_writing(agent).fragments
    if audience == "everywhere" and not agent.everywhere:
        raise UsageError(
            "this project has declined the notes that are kept everywhere;"
            " `brain-inject init --everywhere` takes that back"
        )
    folder = paths.private_fragments if audience == "private" else paths.everywhere_fragments
    if is_read_only(folder):
        raise UsageError(
            f"nothing was changed: notes of the audience `{audience}` are kept in {folder}, which"
            " cannot be written from here; in a sandbox, use the MCP tool or ask the user to run it"
        )
    make_private_folder(folder.parent)
    return folder


def bucket_folder(top: Path, bucket: str) -> Path:
    """Give a bucket's folder, which must lie inside an audience's and be one that is indexed."""
    hidden = any(part.startswith(".") or part == "node_modules" for part in Path(bucket).parts)
    if hidden or not bucket.isprintable() or Path(bucket).is_absolute():
        raise UsageError(f"the bucket {bucket!r} must be a plain subfolder, such as `decisions`")
    return reject_symlink(top / bucket)
