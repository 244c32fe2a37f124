"""Let in only this user's own page: not another site, and not another user of the machine."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
    " require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "content-security-policy": _CONTENT_SECURITY_POLICY,
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


class Keys:
    """The secrets that give access to the page while this process runs."""

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        self.ticket = secrets.token_urlsafe(24)
        """Good for one request. The browser is started with it, since `ps` shows arguments."""

    def admit(self, authorization: str) -> bool:
        """Check a request's header, and use up the ticket if that is what it holds."""
        given = authorization.encode()
        if secrets.compare_digest(given, f"Bearer {self.ticket}".encode()):
            self.ticket = secrets.token_urlsafe(24)
            return True
        return secrets.compare_digest(given, f"Bearer {self.token}".encode())


class Guard:
    """Middleware that checks each request's host, origin and token, and adds security headers.

    The token is a header, since a cookie would go to every port of this machine.
    """

    def __init__(self, app: ASGIApp, port: int, keys: Keys) -> None:
        self._app, self._keys = app, keys
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request, or refuse it."""

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._refusal(scope["path"], Headers(scope=scope)) or self._app
        await app(scope, receive, send_guarded)

    def _refusal(self, path: str, headers: Headers) -> PlainTextResponse | None:
        host = headers.get("host")
        if host not in self._hosts:
            return PlainTextResponse("this page answers only at its loopback address", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("another site may not use this page", 403)
        if path.startswith("/api/") and not self._keys.admit(headers.get("authorization", "")):
            return PlainTextResponse("open the address that `brain-inject ui` printed", 401)
        return None
