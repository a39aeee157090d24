"""Parses the rows of a table: plain triples, KGTK's edges, and Neo4j's relationships and nodes."""

import re
from functools import lru_cache

from .columns import TRIPLE, Columns
from .datasets import sentence_count
from .delimiters import Dialect, unquoted
from .filters import Filters
from .labels import is_opaque, label, label_filtered
from .model import BadRow, Fact, LoaderError, Parsed, Skip
from .names import clean, is_literal, plain_name, predicate_name, string_name
from .triples import TripleMapper

# Whether each gives the preferred label.
_LABELS = {"alias": False, "redirectedFrom": False}
# An album's label is a company, so with a plain object these give a label only to an id.
_LABELS_OF_IDS = {"label": True, "name": True, "prefLabel": True, "altLabel": False}
_TYPED_LITERAL = re.compile(r'".*"(?:@[A-Za-z-]+|\^\^[^\s"]++)')
_FLOAT_ID = re.compile(r"^(\d+)\.0$")
_IRI = re.compile(r"<?(https?://[^<>]+)>?")
_PREFIXED = re.compile(r"[a-z][\w-]*:\w+")

# No name looks like these, so they are known in any table: `'text'@en`, `^2001-05-01T00:00:00Z/11`, `@52.2/21.0`.
_KGTK_LITERAL = re.compile(r"'.*'@[A-Za-z][A-Za-z0-9-]*|\^[-+]?\d{4}.*|@[-+]?[\d.]+/[-+]?[\d.]+")
_KGTK_STRING = re.compile(r"'(.*)'@([A-Za-z][A-Za-z0-9-]*)|\"(.*)\"")
_KGTK_QUANTITY = re.compile(
    r"[-+]?\.?\d[\d.]*+(?:[eE][-+]?\d+)?(?:\[.*\])?(?:Q\d+|[a-zA-Z]{1,3}(?:[-/*^\d][\w/*^-]*)?)?"
)
_SPREADSHEET_QUOTED = re.compile(r'"{3}.*"{3}|"\'.*\'@[\w-]+"')
_KGTK_ITEM = re.compile(r"(?:\\.|[^|\\])+")
_WIKIDATA_EDGE = re.compile(r"[QPL]\d+-(?:P\d+|\w+_sitelink)-")
_KGTK_SKIPPED = {
    "description": Skip.LITERAL, "datatype": Skip.SCHEMA, "data_type": Skip.SCHEMA,
    "wikipedia_sitelink": Skip.WEB_LINK, "addl_wikipedia_sitelink": Skip.WEB_LINK,
}  # fmt: skip


class Table:
    """`parse` takes the cells of each row in turn."""

    def __init__(self, file: str, dialect: Dialect, filters: Filters, columns: Columns) -> None:
        self._is_quoted = dialect.quoted
        self._file = file
        self._filters = filters
        self._registry = filters.options.registry
        self._mapper = TripleMapper(filters)
        self._positions, self._spaces = columns.positions, columns.spaces
        self._triple = [columns.positions[role] for role in TRIPLE if "subject" in columns.positions]
        self._labels = {role: indices for role, indices in columns.labels.items() if indices}
        self._confidence = columns.positions.get("confidence")
        self._count = columns.positions.get("count")
        self._min_width = max(self._triple or [columns.positions["id"]]) + 1
        self._width = columns.width
        self._header = columns.header
        self._above_header = columns.header is not None
        self._predicate = lru_cache(4096)(self._classify)
        self._kgtk = columns.kgtk
        self._edge_ids: set[str] = set()
        self._nodes: dict[str, str | None] = {}  # the name of each id in an APOC export
        self._node_names: set[str] = set()

    def parse(self, cells: list[str]) -> Parsed:
        if self._header and self._is_header(cells, self._header):
            self._above_header = False
            return None
        if self._above_header:
            return None
        if len(cells) != self._width:
            if len(cells) < self._min_width or "".join(cells[self._width :]).strip():
                raise BadRow(f"expected {self._width} columns, found {len(cells)}")
            cells += [""] * (self._width - len(cells))
        if "id" in self._positions and not (self._triple and cells[self._triple[0]].strip()):
            return self._node(cells)
        if self._confidence is not None and not self._filters.keeps_confidence(cells[self._confidence]):
            return Skip.FILTERED
        first, second, third = self._triple
        subject, written, value = cells[first].strip(), cells[second].strip(), cells[third].strip()
        count = "" if self._count is None else cells[self._count].strip()
        if self._spaces:
            return self._relationship(subject, self._predicate(written)[0], value, count)
        if self._kgtk:
            found: Parsed = self._kgtk_metadata(cells, subject, written, value) or [
                self._edge(subject, written, item, count) for item in _kgtk_items(value)
            ]
        else:
            found = self._edge(subject, written, value, count)
        if self._labels and any(type(one) is Fact for one in (found if isinstance(found, list) else [found])):
            return [found, *(self._label_columns(role, cells) for role in self._labels)]
        return found

    def _classify(self, written: str) -> tuple[str, str, bool | None]:
        """A predicate's name, its term in RDF, and whether it gives the preferred label, if it gives one."""
        name, iri = predicate_name(self._text(written)), _IRI.fullmatch(written)
        if iri or _PREFIXED.fullmatch(written):
            term = f"<{iri[1]}>" if iri else written
            return name, term, self._mapper.is_preferred_label(term)
        return name, "skos:altLabel" if written == "alias" else f"<{name}>", _LABELS.get(written)

    def _edge(self, subject: str, written: str, value: str, count: str) -> Parsed:
        predicate, term, preferred = self._predicate(written)
        if value[:1] == '"' and _TYPED_LITERAL.fullmatch(value):
            return self._mapper.map(f"<{subject.strip('<>')}>", term, value)
        if "://" in term and (first := _IRI.fullmatch(subject)) and (last := _IRI.fullmatch(value)):
            found = self._mapper.map(f"<{first[1]}>", term, f"<{last[1]}>")
            return found._replace(sentences=sentence_count(count)) if count and type(found) is Fact else found
        name = plain_name(self._text(subject), self._registry)
        is_kgtk_literal = (value[:1] in "'^@" and _KGTK_LITERAL.fullmatch(value)) or (
            self._kgtk and (value in ("True", "False") or value[:1] == '"' or _KGTK_QUANTITY.fullmatch(value))
        )
        if written in _LABELS_OF_IDS and (self._kgtk or is_kgtk_literal or is_opaque(name)):
            preferred = _LABELS_OF_IDS[written]
        if is_literal(name):
            return Skip.LITERAL
        if preferred is not None:
            return self._label(name, predicate, value, preferred)
        if is_kgtk_literal or is_literal(other := plain_name(self._text(value), self._registry)):
            return Skip.LITERAL
        if self._filters.by_predicate and not self._filters.keeps_predicate(predicate):
            return Skip.FILTERED
        return Fact(name, predicate, other, sentence_count(count) if count else 0)

    def _kgtk_metadata(self, cells: list[str], node1: str, predicate: str, node2: str) -> Skip | None:
        """The reason to skip an edge that is about another edge, or about Wikidata itself."""
        edge = cells[self._positions["edge"]].strip() if "edge" in self._positions else ""
        is_qualifier = node1 in self._edge_ids or _WIKIDATA_EDGE.match(node1)
        if edge and not _WIKIDATA_EDGE.match(edge):
            self._edge_ids.add(edge)
        if predicate == "type" and node2 in ("item", "property"):
            return Skip.SCHEMA
        return Skip.META if is_qualifier else _KGTK_SKIPPED.get(predicate)

    def _label(self, name: str, predicate: str, cell: str, preferred: bool) -> Parsed:
        match = _KGTK_STRING.fullmatch(cell)
        text = (
            string_name(match[1] or match[3] or "") if match else plain_name(self._text(cell), self._registry)
        )
        language = (match and match[2]) or ""
        return label_filtered(self._filters, predicate, language) or label(
            self._filters, name, text, language, preferred=preferred
        )

    def _label_columns(self, role: str, cells: list[str]) -> Parsed:
        """The labels in a column such as `subjectLabel` or `node1;label`."""
        cell, texts = self._text(cells[self._positions[role]].strip()), cells[self._labels[role][0]].strip()
        if not texts or (self._kgtk and "|" in cell):
            return None
        name = plain_name(cell, self._registry)
        return [
            self._label(name, "label", text, True) for text in (_kgtk_items(texts) if self._kgtk else [texts])
        ]

    def _key(self, cell: str) -> str:
        # pandas writes 7 as 7.0 in a column that has empty cells.
        return plain_name(_FLOAT_ID.sub(r"\1", self._text(cell)), self._registry)

    def _id(self, role: str, cell: str) -> str | None:
        """The name for one of Neo4j's ids, which tells nodes apart only within its id space."""
        name, space = self._key(cell), self._spaces[role]
        if self._triple and "id" in self._positions:
            if name not in self._nodes:
                raise BadRow(f"no node above has the id {name!r}")
            return self._nodes[name]
        if is_literal(name):
            return clean(f"{name} (node: {space})" if space else f"{name} (node)")
        is_first = self._registry.register(f"id space\t{name}", space)
        return clean(f"{name} ({space})") if space and (is_opaque(name) or not is_first) else name

    def _relationship(self, start: str, predicate: str, end: str, count: str) -> Parsed:
        subject, value = self._id("subject", start), self._id("object", end)
        if subject is None or value is None:
            return Skip.BLANK_NODE
        if not self._filters.keeps_predicate(predicate):
            return Skip.FILTERED
        return Fact(subject, predicate, value, sentence_count(count) if count else 0)

    def _node(self, cells: list[str]) -> Parsed:
        cell = cells[self._positions["id"]].strip()
        key = self._key(cell)
        written = next((text for index in self._labels["id"] if (text := cells[index].strip())), None)
        if written is None:
            self._nodes[key] = None
            return Skip.BLANK_NODE
        if not self._spaces:
            if is_literal(key):
                return Skip.LITERAL
            aliases = [text for index in self._labels.get("alias", ()) if (text := cells[index].strip())]
            return [
                self._label(key, "label", text, preferred=number == 0)
                for number, listed in enumerate([written, *aliases])
                for text in _kgtk_items(listed)
            ]
        text = plain_name(self._text(written), self._registry)
        if self._triple:
            # APOC's ids last only as long as one export, and its nodes come first, so names take their place.
            is_taken = text in self._node_names
            self._nodes[key] = clean(f"{text} ({key})") if is_taken else text
            self._node_names.add(text)
            return None
        name = self._id("id", cell) or key
        if not self._registry.register(node := f"node\t{name}", text):
            raise LoaderError(
                f"{self._file}: the id {key} is {text!r} here, but already {self._registry.known.get(node)!r}. "
                "If this is another export, give its nodes and relationships an id space of their own, as in "
                ":ID(Shop), :START_ID(Shop) and :END_ID(Shop). If the node was renamed, add --replace."
            )
        if text == key:
            return Skip.SAME_NAME
        return label_filtered(self._filters, "name", "") or label(
            self._filters, name, text, preferred=True, is_id=True
        )

    def _is_header(self, cells: list[str], header: list[str]) -> bool:
        return len(cells) >= len(header) and all(
            unquoted(cell.strip(" \ufeff")).strip() == heading or cell.strip() == heading
            for cell, heading in zip(cells, header, strict=False)
        )

    def _text(self, cell: str) -> str:
        if cell[:1] == "<" and cell[-1] == ">":
            return cell[1:-1]
        # A spreadsheet's first quoted cell may lie beyond the sample that chose the dialect.
        return unquoted(cell) if not self._is_quoted and cell[:1] == '"' else cell


def _kgtk_items(cell: str) -> list[str]:
    """The values in a cell, which may be a list."""
    if _SPREADSHEET_QUOTED.fullmatch(cell):
        cell = unquoted(cell)
    return [item.strip().replace("\\|", "|") for item in _KGTK_ITEM.findall(cell)] or [cell]
