"""A loopback Chat Completions server, which hands each request to whatever is to answer it."""

import hashlib
import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CHARS_PER_TOKEN = 4


@dataclass(frozen=True)
class ModelRequest:
    """What a model is sent."""

    system: str
    message: str
    schema: dict | None

    def __str__(self) -> str:
        schema = json.dumps(self.schema)
        return f"[system]\n{self.system}\n\n[schema]\n{schema}\n\n[user]\n{self.message}\n"


Answerer = Callable[[ModelRequest], str]


@contextmanager
def serving(answer: Answerer) -> Iterator[str]:
    """Serve until the block ends, and yield the value for `learn_url`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            system, *rest = (each["content"] for each in body["messages"])
            schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
            request = ModelRequest(system, "\n\n".join(rest), schema)
            content = json.dumps(_completion(request, answer(request))).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def through_files(folder: Path) -> Answerer:
    """Write each request as `NAME.request`, and wait until `NAME.answer` holds JSON."""
    folder.mkdir(parents=True, exist_ok=True)

    def answer(request: ModelRequest) -> str:
        file = folder / f"{hashlib.sha256(str(request).encode()).hexdigest()[:10]}.request"
        file.write_text(str(request))
        while True:
            with suppress(OSError, ValueError):
                return json.dumps(json.loads(file.with_suffix(".answer").read_text()))
            time.sleep(0.2)

    return answer


def _completion(request: ModelRequest, text: str) -> dict:
    read, written = len(str(request)) // CHARS_PER_TOKEN, len(text) // CHARS_PER_TOKEN
    message = {"role": "assistant", "content": text}
    return {
        "id": "relayed",
        "object": "chat.completion",
        "created": 1,
        "model": "relayed",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }
