"""Finds which column of a table holds the subject, the predicate and the object."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from .delimiters import usual_width
from .model import LoaderError, NotTriples

TRIPLE = ("subject", "predicate", "object")
_SYNONYMS = {
    "subject": ("subj", "s", "head", "h", "arg1", "entity1", "node1", "source", "from", "src"),
    "predicate": ("pred", "p", "relation", "relationship", "rel", "r", "property", "verb"),
    "object": ("obj", "o", "tail", "t", "arg2", "entity2", "node2", "target", "to", "dst"),
    "confidence": ("score", "weight"),
    "count": ("sentences",),
}
# Tried only if those do not name all three, since beside them `label` or `source_id` is something else.
_LOOSE_SYNONYMS = _SYNONYMS | {
    role: tuple(
        name + ending
        for name in (role, *_SYNONYMS[role], last)
        for ending in (("", "name", "label", "entity", "id") if len(name) > 1 else ("",))
    )
    for role, last in zip(TRIPLE, ("start", "label", "end"), strict=True)
}
# The headings of Neo4j's importer, as `person:START_ID(People)`, and of APOC's export.
_NEO4J = {
    role: re.compile(rf"(?i:{apoc})|[^,;|\t]*:{importer}(?:\(([^()]*)\))?(?:\{{.*\}})?")
    for role, apoc, importer in (
        ("subject", "_start", "(?i:START[ _]ID)"),
        ("predicate", "_type", "(?i:TYPE)"),
        ("object", "_end", "(?i:END[ _]ID)"),
        ("id", "_id", "(?:ID|(?<=^:)id)"),
    )
}
_NODE_NAMES = ("name", "preflabel", "fullname", "displayname", "title", "label")
# Words that head a column and are seldom a fact's own, for a header that does not name all three roles.
_HEADINGS = (
    re.compile(
        r"(?:subject|head|source|from|start|entity|node|item|concept|term|name)(?:id|name|entity|node|a|1)?"
    ),
    re.compile(
        r"(?:predicate|relation|relationship|property|attribute|edge|link)(?:id|name|label|type)?|type"
    ),
    re.compile(
        r"(?:object|tail|target|to|end|entity|node|item|concept|term|value)(?:id|name|entity|node|b|2)?"
    ),
)
_CONCEPTNET_RELATIONS = {
    "antonym", "atlocation", "capableof", "causes", "causesdesire", "createdby", "definedas", "derivedfrom",
    "desireof", "desires", "distinctfrom", "formof", "hasa", "hascontext", "hasfirstsubevent",
    "haslastsubevent", "hasprerequisite", "hasproperty", "hassubevent", "inheritsfrom", "instanceof", "isa",
    "locatednear", "madeof", "mannerof", "motivatedbygoal", "partof", "receivesaction", "relatedto",
    "similarto", "symbolof", "synonym", "usedfor",
}  # fmt: skip
_HEADER_DEPTH = 20
_IDENTIFIER = re.compile(r"[a-z]+(?:[A-Z][a-z]+)+|/\w+/[\w./]+")
_RELATIONSHIP_TYPE = re.compile(r"[A-Z][A-Z_]{3,}")
_VERB = re.compile(r"[a-z]\D*|[A-Z_]+")
# `treats`, `founded`, `part of` and `worksFor`, but not `status` or `side effect`.
_VERB_PHRASE = re.compile(
    r"(?i:(?<![a-z])(?:is|are|was|were|be|has|have|had|of|in|on|at|to|by|for|from|with)(?![a-z])"
    r"|^[a-z]+(?:[^\Wsui]s|ed)(?![a-z]))|[a-z](?:Of|In|On|At|To|By|For|From|With)\b|^(?:is|has|was)[A-Z]"
)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")


@dataclass(frozen=True)
class Columns:
    """A table of edges has the three roles, and one of nodes an `id`. APOC's export has both."""

    positions: dict[str, int]
    width: int
    header: list[str] | None = None
    # For a role, the columns that hold its labels, best first.
    labels: dict[str, list[int]] = field(default_factory=dict)
    # The id space of each role that holds Neo4j's ids, which is "" if it has no name.
    spaces: dict[str, str] = field(default_factory=dict)
    kgtk: bool = False


def _is_conceptnet(cell: str) -> bool:
    return cell.lower().replace(" ", "").removeprefix("not") in _CONCEPTNET_RELATIONS


def _key(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _role_positions(keys: list[str]) -> dict[str, int]:
    """The position of each role. A role's own name beats a synonym, as `subject` beats `source`."""
    for headings in _SYNONYMS, _LOOSE_SYNONYMS:
        found = {
            role: keys.index(name)
            for role, synonyms in headings.items()
            if (name := next((name for name in (role, *synonyms) if name in keys), None))
        }
        if all(role in found for role in TRIPLE):
            break
    return found


def _parse_header(row: list[str]) -> Columns | None:
    """The columns, if the row is a header. One of Neo4j's is, even if it lacks a column."""
    neo4j = {
        role: (place, match[1] or "")
        for role, heading in _NEO4J.items()
        for place, cell in enumerate(row)
        if (match := heading.fullmatch(cell))
    }
    spaces = {role: space for role, (_, space) in neo4j.items()}
    # Neo4j's properties are `name:type`, and its `:LABEL` is a class.
    keys = [_key(cell.partition(":")[0] if spaces.keys() - {"predicate"} else cell) for cell in row]
    positions = _role_positions(keys)
    has_edges = all(role in positions for role in TRIPLE)
    names = [keys.index(name) for name in _NODE_NAMES if name in keys]
    if {"subject", "object"} <= neo4j.keys() or ("id" in neo4j and not has_edges):
        kept = {role: place for role, place in positions.items() if role not in ("subject", "object")}
        positions = kept | {role: place for role, (place, _) in neo4j.items()}
        names = names or [place for place, key in enumerate(keys) if key.endswith("name")]
        return Columns(positions, len(row), row, {"id": names}, spaces)
    if has_edges:
        labels = {
            role: [
                keys.index(key) for end in ("label", "name") if (key := keys[positions[role]] + end) in keys
            ]
            for role in TRIPLE
        }
        kgtk = keys[positions["subject"]] == "node1" and ("label" in keys or "node1;label" in row)
        positions |= {"edge": keys.index("id")} if kgtk and "id" in keys else {}
        return Columns(positions, len(row), row, labels, kgtk=kgtk)
    if "id" in keys and names and "object" not in positions:
        aliases = [place for place, key in enumerate(keys) if key in ("alias", "aliases")]
        return Columns({"id": keys.index("id")}, len(row), row, {"id": names, "alias": aliases})
    return None


def find_header(rows: list[list[str]]) -> Columns | None:
    for index, row in enumerate(rows[:_HEADER_DEPTH]):
        if columns := _parse_header(row):
            # Only titles may come first; below real rows, these words are data.
            return columns if all(sum(map(bool, above)) < 3 for above in rows[:index]) else None
    return None


def check_neo4j_columns(name: str, columns: Columns) -> Columns:
    """Refuse a Neo4j file that lacks a column."""
    has_ends = "subject" in columns.positions or "object" in columns.positions
    for role, heading in zip(TRIPLE, (":START_ID", ":TYPE", ":END_ID"), strict=True):
        if has_ends and role not in columns.positions:
            raise NotTriples(
                f"{name}: Neo4j relationships with no {heading}. Give them :START_ID, :END_ID and :TYPE."
            )
    if "id" in columns.positions and not columns.labels["id"]:
        raise NotTriples(
            f"{name}: Neo4j nodes with an :ID but no names. Head the column of names `name`, or give only "
            "the file of relationships, which has :START_ID and :END_ID."
        )
    return columns


def given_columns(name: str, columns: tuple[str, ...], rows: list[list[str]]) -> Columns:
    """`columns` is either the role of each column, or the headings of subject, predicate and object."""
    wanted, header = [_key(column) for column in columns], find_header(rows)
    by_role = _parse_header(list(columns))
    # `label`, `id` and `name` are as likely to be the file's own headings as roles.
    for row in rows[:_HEADER_DEPTH] if not by_role or "id" in by_role.positions or "label" in wanted else ():
        keys = [_key(cell) for cell in row]
        if len(set(wanted)) == len(wanted) == 3 and set(wanted) <= set(keys):
            return Columns(dict(zip(TRIPLE, map(keys.index, wanted), strict=True)), len(row), row)
    if by_role:
        width = max(len(columns), usual_width(rows))
        return check_neo4j_columns(
            name, replace(by_role, width=width, header=header.header if header else None)
        )
    raise LoaderError(
        f"{name}: --columns {','.join(columns)} fits neither way. Name the role of each column, as in "
        "id,subject,predicate,object, or give the file's own headings for subject, predicate and object."
    )


def _refuse_unknown_header(name: str, rows: list[list[str]]) -> None:
    """Refuse a first row that is unlike the rest, as `drug,effect,disease` is."""
    first, rest = rows[0], [row for row in rows if row != rows[0]]

    def in_one_case(row: list[str]) -> bool:
        return all(cell[:1].isupper() for cell in row) or all(cell[:1].islower() for cell in row)

    if not rest or not in_one_case(first) or _is_conceptnet(first[0]):
        return
    if any(len(cell.split()) > 3 or any(cell == row[i] for row in rest) for i, cell in enumerate(first)):
        return
    is_noun = not _VERB_PHRASE.search(first[1])
    uses = Counter(row[1] for row in rest)
    verbs = sum(n for verb, n in uses.items() if n > 1 or (" " not in first[1] and _VERB_PHRASE.search(verb)))
    differs_in_case = not any(map(in_one_case, rest)) and (is_noun or len(rest) > 2)
    if differs_in_case or (is_noun and verbs >= 0.8 * len(rest)):
        raise NotTriples(
            f"{name}: the first row, {','.join(first)!r:.200}, looks like a header. If so, give --columns its "
            "headings of subject, predicate and object. If it is a fact, give --columns subject,predicate,object."
        )


def guess_columns(name: str, rows: list[list[str]]) -> Columns:
    width = usual_width(rows)
    full = [row for row in rows if len(row) == width]

    def mostly(test: Callable[[str], object], column: int) -> bool:
        return sum(bool(test(row[column])) for row in full) >= 0.8 * len(full)

    if not full:
        raise NotTriples(
            f"{name}: no rows of three or more columns. Give subject, predicate and object, "
            "separated by tabs or commas, or name the layout with --kb-format."
        )
    # An edge list's `source,target,type` would else be read as a fact, and its rows with the columns wrong.
    keys = [_key(cell) for cell in full[0]]
    headed = _role_positions(keys)
    absent = [role for role in TRIPLE if role not in headed]
    if len(absent) == 1 and any(TRIPLE[place : place + 1] != (role,) for role, place in headed.items()):
        raise NotTriples(
            f"{name}: the header {','.join(full[0])!r:.200} names no {absent[0]}. Add that column, "
            "or give --columns the headings of subject, predicate and object."
        )
    if mostly(_is_conceptnet, 0) and not mostly(_is_conceptnet, 1):
        positions = {"predicate": 0, "subject": 1, "object": 2}
        if width == 3:
            _refuse_unknown_header(name, full)
            return Columns(positions, 3)
        if width == 4 and mostly(_NUMBER.fullmatch, 3):
            return Columns(positions | {"confidence": 3}, 4)
    if width != 3:
        raise NotTriples(
            f"{name}: {width} columns and no header that names subject, predicate and object. "
            "Say which is which with --columns, as in --columns id,subject,predicate,object."
        )
    fits = [bool(heading.fullmatch(key)) for heading, key in zip(_HEADINGS, keys, strict=True)]
    repeats = len({row[2] for row in full}) < len({row[1] for row in full})
    # Neo4j's header may be in a file of its own.
    typed = mostly(_RELATIONSHIP_TYPE.fullmatch, 2) and not mostly(_VERB.fullmatch, 1)
    headed_last = _HEADINGS[1].fullmatch(keys[2]) and (fits[0] or _HEADINGS[2].fullmatch(keys[1]))
    if (repeats and (typed or mostly(_IDENTIFIER.fullmatch, 2))) or mostly(_is_conceptnet, 2) or headed_last:
        raise NotTriples(
            f"{name}: the last column looks like the predicate. Give the order with "
            "--columns subject,object,predicate or --columns subject,predicate,object."
        )
    is_headed = sum(fits) > 1 or len(absent) == 1 or keys[1] in ("predicate", "relation", "relationship")
    is_header = is_headed and all(row[1] != full[0][1] for row in full[1:] if row != full[0])
    if not is_header:
        _refuse_unknown_header(name, full)
    return Columns({"subject": 0, "predicate": 1, "object": 2}, 3, full[0] if is_header else None)
