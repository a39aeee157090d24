"""ConceptNet's dump of assertions."""

import re

from .cells import CellReader, Dialect
from .filters import Filters
from .model import Fact
from .names import clean, predicate_name
from .rows import FILTERED, LANGUAGE, WEB_LINK, BadRow, Outcome

_RELATIONS = {
    "antonym", "atlocation", "capableof", "causes", "causesdesire", "createdby", "definedas", "derivedfrom",
    "desireof", "desires", "distinctfrom", "formof", "hasa", "hascontext", "hasfirstsubevent",
    "haslastsubevent", "hasprerequisite", "hasproperty", "hassubevent", "inheritsfrom", "instanceof", "isa",
    "locatednear", "madeof", "mannerof", "motivatedbygoal", "partof", "receivesaction", "relatedto",
    "similarto", "symbolof", "synonym", "usedfor",
}  # fmt: skip
_NODE = re.compile(r"/c/([^/]+)/([^/]+)")
_WEIGHT = re.compile(r'"weight":\s*([^,}\s]+)')


def is_relation(cell: str) -> bool:
    return cell.lower().replace(" ", "").removeprefix("not") in _RELATIONS


class ConceptNet(CellReader):
    """`assertion /r/Relation /c/en/start /c/en/end {json}`."""

    def __init__(self, dialect: Dialect, filters: Filters) -> None:
        super().__init__(dialect)
        self._filters = filters

    def cells(self, cells: list[str]) -> Outcome:
        if len(cells) < 5:
            raise BadRow(f"expected 5 columns, found {len(cells)}")
        predicate = predicate_name(cells[1])
        if predicate == "ExternalURL":
            return WEB_LINK
        start, end = _NODE.match(cells[2].strip()), _NODE.match(cells[3].strip())
        if not start or not end:
            raise BadRow("a node is not of the form /c/language/word")
        filters = self._filters
        if not (filters.keeps_language(start[1]) and filters.keeps_language(end[1])):
            return LANGUAGE
        weight = _WEIGHT.search(cells[4])
        if not filters.keeps_predicate(predicate) or (weight and not filters.keeps_confidence(weight[1])):
            return FILTERED
        return Fact(clean(start[2].replace("_", " ")), predicate, clean(end[2].replace("_", " ")), 0)
