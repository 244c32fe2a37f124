"""The store as it runs inside the daemon: writes, search, the graph and subscriptions."""
