import threading
from contextlib import ExitStack

import httpx2
import pytest

from brain_inject.protocol.client import Client
from brain_inject.web.app import listen, make_server
from brain_inject.web.guard import Keys


@pytest.fixture
def serve():
    """Run the page's real server on a thread; give a client that has the token, and the keys."""
    with ExitStack() as stack:

        def start(home, root):
            listener, keys = stack.enter_context(listen(0)), Keys()
            port = listener.getsockname()[1]
            server = make_server(Client(home, root), port, keys)
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            client = httpx2.Client(
                base_url=f"http://127.0.0.1:{port}",
                headers={"authorization": f"Bearer {keys.token}"},
                timeout=60,
                trust_env=False,
            )
            return stack.enter_context(client), keys

        yield start
