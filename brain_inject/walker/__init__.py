"""Word Walker, through which every search goes.

Start at `walker.py` for passages, and `library.py` for whole fragments.
"""
