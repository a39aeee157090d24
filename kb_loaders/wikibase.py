"""What Wikidata's dumps, and those of any Wikibase, hold beside their facts and labels."""

import re

from .rows import META, SCHEMA, WEB_LINK

# A full dump says each `prop/direct/` fact again through a statement node, with qualifiers and references.
_STATEMENT_PREDICATE = re.compile(r"/prop/(?!direct/)(?:[a-z-]+/)*P\d+$")
_DIRECT = re.compile(r"(.+)/prop/direct/P\d+")
_PROPERTY = re.compile(r"/(?:entity|prop(?:/[a-z-]+)*)/P\d+$")
_RECORD = re.compile(r"/entity/statement/|/wiki/Special:EntityData/")
_WIKI_PAGE = re.compile(r"https://[\w-]+\.wik[a-z]+\.org/wiki/")
_OF_A_SITELINK = ("http://schema.org/about", "http://schema.org/isPartOf", "http://schema.org/Article")


def bookkeeping(subject: str, predicate: str, value: str) -> str | None:
    """The reason to skip a statement of three IRIs, if it is such a row."""
    # The cheap test first, since every fact of every RDF file comes here.
    if not ("/prop/" in predicate or "/entity/" in subject or "/wiki/" in subject or "/prop/" in subject):
        return None
    if _STATEMENT_PREDICATE.search(predicate) or _RECORD.search(subject):
        return META
    if _PROPERTY.search(subject) or "/prop/novalue/P" in value:
        return SCHEMA
    if (direct := _DIRECT.fullmatch(predicate)) and subject.startswith(entities := f"{direct[1]}/entity/"):
        return None if value.startswith(entities) else WEB_LINK
    is_sitelink = _WIKI_PAGE.match(subject) and (predicate in _OF_A_SITELINK or value in _OF_A_SITELINK)
    return WEB_LINK if is_sitelink else None
