"""Run a command or a daemon in a forked copy of a process that has done its imports already.

Both spend most of their start on imports. A fork still has a process, an environment, a
folder, streams and an exit status of its own.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "tests.rigs.command_preload"])


def run_forked(main, arguments=(), *, stdin="", cwd, env, timeout=300):
    """Run a program's `main`, and give what `subprocess.run` would."""
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        for stream, text in zip(streams, [stdin, "", ""], strict=True):
            stream.write_text(text, encoding="utf-8")
        words = ["brain-inject", *map(os.fsdecode, arguments)]
        command = _FORKS.Process(target=_run, args=(main, words, streams, cwd, env))
        command.start()
        command.join(timeout)
        if command.is_alive():
            command.kill()
            raise subprocess.TimeoutExpired(words, timeout)
        output = [stream.read_text(encoding="utf-8") for stream in streams[1:]]
    return subprocess.CompletedProcess(words, command.exitcode, *output)


def _run(main, words, streams, cwd, environment):
    for descriptor, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_RDWR), descriptor)
    sys.stdin = os.fdopen(0, encoding="utf-8")  # multiprocessing has closed the usual one
    sys.argv = words
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    main()
