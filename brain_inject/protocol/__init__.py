"""What passes between the daemon and its callers. Nothing here imports a heavy library.

Start at `operations.py`, the table of what can be asked, and `client.py`, which asks.
"""
