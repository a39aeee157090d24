"""Decides what an RDF statement is: a fact, an alias, or nothing that relates two things."""

import re
import uuid
from collections.abc import Sequence
from functools import lru_cache

from .filters import Filters
from .labels import alias, label, left_out
from .model import Fact
from .names import YAGO, predicate_name, resource_name, string_name, yago_name
from .rows import (
    BLANK_NODE,
    FILTERED,
    LABEL_PART,
    LITERAL,
    META,
    RAW,
    SCHEMA,
    WEB_LINK,
    BadRow,
    Outcome,
)
from .wikibase import bookkeeping

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XL = "http://www.w3.org/2008/05/skos-xl#"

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
    "skos": _SKOS,
    "skosxl": _XL,
    "wikibase": "http://wikiba.se/ontology#",
}
_VOCABULARIES = tuple(_PREFIXES[prefix] for prefix in ("rdf", "rdfs", "owl", "xsd", "sh", "ys", "wikibase"))
# Being in a thesaurus, like being a concept, would tie all its terms together.
_NOT_RELATIONS = (*_VOCABULARIES, *(_SKOS + name for name in ("inScheme", "topConceptOf", "hasTopConcept")))
_NOT_THINGS = (*_VOCABULARIES, _SKOS, _XL, "http://schema.org/Thing", "https://schema.org/Thing")
_VALUES = ("http://www.wikidata.org/value/", "geo:")
_WORLD_PREDICATES = {f"{_RDF}type", f"{_RDFS}subClassOf"}

# Whether each gives the preferred label. These mean a name in any vocabulary.
_LABELS = {
    "prefLabel": True, "name": True, "altLabel": False, "hiddenLabel": False, "alternateName": False,
    "hasExactSynonym": False, "redirectedFrom": False, "isPreferredMeaningOf": False,
}  # fmt: skip
# Elsewhere a label may be a record company, and a title a rank.
_LABELS_BY_NAMESPACE = re.compile(
    rf"(?:https?://www\.w3\.org/.*|{re.escape(YAGO)})label|https?://purl\.org/dc/.*/title"
)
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
        self._file = uuid.uuid4().hex
        self._predicate = lru_cache(4096)(self._classify)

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
        iri, name, skip, preferred = self._predicate(predicate)
        try:
            if skip == LABEL_PART:
                return self._xl_label(subject, name, value)
            if value[:1] == '"' and skip != RAW:
                if preferred is None:
                    return META if subject.startswith("<id_") else LITERAL
                text, language = _string(value)
                return left_out(self._filters, name, language) or label(
                    self._filters, self._entity(subject), string_name(text), language, preferred=preferred
                )
            if skip is None:
                if reason := self._bookkeeping(subject, iri, value):
                    return reason
                return tuple.__new__(Fact, (self._entity(subject), name, self._entity(value), 0))
            if skip == _REDIRECT:
                return alias(self._entity(value), self._entity(subject))
            return skip
        except _Skip as reason:
            return str(reason)

    def read_all(self, triples: Sequence[tuple[str, str, str] | str]) -> list[Outcome]:
        """A parser's statements, with full IRIs. A string is its reason to skip one."""
        for triple in triples:
            if isinstance(triple, tuple) and triple[1] == f"<{_XL}literalForm>":
                self._xl_parts(triple[0])  # so that what is said of a label above its text is no fact
        return [triple if isinstance(triple, str) else self._read_parsed(*triple) for triple in triples]

    def _read_parsed(self, subject: str, predicate: str, value: str) -> Outcome:
        if "_:" in (subject[:2], value[:2]) and not predicate.startswith(_XL, 1):
            return BLANK_NODE
        try:
            return self.read(subject, predicate, value)
        except BadRow as error:
            return error

    def relation(self, predicate: str) -> str | None:
        """The predicate's name, if it makes a fact of two entities."""
        _, name, skip, _ = self._predicate(predicate)
        return None if skip else name

    def label_rank(self, predicate: str) -> bool | None:
        """Whether the predicate gives the preferred label, or None if it gives no label."""
        return self._predicate(predicate)[3]

    def _classify(self, predicate: str) -> tuple[str, str, str | None, bool | None]:
        iri = f"{_RDF}type" if predicate == "a" else self._iri(predicate)
        name = predicate_name(iri)
        preferred = True if _LABELS_BY_NAMESPACE.fullmatch(iri) else _LABELS.get(name)
        return iri, name, self._skip(iri, name), preferred

    def _skip(self, iri: str, name: str) -> str | None:
        if iri.startswith(_RAW) and not self._filters.asks_for(name):
            return RAW
        if name in _LINKS:
            return WEB_LINK
        if iri.startswith(_XL):
            return LABEL_PART
        if iri.startswith(_NOT_RELATIONS) and iri not in _WORLD_PREDICATES:
            return SCHEMA
        if name == _REDIRECT:
            return _REDIRECT if self._filters.keeps_label(name) else FILTERED
        return None if self._filters.keeps_predicate(name) else FILTERED

    def _bookkeeping(self, subject: str, predicate: str, value: str) -> str | None:
        if ":" not in subject or ":" not in value:
            return None  # YAGO's names, or a number
        subject, value = self._node(subject), self._node(value)
        if value == f"{_XL}Label":
            self._xl_parts(f"<{subject}>")
        if subject in self._filters.seen.xl_labels:
            return LABEL_PART
        return bookkeeping(subject, predicate, value)

    def _node(self, term: str) -> str:
        """A blank node's id holds only within its file."""
        return f"{term}:{self._file}" if term.startswith("_:") else self._iri(term)

    def _xl_parts(self, term: str) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
        return self._filters.seen.xl_labels.setdefault(self._node(term), ([], []))

    def _xl_label(self, subject: str, predicate: str, value: str) -> Outcome:
        """A SKOS-XL label takes two statements. Whichever comes second gives the alias."""
        if predicate == "literalForm" and value[:1] == '"':
            owners, texts = self._xl_parts(subject)
            text, language = _string(value)
            texts.append((string_name(text), language))
            texts = texts[-1:]
        elif predicate in _LABELS and value[:1] != '"':
            owners, texts = self._xl_parts(value)
            owners.append((self._entity(subject), predicate))
            owners = owners[-1:]
        else:
            return LABEL_PART
        return [
            left_out(self._filters, kind, language)
            or label(self._filters, name, text, language, preferred=_LABELS[kind])
            for name, kind in owners
            for text, language in texts
        ] or LABEL_PART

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
        if "/.well-known/genid/" in iri:
            raise _Skip(BLANK_NODE)
        return resource_name(iri, self._filters.owners)

    def _iri(self, term: str) -> str:
        if term[:1] == "<" and term[-1] == ">":
            return YAGO + term[1:-1] if self.base is YAGO and not _ABSOLUTE.match(term, 1) else term[1:-1]
        prefix, colon, local = term.partition(":")
        if not colon or not (prefix in self.prefixes or _PREFIX.fullmatch(prefix)):
            raise BadRow("a term is neither <name> nor prefix:name")
        return self.namespace(prefix) + (_LOCAL_ESCAPE.sub(r"\1", local) if "\\" in local else local)


def _string(literal: str) -> tuple[str, str]:
    """Its text, still escaped, and its language."""
    if match := _STRING.fullmatch(literal):
        return match[1], match[2] or ""
    raise BadRow("a quoted string is not closed")
