"""Normalises identifiers and cells to entity names, and tells names from numbers and dates."""

import re
import unicodedata
from urllib.parse import unquote

from .model import MAX_NAME_LENGTH, BadRow, NameRegistry

YAGO = "http://yago-knowledge.org/resource/"

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\u00ad"))
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_SURROGATE = re.compile("[\ud800-\udfff]")

_UNICODE_ESCAPE = r"\\u([0-9a-fA-F]{4})|\\U(000[0-9a-fA-F]{5}|0010[0-9a-fA-F]{4})"
_NAME_ESCAPE = re.compile(_UNICODE_ESCAPE)
_STRING_ESCAPE = re.compile(_UNICODE_ESCAPE + r"""|\\([tnrbf"'\\])""")
_UNDERSCORE_ESCAPE = re.compile(r"_[uU]([0-9a-fA-F]{4})_")

_LANGUAGE_PREFIX = re.compile(r"[a-z]{2,3}/(?=.)")
# Without brackets a name may be ordinary text, such as "km/h", so only YAGO 3's own languages count.
_BARE_LANGUAGE_PREFIX = re.compile(r"(?:en|de|fr|nl|it|es|ro|pl|ar|fa)/(?![a-z])(?=\S+$)")
_CLASS = re.compile(r"wordnet_(.+)_\d{9}|(?:wikicategory|wikicat|geoclass)_(.+)")
_PLACE = re.compile(r"geoentity_(.+)_(\d+)")
# Three digits or more, so that model names such as Audi_Q7 stay whole.
_QUALIFIED = re.compile(r"(.+)_(Q\d{3,}|generic_instance)")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_PREFIXED = re.compile(r"[a-z][\w-]*:(\w[\w.-]*)")
_SCHEMA_ORG = ("http://schema.org/", "https://schema.org/", "http://bioschemas.org/")
# YAGO's releases and DBpedia name things by the titles of one encyclopaedia, so equal names are one entity.
_SHARED_BY_NAME = (YAGO, *_SCHEMA_ORG, "http://dbpedia.org/resource/")
_NOT_A_NAME = re.compile(r"[\d .-]+|this|me|id")

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|"
    r"oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
_TIME = r"\d\d?:\d\d[\d:.]*+(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[-+][\d:]++))?"
_DATE = (
    rf"{_WEEKDAY}(?:(?:{_DAY}(?: of |[-. /]+))?{_MONTH}(?:[-, /]+{_DAY})?(?:[-, /]+\d{{2,4}})?|"
    rf"\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?|\d[\d#]*+(?:[-/.] ?[\d#]++)++\.?)"
)
_NUMBER = r"[-+−]?[$€£¥]? ?[-+−]?[.,]?\d[\d.,'’ ]*+(?:e[-+]?\d++|[mb]illion)?[%$€£¥]?"
_VALUE = re.compile(rf"{_NUMBER}|{_TIME}|{_DATE}(?:,?[ t]{_TIME})?", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


def is_literal(name: str) -> bool:
    """Whether it is a number or a date, which a table writes just as it writes names."""
    return bool(_DIGIT.search(name) and _VALUE.fullmatch(name))


def clean(text: str) -> str:
    """Return `text` in NFC with single spaces, or raise BadRow if it cannot be a name."""
    if not text.isprintable() or "  " in text:
        text = _repair(text)
    text = unicodedata.normalize("NFC", text.strip())
    if not text:
        raise BadRow("a name is empty")
    if len(text) > MAX_NAME_LENGTH:
        raise BadRow(f"a name is longer than {MAX_NAME_LENGTH} characters")
    return text


def _repair(text: str) -> str:
    text = " ".join(text.translate(_INVISIBLE).split())
    if _CONTROL.search(text):
        raise BadRow("a name holds a control character")
    if _SURROGATE.search(text):
        # Java escapes a character beyond U+FFFF as two halves; a half on its own is an undecodable byte.
        try:
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            raise BadRow("a name is not valid UTF-8") from None
    return text


def _escaped_character(escape: re.Match[str]) -> str:
    if escape.lastindex == 3:
        return " " if escape[3].isalpha() else escape[3]
    return chr(int(escape[1] or escape[2], 16))


def _unescaped(text: str) -> str:
    return _NAME_ESCAPE.sub(_escaped_character, text) if "\\" in text else text


def string_name(body: str) -> str:
    """The name in a quoted RDF string."""
    return clean(_STRING_ESCAPE.sub(_escaped_character, body) if "\\" in body else body)


def yago_name(identifier: str, language_prefix: re.Pattern[str] = _LANGUAGE_PREFIX) -> str:
    """The name for a YAGO 2 or 3 identifier, given without its angle brackets."""
    return clean(_unescaped(_strip_prefix(identifier, language_prefix)).replace("_", " "))


def plain_name(cell: str, registry: NameRegistry) -> str:
    """The name for a cell that holds ordinary text, an IRI or a YAGO identifier without brackets."""
    if cell.startswith(("http://", "https://")):
        return resource_name(cell, registry)
    return yago_name(cell, _BARE_LANGUAGE_PREFIX)


def _strip_prefix(identifier: str, language_prefix: re.Pattern[str]) -> str:
    # Article titles start with a capital; only prefixes and classes sort after "a".
    if identifier < "a":
        return identifier
    if prefix := language_prefix.match(identifier):
        identifier = identifier[prefix.end() :]
    if match := _CLASS.fullmatch(identifier):
        return match[1] or match[2]
    if match := _PLACE.fullmatch(identifier):
        return f"{match[1]} ({match[2]})"
    return identifier


def _iri_name(iri: str) -> str:
    if iri.startswith(YAGO):
        return _yago4_name(iri[len(YAGO) :])
    if iri.startswith(_SCHEMA_ORG):
        words = _CAMEL_CASE.split(_local_name(iri))
        return clean(" ".join(word if word.isupper() else word.lower() for word in words))
    # DBpedia leaves the slash of a name such as AC/DC as it is.
    local = iri.partition("dbpedia.org/resource/")[2] or _local_name(iri)
    return clean(_decoded(local).replace("_", " "))


def resource_name(iri: str, registry: NameRegistry) -> str:
    """A name that no other IRI has: the first to come gets the plain one, and `registry` remembers it."""
    name = _iri_name(iri)
    if iri.startswith(_SHARED_BY_NAME):
        return name
    iri = _unescaped(iri)
    # A bare number is never left plain, so that it means the same in whatever order files are loaded.
    if not _NOT_A_NAME.fullmatch(name) and registry.register(name, iri):
        return name
    qualifier = iri.replace("(", "%28").replace(")", "%29")
    return clean(f"{name[:-1]}, {qualifier})" if name.endswith(")") else f"{name} ({qualifier})")


def _yago4_name(local: str) -> str:
    local = _strip_prefix(local.removeprefix("#"), _LANGUAGE_PREFIX)
    local = _UNDERSCORE_ESCAPE.sub(_escaped_character, local)
    if match := _QUALIFIED.fullmatch(local):
        local = f"{match[1]} ({match[2]})"
    return clean(_decoded(local).replace("_", " "))


def _decoded(local: str) -> str:
    return unquote(_unescaped(local), errors="surrogateescape")


def _local_name(iri: str) -> str:
    iri = iri.rstrip("/#")
    cut = max(iri.rfind("/"), iri.rfind("#"))
    return iri[(cut if cut >= 0 else iri.rfind(":")) + 1 :]


def predicate_name(text: str) -> str:
    """The local name of a predicate written as an IRI, a prefixed name, a path or plain words."""
    text = text.strip()
    if text.startswith("<") and text.endswith(">"):
        text = text[1:-1]
    if text.startswith(("/", "urn:")) or "://" in text:
        return clean(_decoded(_local_name(text)))
    match = _PREFIXED.fullmatch(text)
    return clean(match[1] if match else text)
