"""Maps an RDF triple to a fact, an alias, or a reason to skip it."""

import re
import uuid
from collections.abc import Sequence
from functools import lru_cache

from .filters import Filters
from .labels import alias, label, label_filtered
from .model import BadRow, Fact, Parsed, Skip, XlLabel, attempt
from .names import YAGO, predicate_name, resource_name, string_name, yago_name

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
# Being in a thesaurus, like being a concept, would connect all its terms.
_NOT_RELATIONS = (*_VOCABULARIES, *(_SKOS + name for name in ("inScheme", "topConceptOf", "hasTopConcept")))
_NOT_ENTITIES = (*_VOCABULARIES, _SKOS, _XL, "http://schema.org/Thing", "https://schema.org/Thing")
_VALUES = ("http://www.wikidata.org/value/", "geo:")
_TAXONOMY = {f"{_RDF}type", f"{_RDFS}subClassOf"}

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

# A Wikibase dump states each `prop/direct/` fact again through a statement node, with qualifiers and references.
_STATEMENT_PREDICATE = re.compile(r"/prop/(?!direct/)(?:[a-z-]+/)*P\d+$")
_DIRECT = re.compile(r"(.+)/prop/direct/P\d+")
_PROPERTY = re.compile(r"/(?:entity|prop(?:/[a-z-]+)*)/P\d+$")
_RECORD = re.compile(r"/entity/statement/|/wiki/Special:EntityData/")
_WIKI_PAGE = re.compile(r"https://[\w-]+\.wik[a-z]+\.org/wiki/")
_OF_A_SITELINK = ("http://schema.org/about", "http://schema.org/isPartOf", "http://schema.org/Article")


class _NotAnEntity(Exception):
    """Its argument is the reason to skip the triple."""


class TripleMapper:
    """Takes terms as Turtle writes them: `<iri>`, `prefix:name`, `_:blank`, `"text"@en`, `12`.

    A relative IRI is a name in YAGO. Under any other base, the parser has resolved it.
    """

    def __init__(self, filters: Filters) -> None:
        self._filters = filters
        self._options = filters.options
        self.prefixes = dict(_PREFIXES)
        self.base = YAGO
        self._file = uuid.uuid4().hex
        self._predicate = lru_cache(4096)(self._classify)

    def declare(self, prefixes: dict[str, str], base: str) -> None:
        if not prefixes.items() <= self.prefixes.items():
            self.prefixes |= prefixes
            self._predicate = lru_cache(4096)(self._classify)
        self.base = base

    def namespace(self, prefix: str) -> str:
        # Names are local names, so an undeclared prefix does no harm.
        return self.prefixes.get(prefix) or f"urn:undeclared:{prefix}/"

    def map(self, subject: str, predicate: str, value: str) -> Parsed:
        iri, name, skip, preferred = self._predicate(predicate)
        try:
            if skip is Skip.LABEL_PART:
                return self._xl_label(subject, name, value)
            if value[:1] == '"' and skip is not Skip.RAW:
                if preferred is None:
                    return Skip.META if subject.startswith("<id_") else Skip.LITERAL
                text, language = _string(value)
                return label_filtered(self._filters, name, language) or label(
                    self._filters, self._entity(subject), string_name(text), language, preferred=preferred
                )
            if skip:
                return skip
            if name == _REDIRECT:
                return alias(self._entity(value), self._entity(subject))
            reason = self._metadata(subject, iri, value)
            return reason or Fact(self._entity(subject), name, self._entity(value), 0)
        except _NotAnEntity as reason:
            return Skip(reason.args[0])

    def map_all(self, triples: Sequence[tuple[str, str, str] | Skip]) -> list[Parsed]:
        """A parser's statements, with full IRIs. Some it has already skipped."""
        for triple in triples:
            if isinstance(triple, tuple) and triple[1] == f"<{_XL}literalForm>":
                self._xl_parts(triple[0])  # so that what is said of a label above its text is no fact
        return [triple if isinstance(triple, Skip) else self._map_parsed(*triple) for triple in triples]

    def _map_parsed(self, subject: str, predicate: str, value: str) -> Parsed:
        if "_:" in (subject[:2], value[:2]) and not predicate.startswith(_XL, 1):
            return Skip.BLANK_NODE
        return attempt(self.map, subject, predicate, value)

    def relation(self, predicate: str) -> str | None:
        """The predicate's name, if it makes a fact of two entities."""
        _, name, skip, _ = self._predicate(predicate)
        return None if skip or name == _REDIRECT else name

    def is_preferred_label(self, predicate: str) -> bool | None:
        """Whether the predicate gives the preferred label, or None if it gives no label."""
        return self._predicate(predicate)[3]

    def _classify(self, predicate: str) -> tuple[str, str, Skip | None, bool | None]:
        iri = f"{_RDF}type" if predicate == "a" else self._iri(predicate)
        name = predicate_name(iri)
        preferred = True if _LABELS_BY_NAMESPACE.fullmatch(iri) else _LABELS.get(name)
        return iri, name, self._skip(iri, name), preferred

    def _skip(self, iri: str, name: str) -> Skip | None:
        if iri.startswith(_RAW) and name.casefold() not in self._filters.predicates:
            return Skip.RAW
        if name in _LINKS:
            return Skip.WEB_LINK
        if iri.startswith(_XL):
            return Skip.LABEL_PART
        if iri.startswith(_NOT_RELATIONS) and iri not in _TAXONOMY:
            return Skip.SCHEMA
        keeps = self._filters.keeps_label if name == _REDIRECT else self._filters.keeps_predicate
        return None if keeps(name) else Skip.FILTERED

    def _metadata(self, subject: str, predicate: str, value: str) -> Skip | None:
        if ":" not in subject or ":" not in value:
            return None  # YAGO's names, or a number
        subject, value = self._node(subject), self._node(value)
        if value == f"{_XL}Label":
            self._xl_parts(f"<{subject}>")
        if subject in self._options.xl_labels:
            return Skip.LABEL_PART
        return _wikibase_metadata(subject, predicate, value)

    def _node(self, term: str) -> str:
        """A blank node's id holds only within its file."""
        return f"{term}:{self._file}" if term.startswith("_:") else self._iri(term)

    def _xl_parts(self, term: str) -> XlLabel:
        return self._options.xl_labels.setdefault(self._node(term), ([], []))

    def _xl_label(self, subject: str, predicate: str, value: str) -> Parsed:
        """A SKOS-XL label takes two statements. Whichever comes second gives the alias."""
        if predicate == "literalForm" and value[:1] == '"':
            entities, texts = self._xl_parts(subject)
            text, language = _string(value)
            texts.append((string_name(text), language))
            texts = texts[-1:]
        elif predicate in _LABELS and value[:1] != '"':
            entities, texts = self._xl_parts(value)
            entities.append((self._entity(subject), predicate))
            entities = entities[-1:]
        else:
            return Skip.LABEL_PART
        return [
            label_filtered(self._filters, kind, language)
            or label(self._filters, name, text, language, preferred=_LABELS[kind])
            for name, kind in entities
            for text, language in texts
        ] or Skip.LABEL_PART

    def _entity(self, term: str) -> str:
        if term[:1] == "<" and term[-1] == ">":
            if self.base == YAGO and not _ABSOLUTE.match(term, 1):
                if term.startswith("<id_"):
                    raise _NotAnEntity(Skip.META)
                if _YAGO_OWN.match(term, 1):
                    raise _NotAnEntity(Skip.SCHEMA)
                return yago_name(term[1:-1])
        elif term.startswith("_:"):
            raise _NotAnEntity(Skip.BLANK_NODE)
        elif _NUMBER.fullmatch(term):
            raise _NotAnEntity(Skip.LITERAL)
        iri = self._iri(term)
        if iri == YAGO:
            raise _NotAnEntity(Skip.META)  # <>, the file itself
        if iri.startswith(_NOT_ENTITIES):
            raise _NotAnEntity(Skip.SCHEMA)
        if iri.startswith(_VALUES):
            raise _NotAnEntity(Skip.LITERAL)
        if "/.well-known/genid/" in iri:
            raise _NotAnEntity(Skip.BLANK_NODE)
        return resource_name(iri, self._options.registry)

    def _iri(self, term: str) -> str:
        if term[:1] == "<" and term[-1] == ">":
            return YAGO + term[1:-1] if self.base == YAGO and not _ABSOLUTE.match(term, 1) else term[1:-1]
        prefix, colon, local = term.partition(":")
        if not colon or not (prefix in self.prefixes or _PREFIX.fullmatch(prefix)):
            raise BadRow("a term is neither <name> nor prefix:name")
        return self.namespace(prefix) + (_LOCAL_ESCAPE.sub(r"\1", local) if "\\" in local else local)


def _string(literal: str) -> tuple[str, str]:
    """Its text, still escaped, and its language."""
    if match := _STRING.fullmatch(literal):
        return match[1], match[2] or ""
    raise BadRow("a quoted string is not closed")


def _wikibase_metadata(subject: str, predicate: str, value: str) -> Skip | None:
    """The reason to skip what Wikidata's dumps hold beside their facts and labels."""
    # The cheap test first, since every fact of every RDF file comes here.
    if not ("/prop/" in predicate or "/entity/" in subject or "/wiki/" in subject or "/prop/" in subject):
        return None
    if _STATEMENT_PREDICATE.search(predicate) or _RECORD.search(subject):
        return Skip.META
    if _PROPERTY.search(subject) or "/prop/novalue/P" in value:
        return Skip.SCHEMA
    if (direct := _DIRECT.fullmatch(predicate)) and subject.startswith(entities := f"{direct[1]}/entity/"):
        return None if value.startswith(entities) else Skip.WEB_LINK
    is_sitelink = _WIKI_PAGE.match(subject) and (predicate in _OF_A_SITELINK or value in _OF_A_SITELINK)
    return Skip.WEB_LINK if is_sitelink else None
