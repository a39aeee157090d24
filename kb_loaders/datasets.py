"""The published datasets that have formats of their own: YAGO 2 and 3, ReVerb, CESI, CaRe and ConceptNet."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache, partial
from unicodedata import is_normalized

from .delimiters import Dialect, row_parser
from .filters import Filters
from .labels import alias
from .model import MAX_NAME_LENGTH, BadRow, Fact, Parsed, Parser, Skip
from .names import clean, predicate_name, string_name, yago_name
from .triples import TripleMapper


@dataclass(frozen=True)
class Release:
    url: str
    size: str
    licence: str
    # What a sample covers. Such a release can be named, but is not offered.
    covers_only: str = ""

    @property
    def filename(self) -> str:
        return self.url.rpartition("/")[2]


_YAGO = "https://yago-knowledge.org/data"
_REVERB = "https://reverb.cs.washington.edu"

RELEASES = {
    "yago3": Release(f"{_YAGO}/yago3/yago-3.0.2-native.7z", "not known", "CC BY 3.0"),
    "yago4.5-tiny": Release(
        f"{_YAGO}/yago4.5/yago-4.5.0.2-tiny.zip", "192 MB", "CC BY-SA 3.0", "names that begin with A"
    ),
    "reverb-wikipedia": Release(
        f"{_REVERB}/reverb_wikipedia_tuples-1.1.txt.gz", "28 MB", "academic use only"
    ),
    "reverb-clueweb": Release(f"{_REVERB}/reverb_clueweb_tuples-1.1.txt.gz", "826 MB", "academic use only"),
}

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

# Most rows of a release join two article titles that need only spaces for their underscores. Checking
# that on the whole line, once the spaces are in, takes half the time of the general path.
_TITLE = rf"<(?:[a-z]{{2}}/)?+([A-Z0-9][^>]{{0,{MAX_NAME_LENGTH - 1}}}+|male|female)(?<! )>"
_TWO_TITLES = re.compile(rf"(?:(?:<id [^\t]*+)?\t)?{_TITLE}\t(<[A-Za-z]++>)\t{_TITLE}\t?$").match

# What a spreadsheet adds to a whole number: thousands separators and zero decimals.
_COUNT_FORMATTING = re.compile(r"(?<=\d)[.,'\s](?=\d{3}(?!\d))|[.,]00?$")

CARE_ENTITIES, CARE_RELATIONS = "ent2id.txt", "rel2id.txt"

_CONCEPT = re.compile(r"/c/([^/]+)/([^/]+)")
_WEIGHT = re.compile(r'"weight":\s*([^,}\s]+)')


def yago_parser(dialect: Dialect, filters: Filters) -> Parser:
    """YAGO 2s and 3, and the samples cut from them."""
    mapper = TripleMapper(filters)
    general = row_parser(dialect, partial(_yago_row, mapper))
    relation_of = lru_cache(4096)(mapper.relation)

    def parse(line: str) -> Parsed:
        if match := _TWO_TITLES(line.replace("_", " ")):
            subject, predicate, value = match.groups()
            both = subject + value
            is_clean = (
                "  " not in both and "\\" not in both and both.isprintable() and is_normalized("NFC", both)
            )
            if is_clean and (relation := relation_of(predicate)):
                # A NamedTuple's own constructor is written in Python, and costs a tenth of the row.
                return tuple.__new__(Fact, (subject, relation, value, 0))
        return general.parse(line)

    return general if dialect.quoted else Parser(parse)


def _yago_row(mapper: TripleMapper, cells: list[str]) -> Parsed:
    """`[id] subject predicate object [more]`."""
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
    return mapper.map(subject, predicate.strip(), value)


def yago2_native_row(filters: Filters, stem: str, cells: list[str]) -> Parsed:
    """`id subject object`, in a file named after the predicate."""
    if len(cells) < 3 or any(cells[3:]):
        raise BadRow(f"expected 3 columns, found {len(cells)}")
    predicate = predicate_name(NATIVE_RELATIONS.get(stem.lower(), stem))
    subject, value = cells[1].strip(), cells[2].strip()
    if predicate in ("means", "isCalled"):
        word, entity = (subject, value) if predicate == "means" else (value, subject)
        if not filters.keeps_label(predicate):
            return Skip.FILTERED
        return alias(_yago2_name(entity), string_name(word.removeprefix('"').removesuffix('"')))
    if subject.startswith(("#", "<id_")) and FACT_ID.fullmatch(subject):
        return Skip.META
    if _VALUE.fullmatch(value):
        return Skip.LITERAL
    if value.startswith(("http://", "https://")):
        return Skip.WEB_LINK
    if not filters.keeps_predicate(predicate):
        return Skip.FILTERED
    return Fact(_yago2_name(subject), predicate, _yago2_name(value), 0)


def _yago2_name(cell: str) -> str:
    return yago_name(cell.removeprefix("<").removesuffix(">"))


def sentence_count(cell: str) -> int:
    digits = cell.strip()
    if not (digits.isdecimal() and len(digits) <= 9):
        digits = _COUNT_FORMATTING.sub("", digits)
        if not (digits.isdecimal() and len(digits) <= 9):
            raise BadRow("the sentence count is not a whole number below a billion")
    return int(digits)


def reverb_parser(dialect: Dialect, filters: Filters, kb_format: str, width: int) -> Parser:
    """The ten-column releases, eight-column extracts without counts, and the extractor's own output."""
    is_tool = kb_format == "reverb-tool"
    # The columns of the subject, which the predicate and object follow, and of the confidence.
    first, confidence = (2, 11) if is_tool else (1, 7 if width == 8 else 8)
    has_counts = not is_tool and width != 8
    is_filtered = filters.by_predicate or filters.options.min_confidence

    def parse(cells: list[str]) -> Parsed:
        if len(cells) <= confidence:
            raise BadRow(f"expected at least {confidence + 1} columns, found {len(cells)}")
        subject, predicate, value = cells[first : first + 3]
        # One check of all three costs half of cleaning each. An empty or padded one shows as two spaces.
        joined = f" {subject} {predicate} {value} "
        if "  " in joined or len(joined) > MAX_NAME_LENGTH or not (joined.isascii() and joined.isprintable()):
            subject, predicate, value = clean(subject), clean(predicate), clean(value)
        sentences = sentence_count(cells[7]) if has_counts else int(is_tool)
        if is_filtered and not (
            filters.keeps_predicate(predicate) and filters.keeps_confidence(cells[confidence])
        ):
            return Skip.FILTERED
        return tuple.__new__(Fact, (subject, predicate, value, sentences))

    return row_parser(dialect, parse)


def cesi_line(filters: Filters, line: str) -> Parsed:
    line = line.lstrip("\ufeff").strip()
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return BadRow("not valid JSON") if line else None
    match record:
        case {"triple": [str(subject), str(predicate), str(value)]}:
            return filters.filter_fact(clean(subject), clean(predicate), clean(value), 1)
    raise BadRow('no "triple" of three strings')


def care_parser(filters: Filters, entities: dict[str, str], relations: dict[str, str]) -> Parser:
    """Triples of numbers, whose names are in two id tables."""
    rows = 0

    def parse(line: str) -> Parsed:
        nonlocal rows
        numbers = line.split()
        rows += bool(numbers)
        if not numbers or len(numbers) == rows == 1:
            return None  # The first row may be the count of rows.
        if len(numbers) != 3:
            raise BadRow(f"expected 3 columns, found {len(numbers)}")
        try:
            names = entities[numbers[0]], relations[numbers[1]], entities[numbers[2]]
        except KeyError:
            raise BadRow(f"a number is missing from {CARE_ENTITIES} or {CARE_RELATIONS}") from None
        return filters.filter_fact(clean(names[0]), clean(names[1]), clean(names[2]))

    return Parser(parse)


def conceptnet_row(filters: Filters, cells: list[str]) -> Parsed:
    """`assertion /r/Relation /c/en/start /c/en/end {json}`."""
    if len(cells) < 5:
        raise BadRow(f"expected 5 columns, found {len(cells)}")
    predicate = predicate_name(cells[1])
    if predicate == "ExternalURL":
        return Skip.WEB_LINK
    start, end = _CONCEPT.match(cells[2].strip()), _CONCEPT.match(cells[3].strip())
    if not start or not end:
        raise BadRow("a node is not of the form /c/language/word")
    if not (filters.keeps_language(start[1]) and filters.keeps_language(end[1])):
        return Skip.LANGUAGE
    weight = _WEIGHT.search(cells[4])
    if not filters.keeps_predicate(predicate) or (weight and not filters.keeps_confidence(weight[1])):
        return Skip.FILTERED
    return Fact(clean(start[2].replace("_", " ")), predicate, clean(end[2].replace("_", " ")), 0)
