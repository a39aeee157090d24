"""YAGO's tab-separated layouts."""

import re
from functools import lru_cache
from unicodedata import is_normalized

from .cells import CellReader, Dialect
from .filters import Filters
from .labels import alias
from .limits import NAME_LENGTH
from .model import Fact
from .names import predicate_name, string_name, yago_name
from .rows import FILTERED, LITERAL, META, WEB_LINK, BadRow, Outcome
from .statements import Statements

FACT_ID = re.compile(r"#?\d+|<id_\S*>")
# Page links, raw infoboxes, provenance, and the types that follow from the others: most of YAGO 3's bulk.
BULKY_THEME = re.compile(r"yago(?:WikipediaInfo|Infobox|ConteXtFacts|Sources|TransitiveType)")

# YAGO 2 names its files in lower case; these restore the spelling that later versions use.
NATIVE_RELATIONS = {
    name.lower(): name
    for name in (
        "actedIn", "created", "dealsWith", "diedIn", "directed", "edited", "exports", "graduatedFrom",
        "happenedIn", "hasAcademicAdvisor", "hasCapital", "hasChild", "hasCurrency", "hasGender",
        "hasMusicalRole", "hasNeighbor", "hasOfficialLanguage", "hasWonPrize", "holdsPoliticalPosition",
        "imports", "influences", "isAffiliatedTo", "isCalled", "isCitizenOf", "isConnectedTo",
        "isInterestedIn", "isKnownFor", "isLeaderOf", "isLocatedIn", "isMarriedTo", "isPoliticianOf",
        "livesIn", "means", "owns", "participatedIn", "playsFor", "produced", "subClassOf", "type",
        "wasBornIn", "worksAt", "wroteMusicFor",
    )
}  # fmt: skip

_VALUE = re.compile(r'".*|[-+]?[\d#][\d.:E+-]*+(?:#\S*+)?')

# Most rows of a release join two article titles that need only spaces for their underscores. Proving
# that on the whole line, once the spaces are in, takes half the time of the general path.
_TITLE = rf"<(?:[a-z]{{2}}/)?+([A-Z0-9][^>]{{0,{NAME_LENGTH - 1}}}+|male|female)(?<! )>"
_TWO_TITLES = re.compile(rf"(?:(?:<id [^\t]*+)?\t)?{_TITLE}\t(<[A-Za-z]++>)\t{_TITLE}\t?$").match


class YagoTsv(CellReader):
    """`[id] subject predicate object [more]`: YAGO 2s and 3, and the samples cut from them."""

    def __init__(self, dialect: Dialect, filters: Filters) -> None:
        super().__init__(dialect)
        statements = Statements(filters)
        self._read = statements.read
        self._relation = lru_cache(4096)(statements.relation)

    def row(self, line: str) -> Outcome:
        if self._raw and (match := _TWO_TITLES(line.replace("_", " "))):
            subject, predicate, value = match.groups()
            both = subject + value
            if (
                "  " not in both
                and "\\" not in both
                and both.isprintable()
                and is_normalized("NFC", both)
                and (relation := self._relation(predicate))
            ):
                return tuple.__new__(Fact, (subject, relation, value, 0))
        return super().row(line)

    def cells(self, cells: list[str]) -> Outcome:
        if len(cells) < 3:
            raise BadRow(f"expected 3 to 5 columns, found {len(cells)}")
        first = cells[0].strip()
        if len(cells) > 3 and (not first or first[:4] == "<id_" or FACT_ID.fullmatch(first)):
            subject, predicate, value = cells[1].strip(), cells[2], cells[3].strip()
        elif first[:1] == "#":
            return None
        elif len(cells) > 3 and cells[3].startswith("<") and not cells[3].startswith("<occurs"):
            raise BadRow("four terms, and the first is not a fact id")
        else:
            subject, predicate, value = first, cells[1], cells[2].strip()
        if value[-1:] == "." and value[0] in '<"':
            value = value[:-1].rstrip()
        return self._read(subject, predicate.strip(), value)


class Yago2Native(CellReader):
    """`id subject object`, in a file named after the predicate."""

    def __init__(self, dialect: Dialect, filters: Filters, stem: str) -> None:
        super().__init__(dialect)
        self._filters = filters
        self._stem = NATIVE_RELATIONS.get(stem.lower(), stem)

    def cells(self, cells: list[str]) -> Outcome:
        if len(cells) < 3 or any(cells[3:]):
            raise BadRow(f"expected 3 columns, found {len(cells)}")
        predicate = predicate_name(self._stem)
        subject, value = cells[1].strip(), cells[2].strip()
        if predicate in ("means", "isCalled"):
            word, entity = (subject, value) if predicate == "means" else (value, subject)
            if not self._filters.keeps_label(predicate):
                return FILTERED
            return alias(_name(entity), string_name(word.removeprefix('"').removesuffix('"')))
        if subject.startswith(("#", "<id_")) and FACT_ID.fullmatch(subject):
            return META
        if _VALUE.fullmatch(value):
            return LITERAL
        if value.startswith(("http://", "https://")):
            return WEB_LINK
        if not self._filters.keeps_predicate(predicate):
            return FILTERED
        return Fact(_name(subject), predicate, _name(value), 0)


def _name(cell: str) -> str:
    return yago_name(cell.removeprefix("<").removesuffix(">"))
