"""Turn conversations into fragments, with a language model and the synthesis brain.

Start at `learn.py`.
"""
