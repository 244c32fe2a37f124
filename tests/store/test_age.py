"""Apache AGE: the work that a change takes, and the rights that it needs."""

import re
import uuid

import msgspec
import pytest
import sqlalchemy as sa

from brain_inject.store.backends import _age
from tests.rigs.installation import CHECKOUT
from tests.store import servers
from tests.store.agents import dated

pytestmark = pytest.mark.external

ROWS_READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_tuples_fetched(oid))
    FROM pg_class WHERE relnamespace = 'brain_graph'::regnamespace"""


@pytest.fixture
def db():
    """A connection to a server of its own, which has never had the extension."""
    with servers.age() as server:
        url = server.url.replace("postgresql:", "postgresql+psycopg:")
        engine = sa.create_engine(url, connect_args={"prepare_threshold": None})
        with engine.connect() as connection:
            yield connection
            connection.commit()
        engine.dispose()


def link(version, source, target):
    entry = dated("graph", f"k{version}", {"from": source, "type": "knows", "to": target})
    return msgspec.structs.replace(entry, version=version)


def test_overwriting_a_relationship_reads_no_more_in_a_larger_graph(db):
    _age.prepare(db)
    agent, read = uuid.uuid4().hex, []
    for start, end in ((0, 50), (50, 800)):
        _age.update(db, agent, [], [link(n, "hub", f"e{n}") for n in range(start, end)])
        before = db.scalar(sa.text(ROWS_READ))
        _age.update(db, agent, [link(start, "hub", f"e{start}")], [link(-end, "hub", f"n{end}")])
        read.append(db.scalar(sa.text(ROWS_READ)) - before)
    assert 0 < read[1] <= 2 * read[0]
    assert _age.versions_touching(db, agent, ["e50", "e51", "n800"]) == {51, -800}


def test_the_documented_grants_are_enough(db):
    page = (CHECKOUT / "docs/store-servers.md").read_text(encoding="utf-8")
    (grants,) = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    db.exec_driver_sql("CREATE ROLE brain")
    for statement in grants.replace("DATABASE brain", "DATABASE postgres").split(";\n")[:-1]:
        db.exec_driver_sql(statement)
    db.exec_driver_sql("SET LOCAL ROLE brain")
    assert _age.prepare(db)
    _age.reconcile(db, "me", [link(1, "a", "b")])
    _age.update(db, "me", [link(1, "a", "b")], [link(2, "a", "c")])
    assert _age.versions_touching(db, "me", ["a"]) == {2}
