"""A document's markables as candidate antecedents, with their entity types."""

from collections.abc import Mapping
from typing import NamedTuple

from ...graph import Document
from .mentions import Flag, Function, Kind


class EntityType:
    """What a word mostly names. The four after UNKNOWN are given names, and a ROLE may be a person."""

    UNKNOWN, MAN, WOMAN, LIKELY_MAN, LIKELY_WOMAN, PERSON, THING, ORGANISATION, TIME, ANIMAL, ROLE = range(11)
    COUNT = 11
    GIVEN_NAMES = (MAN, WOMAN, LIKELY_MAN, LIKELY_WOMAN)


class Lexicon(NamedTuple):
    """The EntityType of the words of names, and of common nouns."""

    names: Mapping[str, int]
    nouns: Mapping[str, int]

    def types(self, key: str, is_name: bool) -> tuple[int, int]:
        """The type of the first given name or else the first word, and that of the head."""
        words = key.partition(" of ")[0].split() or [key]
        noun = self.nouns.get(words[-1], EntityType.UNKNOWN)
        if not is_name:
            return EntityType.UNKNOWN, noun
        types = [self.names.get(word, EntityType.UNKNOWN) for word in words]
        first = next((kind for kind in types[:-1] if kind in EntityType.GIVEN_NAMES), types[0])
        if noun == EntityType.ORGANISATION and types[-1] == EntityType.THING:
            return first, noun
        return first, EntityType.ROLE if noun == EntityType.PERSON else types[-1]


class Candidate(NamedTuple):
    """A Markable's fields, then what the document and the lexicon add. A pronoun and a group have no key."""

    start: int
    end: int
    role: int
    kind: int
    function: int
    clause: int
    parent_clause: int
    flags: int
    sentence: int
    key: str | None = None
    first_type: int = EntityType.UNKNOWN
    head_type: int = EntityType.UNKNOWN

    def is_subject(self) -> bool:
        return self.function <= Function.PASSIVE_SUBJECT

    def is_person(self) -> bool:
        if self.flags & (Flag.MALE | Flag.FEMALE | Flag.PERSON) or self.head_type == EntityType.PERSON:
            return True
        if self.kind != Kind.NAME:
            return self.kind in (Kind.HE, Kind.SHE)
        is_thing = self.head_type in (EntityType.THING, EntityType.ORGANISATION)
        has_given_name = self.first_type in EntityType.GIVEN_NAMES
        return self.head_type == EntityType.ROLE or (has_given_name and not is_thing)


def find_candidates(document: Document, lexicon: Lexicon) -> list[Candidate]:
    """The document's markables, in the present order of its sentences."""
    found = []
    for i, sentence in enumerate(document.sentences):
        phrases = {(phrase.start, phrase.end): phrase for phrase in sentence.phrases}
        for markable in sentence.markables:
            if markable.kind >= Kind.GROUP:
                found.append(Candidate(*markable, i))
            elif phrase := phrases.get((markable.start, markable.end)):
                found.append(Candidate(*markable, i, phrase.key, *lexicon.types(phrase.key, phrase.proper)))
    return found
