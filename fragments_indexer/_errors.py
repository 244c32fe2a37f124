"""The indexer's errors."""


class IndexerError(Exception):
    """The base of this package's errors. The message names the cause."""


class UnreadableFragmentError(IndexerError):
    """One file cannot be indexed. The others are not affected."""


class ModelUnavailableError(IndexerError):
    """The embedding model is unknown, damaged or cannot be downloaded."""


class ServerUnavailableError(IndexerError):
    """The Qdrant server is down, slow or busy. What it holds is not in doubt."""
