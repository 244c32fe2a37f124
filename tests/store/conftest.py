"""`agent` and `new_agent` live in the default back end, unless a module overrides `host`."""

from contextlib import ExitStack

import pytest

from tests.store import servers
from tests.store.agents import Agent


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as server:
        yield server


@pytest.fixture(scope="session")
def age():
    with servers.age() as server:
        yield server


@pytest.fixture
def host(shared_user):
    """The user whose daemon keeps the agents' stores."""
    return shared_user


@pytest.fixture
def new_agent(host):
    with ExitStack() as stack:
        yield lambda user=host, root=None: stack.enter_context(Agent(user, root))


@pytest.fixture
def agent(new_agent):
    return new_agent()
