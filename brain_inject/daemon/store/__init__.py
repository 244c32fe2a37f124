"""Host the store: load it on first use, tell who is calling, and serve its routes."""
