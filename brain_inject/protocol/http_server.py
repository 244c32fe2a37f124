"""The uvicorn configuration that our HTTP servers share."""

import uvicorn
from starlette.types import ASGIApp


def config_for(app: ASGIApp, *, grace_s: int | None = None) -> uvicorn.Config:
    """Configure plain HTTP with no access log. `grace_s` bounds the wait for requests at exit."""
    return uvicorn.Config(
        app,
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=grace_s,
    )
