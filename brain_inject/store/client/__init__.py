"""The store's Python API, which talks to the daemon or to `brain-inject serve`."""
