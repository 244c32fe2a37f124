"""Find out why recall is stale, silent or repetitive. Start at `checks.py`."""
