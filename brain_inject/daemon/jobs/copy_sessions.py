"""The process that copies a project's past conversations into its `sessions` tier."""

from pathlib import Path

from brain_inject.bank.registry import Registry
from brain_inject.harnesses.claude_code.past import find_transcripts, read_turns
from brain_inject.importing.sessions import copy_conversations
from brain_inject.system.home import Home

if __name__ == "__main__":
    registry = Registry(Home.find())
    if (agent := registry.find(Path.cwd())).keeps_sessions:
        copy_conversations(agent, find_transcripts(agent, registry), read_turns)
