"""A sentence's pronouns and what pronouns could stand for, as plain data that no other sentence affects."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Kind:
    """A GROUP is noun phrases joined by `and`. A pronoun's kind covers all its forms."""

    NOUN, NAME, PLURAL, GROUP, HE, SHE, IT, THEY = range(8)


class Function:
    """What it does in its clause. A conjunct or an appositive does what the first of its kind does."""

    SUBJECT, PASSIVE_SUBJECT, OBJECT, AGENT, POSSESSOR, PREDICATE = range(6)
    # After a preposition: one of place or time, else one that hangs on a noun, else any.
    PLACE, COMPLEMENT, OBLIQUE = range(6, 9)
    MODIFIER, LOOSE = range(9, 11)


class Mark:
    """Bits, the commonest first so that a record is short."""

    MAIN = 1 << 0  # Its clause depends on no other.
    DEFINITE = 1 << 1
    NESTED = 1 << 2  # Under a verb that has no subject of its own.
    INDEFINITE = 1 << 3
    IN_SUBJECT = 1 << 4  # Part of a longer subject.
    CONJUNCT = 1 << 5
    APPOSITIVE = 1 << 6
    DESCRIBED = 1 << 7  # An appositive or a relative clause follows.
    BRACKETED = 1 << 8
    QUOTED = 1 << 9
    POSSESSED = 1 << 10
    SPEAKER = 1 << 11
    MALE = 1 << 12  # By a title or a noun such as `uncle`. Given names are looked up on resolving.
    FEMALE = 1 << 13
    PERSON = 1 << 14  # `who` follows.
    REFLEXIVE = 1 << 15
    COUNT = 16


class Referent(NamedTuple):
    """A pronoun, a group, or a noun phrase with the span of its `Phrase`.

    `clause` numbers its clause within the sentence, from 1, and `above` is the clause that holds that, or 0.
    """

    start: int
    end: int
    role: int
    kind: int
    function: int
    clause: int
    above: int
    marks: int


def flattened(referents: Iterable[Referent]) -> list[int]:
    return [number for referent in referents for number in referent]


def unflattened(numbers: Sequence[int]) -> tuple[Referent, ...]:
    width = len(Referent._fields)
    return tuple(Referent(*numbers[i : i + width]) for i in range(0, len(numbers), width))
