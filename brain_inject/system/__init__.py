"""Paths, atomic files, SQLite files, format numbers, git and processes."""
