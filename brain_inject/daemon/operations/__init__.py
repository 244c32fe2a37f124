"""The functions that answer `protocol/operations.py`, and the table that finds them.

Each takes the service, the caller's project folder and the operation's argument. It fetches what
the daemon holds, and leaves the work to the package whose subject it is.
"""
