"""The store's public operations. Each is a route under `/v1/store`."""

from brain_inject.protocol.operations import Operation
from brain_inject.store import requests
from brain_inject.store.entries import Answer, Entry, Neighbour

WRITE = Operation("write", requests.Write, Entry)
READ = Operation("read", requests.Read, Entry | None)
DELETE = Operation("delete", requests.Delete, bool)
LIST = Operation("list", requests.Select, list[Entry])
CLAIM = Operation("claim", requests.Claim, Entry)
END_SESSION = Operation("end-session", requests.EndSession, int)
IMPORT = Operation("import", requests.Restore, int)
NEIGHBOURS = Operation("neighbours", requests.Neighbours, list[Neighbour])
PATHS = Operation("paths", requests.Paths, list[tuple[Entry, ...]])
QUERY = Operation("query", requests.Search, Answer)
