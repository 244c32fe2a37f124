"""Keep a bank in order: find what ails it, and split, move or edit its fragments."""
