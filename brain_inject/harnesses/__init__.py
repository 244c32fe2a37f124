"""The programs that run an agent and call our hook, with one module or folder for each.

Start at `base.py`, which says what a harness must do, and `table.py`, which lists them.
"""
