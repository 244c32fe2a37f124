"""Measurements of quality and speed. `python -m benchmarks DATA` runs them all."""
