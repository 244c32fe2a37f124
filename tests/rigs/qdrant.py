"""The part of Qdrant's HTTP API that we use, on loopback, answered by its client's local mode."""

import json
import threading
import warnings
from urllib.parse import urlsplit

from pydantic_core import to_jsonable_python
from qdrant_client import QdrantClient, models

from tests.rigs.loopback import Handler, StandIn

DONE = {"operation_id": 0, "status": "completed"}


class Qdrant(StandIn):
    """`requests` has each method and path. While `refusal` gives a status, that is the answer."""

    def __init__(self):
        super().__init__(_Handler)
        self.local = QdrantClient(":memory:")
        self.lock = threading.Lock()
        self.requests = []
        self.uploaded = 0
        self.indexed = {}
        self.refusal = lambda method, path: None

    def names(self):
        with self.lock:
            return {each.name for each in self.local.get_collections().collections}

    def answer(self, method, name, action, body):
        local = self.local
        match method, action:
            case "GET", _ if not name:
                return local.get_collections()
            case "GET", "exists":
                return {"exists": local.collection_exists(name)}
            case "GET", "":
                return local.get_collection(name).model_copy(
                    update={"payload_schema": self.indexed}
                )
            case "DELETE", "":
                return local.delete_collection(name)
            case "PUT", "":
                asked, self.indexed = models.CreateCollection(**body), {}
                return local.create_collection(name, asked.vectors, asked.sparse_vectors)
            case "PUT", "index":
                self.indexed[body["field_name"]] = {"data_type": body["field_schema"], "points": 0}
                return DONE
            case "PUT", "points":
                self.uploaded += len(body["points"])
                return local.upsert(name, models.PointsList(**body).points)
            case "POST", "points/delete":
                return local.delete(name, models.PointIdsList(**body))
            case "POST", "points/scroll":
                asked = models.ScrollRequest(**body)
                points, offset = local.scroll(name, asked.filter, asked.limit, offset=asked.offset)
                return {"points": points, "next_page_offset": offset}
        assert (method, action) == ("POST", "points/query/batch")
        return local.query_batch_points(name, models.QueryRequestBatch(**body).searches)


class _Handler(Handler):
    def serve(self):
        api, path = self.server.api, urlsplit(self.path).path
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        api.requests.append((self.command, path))
        if status := api.refusal(self.command, path):
            return self.reply("<p>try later</p>", "text/html", status)
        name, _, action = path.removeprefix("/collections").lstrip("/").partition("/")
        with api.lock, warnings.catch_warnings(action="ignore"):
            if name and action not in ("", "exists") and not api.local.collection_exists(name):
                return self.reply('{"status": {"error": "not found"}}', status=404)
            result = api.answer(self.command, name, action, body)
        return self.reply(json.dumps({"result": to_jsonable_python(result), "status": "ok"}))

    def send_response(self, code, message=None):
        super().send_response(code, message)
        if code == 429:
            self.send_header("Retry-After", "1")

    do_GET = do_PUT = do_POST = do_DELETE = serve
