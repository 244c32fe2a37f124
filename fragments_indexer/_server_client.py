"""Reach a Qdrant server, and tell its absence from the loss of a collection."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from http import HTTPStatus
from urllib.parse import urlsplit

from fragments_indexer._errors import IndexerError, ServerUnavailableError
from fragments_indexer._triggers import one_line

try:
    from qdrant_client import QdrantClient, models
    from qdrant_client.common.client_exceptions import QdrantException
    from qdrant_client.http.exceptions import ApiException, UnexpectedResponse
except ImportError as error:
    raise IndexerError(
        "a Qdrant server needs an extra: in the brain-inject checkout, run "
        'pipx install --force ".[qdrant]", or without pipx, pip install ".[qdrant]"'
    ) from error

__all__ = ["QdrantServer", "models", "translated_errors"]

_TIMEOUT_S = 5
_FAILURES = (ApiException, QdrantException, ValueError, AssertionError)
"""The last two are the client's for an answer that is not Qdrant's, such as a proxy's page."""
_PORTS = {"https": (6333, 443), "http": (6333, 80)}
"""What a URL without a port may mean: Qdrant's own, or that of a proxy in front of it."""


class QdrantServer:
    """A Qdrant server. It is not called until its client is used."""

    def __init__(self, url: str, api_key: str | None) -> None:
        self.url, self._api_key = url, api_key

    @cached_property
    def client(self) -> QdrantClient:
        """A client at the URL's port, or else at the first usual one at which Qdrant answers."""
        if (parts := urlsplit(self.url)).port:
            return self._client_at(parts.port)
        causes = []
        for port in _PORTS[parts.scheme]:
            client = self._client_at(port)
            try:
                client.get_collections()
            except _FAILURES as error:
                client.close()
                causes.append(f"at port {port}, {_cause(error)}")
            else:
                return client
        raise ServerUnavailableError(f"cannot use the Qdrant server: {'; '.join(causes)}")

    def _client_at(self, port: int) -> QdrantClient:
        return QdrantClient(
            url=self.url,
            port=port,
            api_key=self._api_key,
            timeout=_TIMEOUT_S,
            check_compatibility=False,
        )


@contextmanager
def translated_errors() -> Iterator[None]:
    """Raise `ServerUnavailableError` for a failure that says nothing of the points there."""
    try:
        yield
    except _FAILURES as error:
        is_gone = (
            isinstance(error, UnexpectedResponse) and error.status_code == HTTPStatus.NOT_FOUND
        )
        kind = IndexerError if is_gone else ServerUnavailableError
        raise kind(f"cannot use the Qdrant server: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    return one_line(str(error))[:300]
