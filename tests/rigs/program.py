"""A real harness, in a user's temporary home, talking to a stand-in for the model."""

import subprocess
from dataclasses import dataclass

from tests.rigs.notes import NOTES


@dataclass(frozen=True)
class Turn:
    output: str
    messages: list[tuple[str, str]]
    """The role and text of each message in the turn's first request."""

    @property
    def text(self):
        return "\n".join(text for _, text in self.messages)

    @property
    def recalled(self):
        """Name the notes whose text has come since the model last spoke."""
        own = [at for at, (role, _) in enumerate(self.messages) if role in ("assistant", "model")]
        latest = "\n".join(text for _, text in self.messages[max(own, default=-1) + 1 :])
        return [path for path, note in NOTES.items() if note.splitlines()[-1] in latest]


class Program:
    """It inherits nothing but `PATH`, the temporary home and brain-inject's own variables."""

    def __init__(self, command, api, user, **variables):
        self.command, self.api, self.home = command, api, user.folder
        self.environment = {
            name: value
            for name, value in user.environment.items()
            if name.startswith("BRAIN_INJECT_") or name in ("HOME", "PATH")
        } | {
            "BRAIN_INJECT_DEADLINE": "9",  # the harnesses give up on a hook after ten seconds
            # Whatever is meant for another host ends at the stand-in, which refuses it.
            "HTTPS_PROXY": api.url,
            "NO_PROXY": "127.0.0.1",
            **variables,
        }

    def run(self, *arguments, cwd=None):
        """Run a command, which must succeed, and give its output."""
        return output_of([*self.command, *arguments], cwd or self.home, self.environment)

    def turn(self, take, replies):
        """Script the model, and see what reaches it during `take()`."""
        self.api.script.extend(replies)
        before = len(self.api.conversations)
        output = take()
        return Turn(output, self.api.conversations[before])


def output_of(command, cwd, environment):
    result = subprocess.run(
        command,
        cwd=cwd,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
