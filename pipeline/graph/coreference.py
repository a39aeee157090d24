"""What each pronoun stands for, worked out afresh from the order that the sentences are in."""

from typing import NamedTuple

from .document import Document
from .referents import Function, Kind, Mark, Referent


class Reference(NamedTuple):
    """A pronoun, the nearest earlier mention of the same thing, and the `Phrase.key` of that thing.

    The antecedent is a noun phrase or a pronoun that is itself resolved. Offsets are in each sentence's text.
    """

    sentence: int
    start: int
    end: int
    role: int
    antecedent_sentence: int
    antecedent_start: int
    antecedent_end: int
    key: str


def _agrees(pronoun: Referent, other: Referent) -> bool:
    if other.kind >= Kind.HE:
        return other.kind == pronoun.kind
    if pronoun.kind == Kind.THEY:
        return other.kind in (Kind.PLURAL, Kind.GROUP)
    if pronoun.kind == Kind.IT:
        return other.kind == Kind.NOUN and not other.marks & (Mark.MALE | Mark.FEMALE | Mark.PERSON)
    same, opposite = (Mark.MALE, Mark.FEMALE) if pronoun.kind == Kind.HE else (Mark.FEMALE, Mark.MALE)
    return not other.marks & opposite and (other.kind == Kind.NAME or bool(other.marks & same))


def references(document: Document) -> list[Reference]:
    """The pronouns that can be resolved with confidence, in the order of the text."""
    found = []
    latest: dict[str, tuple[int, int, int]] = {}
    before: list[tuple[Referent, str | None]] = []
    for number, sentence in enumerate(document.sentences):
        keys = {(p.start, p.end): p.key for p in sentence.phrases}
        subjects: list[tuple[Referent, str | None]] = []
        for referent in sentence.referents:
            start, end, role = referent[:3]
            key = keys.get((start, end))
            if referent.kind >= Kind.HE:
                key = next((k for r, k in reversed(before + subjects) if _agrees(referent, r)), None)
                if key is not None:
                    found.append(Reference(number, start, end, role, *latest[key], key))
            if key is not None:
                latest[key] = number, start, end
            if referent.function <= Function.PASSIVE_SUBJECT and not referent.marks & Mark.CONJUNCT:
                subjects.append((referent, key))
        before = subjects
    return found
