"""A project's past conversations, as `learn` finds and reads them."""

from brain_inject.bank.registry import Registry
from brain_inject.harnesses.conversations import find_conversations, read_conversation


def past_turns(project):
    with project.user.acting():
        registry = Registry(project.user.home)
        found = find_conversations(registry.find(project.root), registry)
    return [turn for each in found for turn in read_conversation(each)]
