"""A document's referents in their present order, each with its key and with what its words say of it."""

from collections.abc import Mapping
from typing import NamedTuple

from .document import Document
from .referents import Kind, Mark


class Sort:
    """What a word mostly names. MAN and WOMAN are sure given names, and the next two are likely ones."""

    UNKNOWN, MAN, WOMAN, MANLIKE, WOMANLIKE, PERSON, THING, BODY, TIME, ANIMAL, ROLE = range(11)
    COUNT = 11


GIVEN = frozenset({Sort.MAN, Sort.WOMAN, Sort.MANLIKE, Sort.WOMANLIKE})


class Lexicon(NamedTuple):
    """The Sort of the words of names, and of common nouns. BODY is a body of people; ROLE may be a person."""

    names: Mapping[str, int]
    nouns: Mapping[str, int]

    def sorts(self, key: str, is_name: bool) -> tuple[int, int]:
        """The sort of the first given name or else the first word, and that of the head."""
        words = key.partition(" of ")[0].split() or [key]
        if not is_name:
            return Sort.UNKNOWN, self.nouns.get(words[-1], Sort.UNKNOWN)
        sorts = [self.names.get(word, Sort.UNKNOWN) for word in words]
        first = next((sort for sort in sorts[:-1] if sort in GIVEN), sorts[0])
        noun = self.nouns.get(words[-1])
        is_body = noun == Sort.BODY and sorts[-1] == Sort.THING
        return first, Sort.BODY if is_body else Sort.ROLE if noun == Sort.PERSON else sorts[-1]


class Candidate(NamedTuple):
    """A Referent in its place. A pronoun and a group have no key."""

    start: int
    end: int
    role: int
    kind: int
    function: int
    clause: int
    above: int
    marks: int
    sentence: int
    key: str | None
    first: int
    head: int

    def is_person(self) -> bool:
        if self.marks & (Mark.MALE | Mark.FEMALE | Mark.PERSON) or self.head == Sort.PERSON:
            return True
        if self.kind != Kind.NAME:
            return self.kind in (Kind.HE, Kind.SHE)
        return self.head == Sort.ROLE or (self.first in GIVEN and self.head not in (Sort.THING, Sort.BODY))


def candidates(document: Document, lexicon: Lexicon) -> list[Candidate]:
    found = []
    known: dict[tuple[str, bool], tuple[str, int, int]] = {}
    for number, sentence in enumerate(document.sentences):
        phrases = {(p.start, p.end): (p.key, p.proper) for p in sentence.phrases}
        for referent in sentence.referents:
            if referent.kind >= Kind.GROUP:
                found.append(Candidate(*referent, number, None, Sort.UNKNOWN, Sort.UNKNOWN))
            elif phrase := phrases.get(referent[:2]):
                if phrase not in known:
                    known[phrase] = phrase[0], *lexicon.sorts(*phrase)
                found.append(Candidate(*referent, number, *known[phrase]))
    return found
