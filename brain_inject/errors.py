"""The errors that callers can catch, split by whose fault they are. Each message is one line."""


class BrainInjectError(Exception):
    """The base of this package's errors."""


class UsageError(BrainInjectError):
    """An argument, a setting or a file of the user's must change before this can work."""


class NoBankError(UsageError):
    """The folder belongs to no registered bank."""


class DaemonError(BrainInjectError):
    """The daemon could not be started, or failed while answering."""


class ModelError(BrainInjectError):
    """The language model could not be reached, or gave nothing that can be used."""
