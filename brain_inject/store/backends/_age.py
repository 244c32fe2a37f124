"""Relationships as edges in Apache AGE, kept in the same transactions as their entries.

The Cypher is fixed text. Names reach it only as parameters.
"""

import json
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from brain_inject.store.entity_names import name_of
from brain_inject.store.entries import Entry

GRAPH = "brain_graph"

_MAY_ADD = """
    SELECT 1 FROM pg_available_extensions
    WHERE name = 'age' AND installed_version IS NULL AND current_setting('is_superuser') = 'on'"""
_ADD = """
    MERGE (a:Entity {agent: $agent, name: $source})
    MERGE (b:Entity {agent: $agent, name: $target})
    CREATE (a)-[:RELATES {agent: $agent, version: $version, type: $type}]->(b)"""
_DROP = "MATCH ()-[r:RELATES {agent: $agent, version: $version}]->() DELETE r"
_DROP_IF_ALONE = """
    MATCH (a:Entity {agent: $agent, name: $name})
    OPTIONAL MATCH (a)-[r:RELATES]-()
    WITH a, count(r) AS edges WHERE edges = 0
    DELETE a"""
_DROP_ALL = "MATCH (a:Entity {agent: $agent}) DETACH DELETE a"
_ALL = "MATCH ()-[r:RELATES {agent: $agent}]->() RETURN r.version"
_TOUCHING = [
    f"MATCH (a:Entity {{agent: $agent}}){arrow}() WHERE a.name IN $names RETURN r.version"
    for arrow in ("-[r:RELATES]->", "<-[r:RELATES]-")
]


def prepare(db: sa.Connection) -> bool:
    """Make the graph if the database has the extension or we may add it; say whether it has."""
    if db.scalar(sa.text(_MAY_ADD)):
        db.exec_driver_sql("CREATE EXTENSION age")
    if not db.scalar(sa.text("SELECT 1 FROM pg_extension WHERE extname = 'age'")):
        return False
    _load_age(db)
    if not db.scalar(sa.text(f"SELECT 1 FROM ag_catalog.ag_graph WHERE name = '{GRAPH}'")):
        for statement in (
            f"SELECT create_graph('{GRAPH}')",
            f"SELECT create_vlabel('{GRAPH}', 'Entity')",
            f"SELECT create_elabel('{GRAPH}', 'RELATES')",
            f'CREATE INDEX ON {GRAPH}."Entity" USING gin (properties)',
            f'CREATE INDEX ON {GRAPH}."RELATES" USING gin (properties)',
        ):
            db.exec_driver_sql(statement)
    return True


def update(db: sa.Connection, agent: str, gone: Sequence[Entry], new: Sequence[Entry]) -> None:
    """Apply a change of entries to the graph. An entity goes with its last relationship."""
    removed = [(entry.version, link) for entry in gone if (link := entry.relationship)]
    added = [(entry.version, link) for entry in new if (link := entry.relationship)]
    if removed or added:
        _load_age(db)
    for version, _ in removed:
        _cypher(db, _DROP, agent=agent, version=version)
    for version, link in added:
        ends = {"source": name_of(link.source), "target": name_of(link.target)}
        _cypher(db, _ADD, agent=agent, version=version, type=link.type, **ends)
    for name in {name_of(end) for _, link in removed for end in (link.source, link.target)}:
        _cypher(db, _DROP_IF_ALONE, agent=agent, name=name)


def reconcile(db: sa.Connection, agent: str, links: Sequence[Entry]) -> None:
    """Remake an agent's edges if they differ from its entries, as when AGE came later."""
    _load_age(db)
    if set(_cypher(db, _ALL, agent=agent)) != {entry.version for entry in links}:
        _cypher(db, _DROP_ALL, agent=agent)
        update(db, agent, [], links)


def versions_touching(db: sa.Connection, agent: str, names: Collection[str]) -> set[int]:
    """Give the versions of the relationships that touch any of some folded names."""
    _load_age(db)
    return {v for query in _TOUCHING for v in _cypher(db, query, agent=agent, names=list(names))}


def _load_age(db: sa.Connection) -> None:
    """Add AGE to this transaction's search path, and load it by calling one of its functions."""
    db.exec_driver_sql(
        "SELECT set_config('search_path', current_setting('search_path') || ', ag_catalog', true),"
        " ag_catalog.agtype_in('0')::text"
    )


def _cypher(db: sa.Connection, query: str, **values: Any) -> list[int]:
    statement = f"SELECT v FROM cypher('{GRAPH}', $$ {query} $$, %s) AS (v agtype)"
    return [int(row[0]) for row in db.exec_driver_sql(statement, (json.dumps(values),))]
