"""`search`, when the shortcut through a running daemon has not answered."""

import sys
from functools import wraps
from typing import Any

from brain_inject._messages import Hit
from brain_inject._search_line import read_line
from brain_inject.cli._terminal import this_agent, this_bank


@wraps(read_line)
def search(**options: Any) -> None:
    """Take its options and its help from `read_line`."""
    line = read_line(**options)
    hits = this_bank().call("search", line.query, list[Hit])
    output, remark = line.printed(hits, this_agent(), styled=sys.stdout.isatty())
    sys.stdout.write(output)
    sys.stderr.write(remark)
    sys.stdout.flush()  # here, where a closed pipe is dealt with
