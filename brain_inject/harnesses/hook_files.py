"""Where in a repository a bank lies, which decides the files that must list its hooks."""

from pathlib import Path

from brain_inject.bank.agent import Agent
from brain_inject.bank.identity import is_in_place
from brain_inject.bank.registry import Registry
from brain_inject.system.git import checkout_of, repository_of


def repository_top(agent: Agent) -> Path:
    """Give the top of the main checkout, or the project's root if it has none of its own."""
    top = repository_of(root := Path(agent.main_root or agent.root))
    return top if (top / ".git").exists() and top != Path.home().resolve() else root


def is_below_top(agent: Agent) -> bool:
    """Say whether a bank is a package's, in a subfolder of its repository."""
    checkout = checkout_of(root := Path(agent.root))
    return checkout is not None and checkout.top not in (root, Path.home().resolve())


def neighbours_of(agent: Agent, registry: Registry) -> list[Agent]:
    """Give the other agents of the same repository, which share the files at its top."""
    top, others = repository_top(agent), registry.agents().values()
    nearby = (each for each in others if each.id != agent.id and repository_top(each) == top)
    return list(filter(is_in_place, nearby))
