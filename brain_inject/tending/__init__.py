"""Keep a bank in order: suggest improvements, and split, move or edit its fragments."""
