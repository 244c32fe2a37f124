"""Turn a name that a user gives into a path that is sure to lie inside the bank."""

from pathlib import Path

from brain_inject.bank.agent import OWN, Agent
from brain_inject.errors import UsageError
from brain_inject.system.files import reject_symlink


def path_in_bank(agent: Agent, name: str) -> str:
    """Turn a name into a path under `.brain/fragments`, the only folder whose files may change."""
    file = agent.fragments / name.removeprefix(f"{OWN}:")
    if file.is_relative_to(agent.fragments):
        path = file.relative_to(agent.fragments)
        owner = next((c for c in agent.collections if name.startswith(f"{c.name}:")), None)
        if not owner and not any(part.startswith(".") for part in path.parts):
            return str(path)
    else:
        owner = next((c for c in agent.collections if file.is_relative_to(c.path)), None)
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
        if (agent.fragments / each).is_file():
            return each
    raise UsageError(
        f"there is no fragment at {name!r}; give its whole path, as `brain-inject list` does"
    )


def bucket_folder(agent: Agent, bucket: str) -> Path:
    """Give a bucket's folder, which must lie inside the bank and be one that is indexed."""
    folder = agent.fragments / bucket
    hidden = any(part.startswith(".") or part == "node_modules" for part in Path(bucket).parts)
    if hidden or not bucket.isprintable() or Path(bucket).is_absolute():
        raise UsageError(f"the bucket {bucket!r} must be a plain subfolder, such as `decisions`")
    return reject_symlink(folder)
