"""The `brain-inject` command. Each command imports what is heavy inside itself."""

import sys


def main() -> None:
    """Run a command, and turn what the user can mend into one line."""
    if sys.platform == "win32":
        sys.exit("brain-inject does not run on native Windows; install it inside WSL.")
    if sys.argv[1:2] == ["search"]:  # agents run it often, so it does not load the other commands
        from brain_inject.cli._search import app
    else:
        from brain_inject.cli._app import app
    from brain_inject.cli._terminal import speak_utf8, warn
    from brain_inject.errors import BrainInjectError

    speak_utf8()
    try:
        app(prog_name="brain-inject")
    except (BrainInjectError, OSError) as error:
        warn(f"error: {error}")
        sys.exit(1)
