"""`search`, when the shortcut through a running daemon has not answered."""

import sys
from functools import wraps
from typing import Any

from brain_inject.cli.reading import read_notes
from brain_inject.cli.terminal import this_agent
from brain_inject.protocol import operations
from brain_inject.protocol.search_line import read_line


@wraps(read_line)
def search(**options: Any) -> None:
    """Search through the daemon. The options and the help come from `read_line`."""
    line = read_line(**options)
    hits = read_notes(operations.SEARCH, line.query)
    output, warnings = line.printed(hits, this_agent(), styled=sys.stdout.isatty())
    sys.stdout.write(output)
    sys.stderr.write(warnings)
    sys.stdout.flush()  # here, where a closed pipe is dealt with
