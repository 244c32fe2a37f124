"""The one process per user that holds the model and the indexes, on a Unix socket.

It hosts the other packages' logic, and no package imports it. Start at `app.py`.
"""
