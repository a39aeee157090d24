"""Identifiers to the names that people write."""

import re
import unicodedata
from functools import lru_cache
from urllib.parse import unquote

from .limits import NAME_LENGTH
from .model import Owners
from .rows import BadRow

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
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_PREFIXED = re.compile(r"[a-z][\w-]*:(\w[\w.-]*)")
_SCHEMA_ORG = ("http://schema.org/", "https://schema.org/", "http://bioschemas.org/")
# YAGO's releases and DBpedia name things by the titles of one encyclopaedia, and so may meet in them.
_SHARED_BY_NAME = (YAGO, *_SCHEMA_ORG, "http://dbpedia.org/resource/")
_SAYS_NOTHING = re.compile(r"[\d .-]+|this|me|id")


def clean(text: str) -> str:
    """Return `text` in NFC with single spaces, or raise BadRow if it cannot be a name."""
    if not text.isprintable() or "  " in text:
        text = _repair(text)
    text = text.strip()
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    if not text:
        raise BadRow("a name is empty")
    if len(text) > NAME_LENGTH:
        raise BadRow(f"a name is longer than {NAME_LENGTH} characters")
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


def _character(escape: re.Match[str]) -> str:
    if escape.lastindex == 3:
        return " " if escape[3].isalpha() else escape[3]
    return chr(int(escape[1] or escape[2], 16))


def string_name(body: str) -> str:
    """The name in a quoted RDF string."""
    return clean(_STRING_ESCAPE.sub(_character, body) if "\\" in body else body)


def yago_name(identifier: str) -> str:
    """The name for a YAGO 2 or 3 identifier, given without its angle brackets."""
    # Article titles start with a capital; only prefixes and classes sort after "a".
    if identifier >= "a":
        identifier = _without_kind(identifier, _LANGUAGE_PREFIX)
    if "\\" in identifier:
        identifier = _NAME_ESCAPE.sub(_character, identifier)
    return clean(identifier.replace("_", " "))


def plain_name(cell: str, owners: Owners) -> str:
    """The name for a cell that holds ordinary text, an IRI or a YAGO identifier without brackets."""
    if cell >= "a" and ("_" in cell or "/" in cell):
        if cell.startswith(("http://", "https://")):
            return resource_name(cell, owners)
        cell = _without_kind(cell, _BARE_LANGUAGE_PREFIX)
    if "\\" in cell:
        cell = _NAME_ESCAPE.sub(_character, cell)
    return clean(cell.replace("_", " "))


# A few classes are the object of millions of rows.
@lru_cache(maxsize=4096)
def _without_kind(identifier: str, language_prefix: re.Pattern[str]) -> str:
    if prefix := language_prefix.match(identifier):
        identifier = identifier[prefix.end() :]
    if match := _CLASS.fullmatch(identifier):
        return match[1] or match[2]
    if match := _PLACE.fullmatch(identifier):
        return f"{match[1]} ({match[2]})"
    return identifier


def iri_name(iri: str) -> str:
    """The name for a full IRI."""
    if iri.startswith(YAGO):
        return _yago4_name(iri[len(YAGO) :])
    if iri.startswith(_SCHEMA_ORG):
        words = _CAMEL_HUMP.split(_last_part(iri))
        return clean(" ".join(word if word.isupper() else word.lower() for word in words))
    # DBpedia leaves the slash of a name such as AC/DC as it is.
    local = iri.partition("dbpedia.org/resource/")[2] or _last_part(iri)
    return clean(_decoded(local).replace("_", " "))


def resource_name(iri: str, owners: Owners) -> str:
    """A name that no other IRI has: the first to come gets the plain one, and `owners` remembers it."""
    if iri.startswith(_SHARED_BY_NAME):
        return iri_name(iri)
    name = iri_name(iri)
    if "\\" in iri:
        iri = _NAME_ESCAPE.sub(_character, iri)
    # A bare number is never left plain, so that it means the same in whatever order files are loaded.
    if not _SAYS_NOTHING.fullmatch(name) and owners.claim(name, iri):
        return name
    qualifier = iri.replace("(", "%28").replace(")", "%29")
    return clean(f"{name[:-1]}, {qualifier})" if name.endswith(")") else f"{name} ({qualifier})")


def _yago4_name(local: str) -> str:
    local = local.removeprefix("#")
    if local >= "a":
        local = _without_kind(local, _LANGUAGE_PREFIX)
    if "_u" in local or "_U" in local:
        local = _UNDERSCORE_ESCAPE.sub(_character, local)
    if ("_Q" in local or "_generic" in local) and (match := _QUALIFIED.fullmatch(local)):
        local = f"{match[1]} ({match[2]})"
    return clean(_decoded(local).replace("_", " "))


def _decoded(local: str) -> str:
    if "\\" in local:
        local = _NAME_ESCAPE.sub(_character, local)
    return unquote(local, errors="surrogateescape") if "%" in local else local


def _last_part(iri: str) -> str:
    iri = iri.rstrip("/#")
    cut = max(iri.rfind("/"), iri.rfind("#"))
    return iri[(cut if cut >= 0 else iri.rfind(":")) + 1 :]


def predicate_name(text: str) -> str:
    """The local name of a predicate written as an IRI, a prefixed name, a path or plain words."""
    text = text.strip()
    if text.startswith("<") and text.endswith(">"):
        text = text[1:-1]
    if text.startswith(("/", "urn:")) or "://" in text:
        return clean(_decoded(_last_part(text)))
    match = _PREFIXED.fullmatch(text)
    return clean(match[1] if match else text)
