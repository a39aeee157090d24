"""The rows of a table: plain triples, KGTK's edges, and Neo4j's relationships and nodes."""

import re
from functools import lru_cache

from . import kgtk
from .cells import CellReader, Dialect, unquoted
from .columns import TRIPLE, Columns
from .filters import Filters
from .labels import is_opaque, label, left_out
from .model import Fact, LoaderError
from .names import clean, plain_name, predicate_name
from .reverb import sentence_count
from .rows import BLANK_NODE, FILTERED, LITERAL, SAME_NAME, BadRow, Outcome
from .statements import Statements
from .values import is_value

# Whether each gives the preferred label.
_LABELS = {"alias": False, "redirectedFrom": False}
# An album's label is a company, so with a plain object these give a label only to an id.
_LABELS_OF_IDS = {"label": True, "name": True, "prefLabel": True, "altLabel": False}
_TYPED_LITERAL = re.compile(r'".*"(?:@[A-Za-z-]+|\^\^[^\s"]++)')
_WHOLE = re.compile(r"^(\d+)\.0$")
_IRI = re.compile(r"<?(https?://[^<>]+)>?")
_PREFIXED = re.compile(r"[a-z][\w-]*:\w+")


class Table(CellReader):
    def __init__(self, file: str, dialect: Dialect, filters: Filters, columns: Columns) -> None:
        super().__init__(dialect)
        self._file = file
        self._filters = filters
        self._owners = filters.owners
        self._statements = Statements(filters)
        self._positions, self._spaces = columns.positions, columns.spaces
        self._triple = [columns.positions[role] for role in TRIPLE if "subject" in columns.positions]
        self._labels = {role: places for role, places in columns.labels.items() if places}
        self._confidence = columns.positions.get("confidence")
        self._count = columns.positions.get("count")
        self._needed = max(self._triple or [columns.positions["id"]]) + 1
        self._width = columns.width
        self._header = columns.header
        self._above_header = columns.header is not None
        self._predicate = lru_cache(4096)(self._classify)
        self._kgtk = kgtk.Edges() if columns.kgtk else None
        self._nodes: dict[str, str | None] = {}  # the name of each id in an APOC export
        self._node_names: set[str] = set()

    def cells(self, cells: list[str]) -> Outcome:
        if self._header and self._is_header(cells, self._header):
            self._above_header = False
            return None
        if self._above_header:
            return None
        if len(cells) != self._width:
            if len(cells) < self._needed or "".join(cells[self._width :]).strip():
                raise BadRow(f"expected {self._width} columns, found {len(cells)}")
            cells += [""] * (self._width - len(cells))
        if "id" in self._positions and not (self._triple and cells[self._triple[0]].strip()):
            return self._node(cells)
        if self._confidence is not None and not self._filters.keeps_confidence(cells[self._confidence]):
            return FILTERED
        first, second, third = self._triple
        subject, written, value = cells[first].strip(), cells[second].strip(), cells[third].strip()
        count = "" if self._count is None else cells[self._count].strip()
        if self._spaces:
            return self._relationship(subject, self._predicate(written)[0], value, count)
        if self._kgtk:
            edge = cells[self._positions["edge"]].strip() if "edge" in self._positions else ""
            found: Outcome = self._kgtk.skip(edge, subject, written, value) or [
                self._edge(subject, written, item, count) for item in kgtk.items(value)
            ]
        else:
            found = self._edge(subject, written, value, count)
        if self._labels and any(type(one) is Fact for one in (found if isinstance(found, list) else [found])):
            return [found, *(self._labelled(role, cells) for role in self._labels)]
        return found

    def _classify(self, written: str) -> tuple[str, str, bool | None]:
        """A predicate's name, its term in RDF, and whether it gives the preferred label, if it gives one."""
        name, iri = predicate_name(self._text(written)), _IRI.fullmatch(written)
        if iri or _PREFIXED.fullmatch(written):
            term = f"<{iri[1]}>" if iri else written
            return name, term, self._statements.label_rank(term)
        return name, "skos:altLabel" if written == "alias" else f"<{name}>", _LABELS.get(written)

    def _edge(self, subject: str, written: str, value: str, count: str) -> Outcome:
        predicate, term, preferred = self._predicate(written)
        if value[:1] == '"' and _TYPED_LITERAL.fullmatch(value):
            return self._statements.read(f"<{subject.strip('<>')}>", term, value)
        if "://" in term and (first := _IRI.fullmatch(subject)) and (last := _IRI.fullmatch(value)):
            return self._counted(self._statements.read(f"<{first[1]}>", term, f"<{last[1]}>"), count)
        name = plain_name(self._text(subject), self._owners)
        is_literal = (value[:1] in "'^@" and kgtk.LITERAL_ANYWHERE.fullmatch(value)) or (
            self._kgtk and kgtk.is_literal(value)
        )
        if written in _LABELS_OF_IDS and (self._kgtk or is_literal or is_opaque(name)):
            preferred = _LABELS_OF_IDS[written]
        if is_value(name):
            return LITERAL
        if preferred is not None:
            return self._label(name, predicate, value, preferred)
        if is_literal or is_value(other := plain_name(self._text(value), self._owners)):
            return LITERAL
        if self._filters.by_predicate and not self._filters.keeps_predicate(predicate):
            return FILTERED
        return Fact(name, predicate, other, sentence_count(count) if count else 0)

    @staticmethod
    def _counted(found: Outcome, count: str) -> Outcome:
        return found._replace(sentences=sentence_count(count)) if count and isinstance(found, Fact) else found

    def _label(self, name: str, predicate: str, cell: str, preferred: bool) -> Outcome:
        text, language = kgtk.string(cell) or (plain_name(self._text(cell), self._owners), "")
        return left_out(self._filters, predicate, language) or label(
            self._filters, name, text, language, preferred=preferred
        )

    def _labelled(self, role: str, cells: list[str]) -> Outcome:
        """The labels in a column such as `subjectLabel` or `node1;label`."""
        cell, texts = self._text(cells[self._positions[role]].strip()), cells[self._labels[role][0]].strip()
        if not texts or (self._kgtk and "|" in cell):
            return None
        name = plain_name(cell, self._owners)
        return [
            self._label(name, "label", text, True) for text in (kgtk.items(texts) if self._kgtk else [texts])
        ]

    def _key(self, cell: str) -> str:
        # pandas writes 7 as 7.0 in a column that has empty cells.
        return plain_name(_WHOLE.sub(r"\1", self._text(cell)), self._owners)

    def _id(self, role: str, cell: str) -> str | None:
        """The name for one of Neo4j's ids, which tells nodes apart only within its id space."""
        name, space = self._key(cell), self._spaces[role]
        if self._triple and "id" in self._positions:
            if name not in self._nodes:
                raise BadRow(f"no node above has the id {name!r}")
            return self._nodes[name]
        if is_value(name):
            return clean(f"{name} (node: {space})" if space else f"{name} (node)")
        is_first = self._owners.claim(f"id space\t{name}", space)
        return clean(f"{name} ({space})") if space and (is_opaque(name) or not is_first) else name

    def _relationship(self, start: str, predicate: str, end: str, count: str) -> Outcome:
        subject, value = self._id("subject", start), self._id("object", end)
        if subject is None or value is None:
            return BLANK_NODE
        if not self._filters.keeps_predicate(predicate):
            return FILTERED
        return self._counted(Fact(subject, predicate, value, 0), count)

    def _node(self, cells: list[str]) -> Outcome:
        cell = cells[self._positions["id"]].strip()
        key = self._key(cell)
        written = next((text for place in self._labels["id"] if (text := cells[place].strip())), None)
        if written is None:
            self._nodes[key] = None
            return BLANK_NODE
        if not self._spaces:
            if is_value(key):
                return LITERAL
            aliases = [text for place in self._labels.get("alias", ()) if (text := cells[place].strip())]
            return [
                self._label(key, "label", text, preferred=number == 0)
                for number, listed in enumerate([written, *aliases])
                for text in kgtk.items(listed)
            ]
        text = plain_name(self._text(written), self._owners)
        if self._triple:
            # APOC's ids last only as long as one export, and its nodes come first, so names take their place.
            is_taken = text in self._node_names
            self._nodes[key] = clean(f"{text} ({key})") if is_taken else text
            self._node_names.add(text)
            return None
        name = self._id("id", cell) or key
        if not self._owners.claim(node := f"node\t{name}", text):
            raise LoaderError(
                f"{self._file}: the id {key} is {text!r} here, but already {self._owners.known.get(node)!r}. "
                "If this is another export, give its nodes and relationships an id space of their own, as in "
                ":ID(Shop), :START_ID(Shop) and :END_ID(Shop). If the node was renamed, add --replace."
            )
        if text == key:
            return SAME_NAME
        return left_out(self._filters, "name", "") or label(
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
        return unquoted(cell) if self._raw and cell[:1] == '"' else cell
