"""Relationships as edges in Apache AGE, kept in the same transactions as their entries.

The graph is read with Cypher, and changed with SQL on its two tables: to delete anything, AGE's
Cypher scans them whole. Both are fixed text, and names reach them only as parameters.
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
_ENTITIES, _EDGES = f'{GRAPH}."Entity"', f'{GRAPH}."RELATES"'
_PROPERTY = """agtype_access_operator(VARIADIC ARRAY[properties, '"{}"'::agtype])"""
_AGENT, _NAME, _VERSION = map(_PROPERTY.format, ("agent", "name", "version"))
_INDEXES = {
    "entity_by_name": f"{_ENTITIES} USING hash ({_NAME})",
    "edge_by_version": f"{_EDGES} ({_VERSION})",
    "edge_by_start": f"{_EDGES} (start_id)",
    "edge_by_end": f"{_EDGES} (end_id)",
}
_LACKING_INDEXES = f"""
    SELECT name FROM unnest(%s::text[]) name, pg_tables
    WHERE schemaname = '{GRAPH}' AND tablename = 'Entity' AND pg_has_role(tableowner, 'USAGE')
    AND to_regclass('{GRAPH}.' || name) IS NULL"""
_ENTITY = f"""
    SELECT id FROM {_ENTITIES} WHERE {_NAME} = %({{}})s::agtype AND {_AGENT} = %(agent)s::agtype"""
_ADD_ENTITY = f"""
    INSERT INTO {_ENTITIES} (properties) SELECT %(properties)s::agtype
    WHERE NOT EXISTS ({_ENTITY.format("name")})"""
_ADD_EDGE = f"""
    INSERT INTO {_EDGES} (start_id, end_id, properties) VALUES (
        ({_ENTITY.format("source")} LIMIT 1), ({_ENTITY.format("target")} LIMIT 1),
        %(properties)s::agtype)"""
_DROP_EDGE = f"""
    DELETE FROM {_EDGES} WHERE {_VERSION} = %(version)s::agtype AND {_AGENT} = %(agent)s::agtype"""
_DROP_IF_ALONE = f"""
    DELETE FROM {_ENTITIES} entity WHERE {_NAME} = %(name)s::agtype AND {_AGENT} = %(agent)s::agtype
    AND (SELECT 1 FROM {_EDGES} WHERE start_id = entity.id LIMIT 1) IS NULL
    AND (SELECT 1 FROM {_EDGES} WHERE end_id = entity.id LIMIT 1) IS NULL"""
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
    for name in db.exec_driver_sql(_LACKING_INDEXES, (list(_INDEXES),)).scalars().all():
        db.exec_driver_sql(f"CREATE INDEX {name} ON {_INDEXES[name]}")
    return True


def update(db: sa.Connection, agent: str, gone: Sequence[Entry], new: Sequence[Entry]) -> None:
    """Apply a change of entries to the graph. An entity goes with its last relationship."""
    removed = [(entry.version, link) for entry in gone if (link := entry.relationship)]
    added = [(entry.version, link) for entry in new if (link := entry.relationship)]
    if not (removed or added):
        return
    _load_age(db)
    db.exec_driver_sql("SET LOCAL enable_seqscan = off")  # the planner knows little of `agtype`
    for version, _ in removed:
        _sql(db, _DROP_EDGE, agent=agent, version=version)
    for version, link in added:
        ends = {"source": name_of(link.source), "target": name_of(link.target)}
        for name in ends.values():
            _sql(db, _ADD_ENTITY, agent=agent, name=name, properties={"agent": agent, "name": name})
        properties = {"agent": agent, "version": version, "type": link.type}
        _sql(db, _ADD_EDGE, agent=agent, properties=properties, **ends)
    for name in {name_of(end) for _, link in removed for end in (link.source, link.target)}:
        _sql(db, _DROP_IF_ALONE, agent=agent, name=name)


def reconcile(db: sa.Connection, agent: str, links: Sequence[Entry]) -> None:
    """Remake an agent's edges if they differ from its entries, as when AGE came later."""
    _load_age(db)
    if set(_cypher(db, _ALL, agent=agent)) != {entry.version for entry in links}:
        for table in (_EDGES, _ENTITIES):
            _sql(db, f"DELETE FROM {table} WHERE {_AGENT} = %(agent)s::agtype", agent=agent)
        update(db, agent, [], links)


def versions_touching(db: sa.Connection, agent: str, names: Collection[str]) -> set[int]:
    """Give the versions of the relationships that touch any of some folded names."""
    _load_age(db)
    return {v for query in _TOUCHING for v in _cypher(db, query, agent=agent, names=list(names))}


def _sql(db: sa.Connection, statement: str, **values: object) -> None:
    db.exec_driver_sql(statement, {name: json.dumps(value) for name, value in values.items()})


def _load_age(db: sa.Connection) -> None:
    """Add AGE to this transaction's search path, and load it by calling one of its functions."""
    db.exec_driver_sql(
        "SELECT set_config('search_path', current_setting('search_path') || ', ag_catalog', true),"
        " ag_catalog.agtype_in('0')::text"
    )


def _cypher(db: sa.Connection, query: str, **values: Any) -> list[int]:
    statement = f"SELECT v FROM cypher('{GRAPH}', $$ {query} $$, %s) AS (v agtype)"
    return [int(row[0]) for row in db.exec_driver_sql(statement, (json.dumps(values),))]
