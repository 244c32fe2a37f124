"""Wait for a condition instead of sleeping."""

import time


def eventually(condition, timeout=60.0):
    """Give the first true value of `condition()`, or fail the test."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {timeout:g} s"
        time.sleep(0.05)
    return value
