"""The real Codex CLI: `codex exec`, and the app server that its terminal interface talks to."""

import json
import subprocess
import threading
from contextlib import contextmanager

from tests.rigs import npm
from tests.rigs.program import Program
from tests.rigs.user import write_files

VERSION = "0.177.3"

_CONFIG = """\
model = "stand-in"
model_provider = "loopback"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ apps = false, plugins = false, shell_snapshot = false }}
model_providers.loopback = {{ name = "loopback", base_url = "{url}/v1" }}

[projects.{root}]
trust_level = "trusted"
"""


class CodexCli(Program):
    def __init__(self, api, user, trusted):
        program = npm.install("@openai/codex", VERSION) / ".bin" / "codex"
        super().__init__([program], api, user)
        config = _CONFIG.format(url=api.url, root=json.dumps(str(trusted)))
        write_files(self.home, {".codex/config.toml": config})

    def ask(self, prompt, *options, cwd, replies=()):
        """Take one turn. Pass `resume --last` to go on with the conversation."""
        return self.turn(lambda: self.run("exec", *options, prompt, cwd=cwd), replies)

    def approve_hooks(self, folder):
        """Do what a person does under /hooks."""
        with self.server(folder) as server:
            (found,) = server.call("hooks/list", cwds=[str(folder)])["data"]
            assert found["warnings"] == found["errors"] == []
            trust = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in found["hooks"]}
            edit = {"keyPath": "hooks.state", "value": trust, "mergeStrategy": "upsert"}
            server.call("config/batchWrite", edits=[edit])

    @contextmanager
    def server(self, folder):
        with subprocess.Popen(
            [*self.command, "app-server"],
            cwd=folder,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            (watchdog := threading.Timer(300, process.terminate)).start()
            try:
                yield AppServer(self, process)
            finally:
                process.communicate()
                watchdog.cancel()


class AppServer:
    """JSON-RPC, a line each."""

    def __init__(self, codex, process):
        self._codex, self._process = codex, process
        client = {"name": "tests", "version": "0"}
        self.call("initialize", clientInfo=client, capabilities={"experimentalApi": True})

    def call(self, method, **params):
        request = json.dumps({"id": method, "method": method, "params": params})
        print(request, file=self._process.stdin, flush=True)
        answer = self._until("id", method)
        assert "result" in answer, answer
        return answer["result"]

    def work(self, method, **params):
        """Call something that runs as a turn, and give that turn's id once it is over."""
        self.call(method, **params)
        return self._until("method", "turn/completed")["params"]["turn"]["id"]

    def ask(self, thread, prompt, replies=()):
        """Take one turn. Its `output` is its id."""
        said = [{"type": "text", "text": prompt}]
        return self._codex.turn(
            lambda: self.work("turn/start", threadId=thread, input=said), replies
        )

    def _until(self, field, value):
        return next(m for m in map(json.loads, self._process.stdout) if m.get(field) == value)
