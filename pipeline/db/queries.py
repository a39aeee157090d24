"""Users' own Cypher, and the named queries."""

import math
import re
from collections.abc import Iterable, Mapping
from importlib import resources

from ..errors import UsageError
from .database import Database, Row, neo4j, statement

_DEFAULTS = {"corpus": None, "id": None, "method": None, "limit": 20}


def _names() -> list[str]:
    files = resources.files("coherence.cypher").joinpath("queries").iterdir()
    return sorted(file.name.removesuffix(".cypher") for file in files if file.name.endswith(".cypher"))


def named(name: str) -> tuple[str, dict[str, object]]:
    """A query of cypher/queries/, and the parameters that may be left out."""
    if name not in _names():
        raise UsageError(f"There is no query named {name!r}. Choose from: {', '.join(_names())}.")
    return statement(f"queries/{name}"), dict(_DEFAULTS)


def for_browser() -> dict[str, str]:
    """The Browser's command that sets the parameters, and then each named query."""
    texts = {name: statement(f"queries/{name}") for name in _names()}
    wanted = sorted(set(re.findall(r"\$(\w+)", "".join(texts.values()))))
    # Not as a map, whose numbers the Browser reads as floats, which LIMIT refuses.
    values = ", ".join(f"{_DEFAULTS.get(name) or 'null'} AS {name}" for name in wanted)
    return {"Parameters: run this first": f":param [{{{', '.join(wanted)}}}] => {{RETURN {values}}}", **texts}


def _to_json(value: object) -> object:
    """A result as JSON's types. A node or a relationship becomes its properties, with its labels or type."""
    if isinstance(value, neo4j.graph.Node):
        return {"labels": sorted(value.labels), "properties": _to_json(dict(value))}
    if isinstance(value, neo4j.graph.Relationship):
        return {"type": value.type, "properties": _to_json(dict(value))}
    if isinstance(value, neo4j.graph.Path):
        return {"nodes": _to_json(value.nodes), "relationships": _to_json(value.relationships)}
    if isinstance(value, neo4j.time.Date | neo4j.time.Time | neo4j.time.DateTime | neo4j.time.Duration):
        return value.iso_format()
    if isinstance(value, neo4j.spatial.Point):
        return {"srid": value.srid, "coordinates": list(value)}
    if isinstance(value, neo4j.vector.Vector):
        return _to_json(value.to_native())
    if isinstance(value, Mapping):
        return {key: _to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | bytes | bytearray):
        return [_to_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _rows(records: Iterable[neo4j.Record]) -> list[Row]:
    return [{key: _to_json(value) for key, value in dict(record).items()} for record in records]


def run(database: Database, cypher: str, parameters: Mapping[str, object], *, write: bool) -> list[Row]:
    """The server itself refuses a write in a read session. A write may change facts, so it sets a new revision."""

    def auto_commit() -> list[Row]:
        with database.session(write=write) as session:
            return _rows(session.run(cypher, dict(parameters)))

    if not write:
        return database.retried(auto_commit)
    if re.search(r"\bTRANSACTIONS?\b", cypher, re.IGNORECASE):
        # CALL ... IN TRANSACTIONS commits by itself, so the revision cannot change in the same step.
        database.write("knowledge/revise")
        try:
            return auto_commit()
        finally:
            database.write("knowledge/revise")
    with database.session(write=True) as session:
        transaction = session.begin_transaction()
        result = transaction.run(cypher, dict(parameters))
        rows = _rows(result)
        if result.consume().query_type in ("w", "rw"):
            transaction.run(statement("knowledge/revise"))
        transaction.commit()
    return rows
