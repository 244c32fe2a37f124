"""Passive recall: from a conversation, through cues and the gate, to a block.

Start at `recall()` in `pipeline.py`.
"""
