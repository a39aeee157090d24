"""CaRe's ReVerb45K and ReVerb20K: triples of numbers, with the names in two files beside them."""

from collections.abc import Iterable

from .filters import Filters
from .limits import MEGABYTE, WHOLE_FILE
from .model import Fact, LoaderError
from .names import clean
from .rows import FILTERED, BadRow, Outcome, RowReader

ENTITIES = "ent2id.txt"
RELATIONS = "rel2id.txt"


def id_table(name: str, blocks: Iterable[list[str]]) -> dict[str, str]:
    names = {}
    size = 0
    for block in blocks:
        size += sum(map(len, block))
        if size > WHOLE_FILE:
            raise LoaderError(
                f"{name}: an id table may hold {WHOLE_FILE // MEGABYTE} MB. "
                "Write the triples with names in place of numbers."
            )
        for line in block:
            text, tab, number = line.rstrip().rpartition("\t")
            if tab:
                names[number] = text
    return names


class Care(RowReader):
    def __init__(self, filters: Filters, entities: dict[str, str], relations: dict[str, str]) -> None:
        self._filters = filters
        self._entities = entities
        self._relations = relations
        self._started = False

    def row(self, line: str) -> Outcome:
        numbers = line.split()
        if not numbers:
            return None
        started, self._started = self._started, True
        if len(numbers) == 1 and not started:
            return None  # the count of rows
        if len(numbers) != 3:
            raise BadRow(f"expected 3 columns, found {len(numbers)}")
        try:
            names = self._entities[numbers[0]], self._relations[numbers[1]], self._entities[numbers[2]]
        except KeyError:
            raise BadRow(f"a number is missing from {ENTITIES} or {RELATIONS}") from None
        fact = Fact(clean(names[0]), clean(names[1]), clean(names[2]), 0)
        return fact if self._filters.keeps_predicate(fact.predicate) else FILTERED
