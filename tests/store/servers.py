"""Real PostgreSQL, and real Apache AGE, on loopback for the length of a `with` block."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from signal import SIGINT, SIGKILL
from urllib.parse import urlsplit

import psycopg

from tests.rigs import apt, npm
from tests.rigs.waiting import eventually

_PGLITE = [f"@electric-sql/pglite{part}" for part in ("@0.6.3", "-age@0.1.3", "-socket@0.3.4")]


class Server:
    """One process that speaks PostgreSQL's protocol."""

    def __init__(self, command_for, ended_by=SIGINT, **options):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        self._command, self._ended_by, self._options = command_for(port), ended_by, options

    def __enter__(self):
        self._process = subprocess.Popen(self._command, **self._options)
        try:
            eventually(self._answers, 180)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self._process.send_signal(self._ended_by)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(30)
        self._process.kill()
        self._process.wait()

    @contextmanager
    def down(self):
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def run(self, *statements, url=None):
        """Give the rows of the last statement."""
        with psycopg.connect(url or self.url, autocommit=True, prepare_threshold=None) as db:
            *_, last = [db.execute(statement) for statement in statements]
            return last.fetchall() if last.description else []

    def new_database(self):
        self.run(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')}")
        return f"{self.url.rpartition('/')[0]}/{name}"

    def _answers(self):
        assert self._process.poll() is None, f"{self._command[0]} has ended"
        with suppress(psycopg.OperationalError):
            return self.run("SELECT 1")


@contextmanager
def postgres():
    programs = _installed() or _install()
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        options = {"cwd": folder}
        if os.getuid() == 0:  # which it refuses to run as
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        setup = ["--no-sync", "--auth=trust", "--username=postgres", "-E", "UTF8", "--locale=C"]
        subprocess.run([programs / "initdb", *setup, "data"], check=True, **options)
        flags = ["-D", "data", "-h", "127.0.0.1", "-k", ""]
        with Server(lambda port: [programs / "postgres", *flags, f"-p{port}"], **options) as server:
            yield server


@contextmanager
def pooler(server):
    """pgbouncer in transaction mode, in front of a server."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        apt.install("pgbouncer", "`pgbouncer` on PATH")
    with tempfile.TemporaryDirectory(prefix="pgbouncer-") as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text('"postgres" ""')

        def command_for(port):
            Path(folder, "ini").write_text(
                f"[databases]\n* = host=127.0.0.1 port={urlsplit(server.url).port}\n[pgbouncer]\n"
                f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
                "auth_type = trust\nauth_file = users\npool_mode = transaction\n"
            )
            return [program or "/usr/sbin/pgbouncer", "ini"]

        user = "nobody" if os.getuid() == 0 else None
        with Server(command_for, SIGKILL, cwd=folder, user=user) as running:
            yield running


def age():
    """PostgreSQL and AGE compiled to WebAssembly. NOTIFY reaches no second connection there."""
    program = (
        npm.prepared("pglite@0.6.3", [*npm.INSTALL, *_PGLITE]) / "node_modules/.bin/pglite-server"
    )
    flags = [
        "--host=127.0.0.1",
        "--max-connections=40",
        "--extensions=@electric-sql/pglite-age:age",
    ]
    return Server(lambda port: [program, f"--port={port}", *flags], SIGKILL, cwd=program.parents[2])


def _installed():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


def _install():
    apt.install("postgresql", "PostgreSQL's `initdb` on PATH")
    return _installed()
