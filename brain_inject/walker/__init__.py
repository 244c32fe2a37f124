"""Word Walker: the one search adapter. Nothing else queries the index."""

from brain_inject.walker._probe import Probe, Profile
from brain_inject.walker._walker import Walker

__all__ = ["Probe", "Profile", "Walker"]
