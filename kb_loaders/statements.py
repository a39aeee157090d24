"""Decides what an RDF statement is: a fact, an alias, or nothing that relates two things."""

import re
from collections.abc import Callable
from functools import lru_cache

from .filters import Filters
from .model import Alias, Fact
from .names import YAGO, predicate_name, resource_name, string_name, yago_name
from .rows import (
    BLANK_NODE,
    FILTERED,
    LANGUAGE,
    LITERAL,
    META,
    RAW,
    SAME_NAME,
    SCHEMA,
    WEB_LINK,
    BadRow,
    Outcome,
)

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"

# YAGO's TSV files, and parts cut from its Turtle, use these without declaring them.
_PREFIXES = {
    "rdf": _RDF,
    "rdfs": _RDFS,
    "owl": "http://www.w3.org/2002/07/owl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "sh": "http://www.w3.org/ns/shacl#",
    "ys": "http://yago-knowledge.org/schema#",
    "schema": "http://schema.org/",
    "yago": YAGO,
}
_VOCABULARIES = tuple(_PREFIXES[prefix] for prefix in ("rdf", "rdfs", "owl", "xsd", "sh", "ys"))
_NOT_THINGS = (*_VOCABULARIES, "http://schema.org/Thing", "https://schema.org/Thing")
_VALUES = ("http://www.wikidata.org/value/", "geo:")
_WORLD_PREDICATES = {f"{_RDF}type", f"{_RDFS}subClassOf"}

_LABELS = {
    "label",
    "prefLabel",
    "altLabel",
    "name",
    "alternateName",
    "redirectedFrom",
    "isPreferredMeaningOf",
}
_LINKS = {
    "sameAs", "seeAlso", "url", "image", "logo", "mainEntityOfPage", "hasWebsite", "hasWikipediaUrl",
    "homepage", "depiction", "thumbnail", "isPrimaryTopicOf", "wasDerivedFrom", "wikiPageExternalLink",
}  # fmt: skip
# What YAGO 3 took from Wikipedia's pages as it found it: far more rows than its facts, and not facts.
_RAW = tuple(YAGO + start for start in ("linksTo", "infobox/", "hasInfobox"))
_REDIRECT = "wikiPageRedirects"

# Not "any scheme": YAGO's relative names hold colons too.
_ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*://|(?:urn|mailto|geo|tag|tel|file|doi):")
_YAGO_OWN = re.compile(r"yago[A-Z]")
_STRING = re.compile(r'"(.*)"(?:@([A-Za-z][A-Za-z0-9-]*)|\^\^[^\s"]++)?', re.DOTALL)
_NUMBER = re.compile(r"[-+]?\.?\d[\d.eE+-]*|true|false")
_PREFIX = re.compile(r"(?:[^\W\d][\w.-]*)?")
_LOCAL_ESCAPE = re.compile(r"\\([^uU])")


class _Skip(Exception):
    """A term names no entity; the argument is the reason."""


class Statements:
    """Takes terms as Turtle writes them: `<iri>`, `prefix:name`, `_:blank`, `"text"@en`, `12`.

    A relative IRI is a name in YAGO. Under any other base, the parser has resolved it.
    """

    def __init__(self, filters: Filters) -> None:
        self._filters = filters
        self.prefixes = dict(_PREFIXES)
        self.base = YAGO
        self._predicate: Callable[[str], tuple[str, str | None]] = lru_cache(4096)(self._classify)

    def declare(self, prefixes: dict[str, str], base: str) -> None:
        if not prefixes.items() <= self.prefixes.items():
            self.prefixes |= prefixes
            self._predicate = lru_cache(4096)(self._classify)
        # YAGO's base is recognised by identity, which is the cheapest test for every term.
        self.base = YAGO if base == YAGO else base

    def namespace(self, prefix: str) -> str:
        # Names are local names, so an undeclared prefix does no harm.
        return self.prefixes.get(prefix) or f"urn:undeclared:{prefix}/"

    def read(self, subject: str, predicate: str, value: str) -> Outcome:
        name, skip = self._predicate(predicate)
        try:
            if value[:1] == '"' and skip != RAW:
                return self._literal(subject, name, value)
            if skip is None:
                return tuple.__new__(Fact, (self._entity(subject), name, self._entity(value), 0))
            if skip == _REDIRECT:
                return alias(self._entity(value), self._entity(subject))
            return skip
        except _Skip as reason:
            return str(reason)

    def relation(self, predicate: str) -> str | None:
        """The predicate's name, if it makes a fact of two entities."""
        name, skip = self._predicate(predicate)
        return None if skip else name

    def _classify(self, predicate: str) -> tuple[str, str | None]:
        iri = f"{_RDF}type" if predicate == "a" else self._iri(predicate)
        name = predicate_name(iri)
        if iri.startswith(_RAW) and not self._filters.asks_for(name):
            return name, RAW
        if name in _LINKS:
            return name, WEB_LINK
        if iri.startswith(_VOCABULARIES) and iri not in _WORLD_PREDICATES:
            return name, SCHEMA
        if name == _REDIRECT:
            return name, _REDIRECT if self._filters.keeps_label(name) else FILTERED
        return name, None if self._filters.keeps_predicate(name) else FILTERED

    def _literal(self, subject: str, predicate: str, value: str) -> Outcome:
        if predicate not in _LABELS:
            return META if subject.startswith("<id_") else LITERAL
        match = _STRING.fullmatch(value)
        if not match:
            raise BadRow("a quoted string is not closed")
        if not self._filters.keeps_label(predicate):
            return FILTERED
        if not self._filters.keeps_language(match[2] or ""):
            return LANGUAGE
        return alias(self._entity(subject), string_name(match[1]))

    def _entity(self, term: str) -> str:
        # The common case first: a YAGO article title, which sorts before the lower-case special names.
        if "<" < term < "<a" and term[-1] == ">" and self.base is YAGO:
            return yago_name(term[1:-1])
        if term[:1] == "<" and term[-1] == ">":
            if self.base is YAGO and not _ABSOLUTE.match(term, 1):
                if term.startswith("<id_"):
                    raise _Skip(META)
                if _YAGO_OWN.match(term, 1):
                    raise _Skip(SCHEMA)
                return yago_name(term[1:-1])
        elif term.startswith("_:"):
            raise _Skip(BLANK_NODE)
        elif _NUMBER.fullmatch(term):
            raise _Skip(LITERAL)
        iri = self._iri(term)
        if iri == YAGO:
            raise _Skip(META)  # <>, the file itself
        if iri.startswith(_NOT_THINGS):
            raise _Skip(SCHEMA)
        if iri.startswith(_VALUES):
            raise _Skip(LITERAL)
        return resource_name(iri, self._filters.iris)

    def _iri(self, term: str) -> str:
        if term[:1] == "<" and term[-1] == ">":
            return YAGO + term[1:-1] if self.base is YAGO and not _ABSOLUTE.match(term, 1) else term[1:-1]
        prefix, colon, local = term.partition(":")
        if not colon or not (prefix in self.prefixes or _PREFIX.fullmatch(prefix)):
            raise BadRow("a term is neither <name> nor prefix:name")
        return self.namespace(prefix) + (_LOCAL_ESCAPE.sub(r"\1", local) if "\\" in local else local)


def alias(name: str, other: str) -> Outcome:
    return SAME_NAME if name == other else Alias(name, other)
