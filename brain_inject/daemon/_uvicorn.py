"""How each of our HTTP servers is set up."""

import uvicorn
from starlette.types import ASGIApp


def config_for(app: ASGIApp, *, grace_s: int | None = None) -> uvicorn.Config:
    """Plain HTTP that logs no request. `grace_s` bounds the wait for requests at the end."""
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
