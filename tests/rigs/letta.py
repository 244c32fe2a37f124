"""The real Letta Code, headless on its local backend."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.rigs import npm
from tests.rigs.program import Program

VERSION = "0.32.18"


class LettaCode(Program):
    def __init__(self, api, user):
        node = node_22()
        super().__init__(
            [node, _bundle(), "--backend", "local"],
            api,
            user,
            PATH=f"{node.parent}{os.pathsep}{user.environment['PATH']}",
            BRAIN_INJECT_DEADLINE="60",  # Letta Code sets no limit of its own
            DISABLE_AUTOUPDATER="1",
            LETTA_CODE_TELEM="0",
            DO_NOT_TRACK="1",
        )
        self.run("connect", "openai-compatible", "--base-url", f"{api.url}/v1")

    def new_agent(self):
        options = ["--model", "openai-compatible/stand-in", "--personality", "blank"]
        return json.loads(self.run("agents", "create", *options))["id"]

    def ask(self, agent, prompt, *, cwd, replies=()):
        """Take a turn in an agent's default conversation, in a process of its own."""
        options = ["--agent", agent, "--conversation", "default", "--reflection-trigger", "off"]
        return self.turn(lambda: self.run(*options, "-p", prompt, cwd=cwd), replies)


def node_22():
    """Give a Node.js that Letta Code supports: the machine's own, or else conda-forge's."""
    version = subprocess.check_output(["node", "-p", "process.versions.node"], text=True)
    if tuple(map(int, version.split(".")[:2])) >= (22, 19):
        return Path(shutil.which("node"))
    assert shutil.which("micromamba"), "Letta Code needs Node.js 22.19; install that or micromamba"
    create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", "./env", "nodejs=22"]
    return npm.prepared("node@22", create) / "env" / "bin" / "node"


def _bundle():
    """Unpack it with the one dependency that it needs here. The others are large native ones."""
    folder = npm.prepared(
        f"letta-code@{VERSION}",
        ["npm", "pack", f"@letta-ai/letta-code@{VERSION}"],
        ["tar", "xzf", f"letta-ai-letta-code-{VERSION}.tgz"],
        [*npm.INSTALL, "ws@8"],
    )
    return folder / "package" / "letta.js"
