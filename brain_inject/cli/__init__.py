"""The `brain-inject` command. Each command imports what is heavy inside itself."""

import sys

from brain_inject.cli.shortcut import search_in_daemon


def main() -> None:
    """Run a command, and print an error that the user can fix as one line."""
    if sys.platform == "win32":
        sys.exit("brain-inject does not run on native Windows; install it inside WSL.")
    command = "".join(sys.argv[1:2])
    if command == "search" and search_in_daemon(sys.argv[2:]):
        return
    import atexit
    import gc

    # Imports make many objects and little garbage. Walking them took a quarter of a command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from brain_inject.cli.app import make_app
    from brain_inject.cli.terminal import use_utf8, warn
    from brain_inject.errors import BrainInjectError

    use_utf8()
    try:
        make_app(command)(prog_name="brain-inject")
    except (BrainInjectError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename and not error.filename2:
            message = f"{error.filename}: {error.strerror}"
        warn(f"error: {message}")
        sys.exit(1)
