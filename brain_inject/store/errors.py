"""The store's own errors, for a caller who wants to act on one."""

from brain_inject.errors import BrainInjectError, NoBankError, UsageError


class StoreError(BrainInjectError):
    """The database cannot be reached, read or written."""


class ClosingError(StoreError):
    """The daemon is shutting down and did nothing. On this 503 a client tries the next daemon."""

    def __init__(self) -> None:
        super().__init__("the daemon is restarting; try again")


class ConflictError(UsageError):
    """The entry is not as the request expected. Read it again and decide anew."""


class ForbiddenError(UsageError):
    """The entries belong to another agent."""


class TokenError(UsageError):
    """The token is missing, unknown or revoked."""


class AgedOutError(UsageError):
    """The changes after a subscriber's place are no longer kept. Subscribe afresh, then list."""


HTTP_STATUSES: dict[type[BrainInjectError], int] = {
    TokenError: 401,
    ForbiddenError: 403,
    NoBankError: 404,
    ConflictError: 409,
    AgedOutError: 410,
    UsageError: 400,
    StoreError: 502,
}
"""Each error's HTTP status. A subclass stands before its base."""
