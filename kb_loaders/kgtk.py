"""How KGTK writes the values of its tables."""

import re

from .cells import unquoted
from .names import string_name
from .rows import LITERAL, META, SCHEMA, WEB_LINK

# No name looks like these, so they are known in any table: `'text'@en`, `^2001-05-01T00:00:00Z/11`, `@52.2/21.0`.
LITERAL_ANYWHERE = re.compile(r"'.*'@[A-Za-z][A-Za-z0-9-]*|\^[-+]?\d{4}.*|@[-+]?[\d.]+/[-+]?[\d.]+")
_STRING = re.compile(r"'(.*)'@([A-Za-z][A-Za-z0-9-]*)|\"(.*)\"")
_QUANTITY = re.compile(
    r"[-+]?\.?\d[\d.]*+(?:[eE][-+]?\d+)?(?:\[.*\])?(?:Q\d+|[a-zA-Z]{1,3}(?:[-/*^\d][\w/*^-]*)?)?"
)
_SPREADSHEET_QUOTED = re.compile(r'"{3}.*"{3}|"\'.*\'@[\w-]+"')
_ITEM = re.compile(r"(?:\\.|[^|\\])+")
_WIKIDATA_EDGE = re.compile(r"[QPL]\d+-(?:P\d+|\w+_sitelink)-")
_SKIPPED = {
    "description": LITERAL, "datatype": SCHEMA, "data_type": SCHEMA,
    "wikipedia_sitelink": WEB_LINK, "addl_wikipedia_sitelink": WEB_LINK,
}  # fmt: skip


def items(cell: str) -> list[str]:
    """The values in a cell, which may be a list."""
    if _SPREADSHEET_QUOTED.fullmatch(cell):
        cell = unquoted(cell)
    return [item.strip().replace("\\|", "|") for item in _ITEM.findall(cell)] or [cell]


def string(value: str) -> tuple[str, str] | None:
    """Its text and language."""
    match = _STRING.fullmatch(value)
    return (string_name(match[1] or match[3] or ""), match[2] or "") if match else None


def is_literal(value: str) -> bool:
    return value in ("True", "False") or value[:1] == '"' or bool(_QUANTITY.fullmatch(value))


class Edges:
    """Tells the edges that are about other edges, or about Wikidata itself."""

    def __init__(self) -> None:
        self._ids: set[str] = set()

    def skip(self, edge: str, node1: str, label: str, node2: str) -> str | None:
        is_qualifier = node1 in self._ids or _WIKIDATA_EDGE.match(node1)
        if edge and not _WIKIDATA_EDGE.match(edge):
            self._ids.add(edge)
        if label == "type" and node2 in ("item", "property"):
            return SCHEMA
        return META if is_qualifier else _SKIPPED.get(label)
