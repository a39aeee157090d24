"""Which entities of a base a noun phrase may name."""

from typing import NamedTuple

from ..graph import names, titles
from .generic import GENERIC
from .index import LinkIndex

# A name, or a common noun, that ends more names than this says too little about which one is meant.
MOST_NAMESAKES = {True: 200, False: 3}


class Candidates(NamedTuple):
    """The first `exact` entities have the phrase as their whole name, or as an alias."""

    entities: tuple[int, ...] = ()
    exact: int = 0

    @classmethod
    def of(cls, exact: list[int], others: list[int] | None = None) -> "Candidates":
        return cls(tuple(dict.fromkeys([*exact, *(others or ())])), len(set(exact)))


class Matcher:
    def __init__(self, index: LinkIndex, match: str) -> None:
        self._index, self._match = index, match

    def __call__(self, key: str, proper: bool) -> Candidates:
        index = self._index
        if self._match == "exact":
            return Candidates.of(list(index.named(key)))
        if self._match == "head":
            head = names.head(key)
            return Candidates.of(
                list(index.named(key)), [*list(index.named(head)), *list(index.ending_in(head))]
            )
        if key in GENERIC or len(key) == 1:
            return Candidates()
        return self._name(key) if proper else self._noun(key)

    def _is_noun(self, entity: int) -> bool:
        """Some sources write names in lower case too, so this says only that it may be a common noun."""
        return self._index.label(entity).partition(" (")[0].islower()

    def _longer(self, key: str, proper: bool) -> list[int]:
        longer = self._index.ending_in(key)
        return list(longer) if len(longer) <= MOST_NAMESAKES[proper] else []

    def _words(self, entity: int) -> list[str]:
        return self._index.label(entity).partition(" (")[0].split()

    def _has_surname(self, entity: int) -> bool:
        words = self._words(entity)
        return len(words) <= 3 and words[0] != "The" and not self._is_noun(entity)

    def _whole(self, key: str) -> list[int]:
        """The entities of this name. Where some have capitals, those without are common nouns."""
        found = list(self._index.named(key))
        return [entity for entity in found if not self._is_noun(entity)] or found

    def _name(self, key: str) -> Candidates:
        """The name as it stands, or else the first of its barer forms that is known."""
        untitled = titles.untitled(key)
        for form in dict.fromkeys([key, titles.unsuffixed(key), untitled, titles.unsuffixed(untitled)]):
            whole, longer = self._whole(form), self._longer(form, True)
            if " " not in form and (form in titles.TITLES or (whole and self._is_noun(whole[0]))):
                # Mr. Baker is no baker, and the Court is not every court with a name.
                whole, longer = (whole if form == key else []), list(filter(self._has_surname, longer))
            if form != key and titles.TITLES.intersection(key.split()[:-1]) and longer and form == untitled:
                return Candidates.of([], [*whole, *longer])  # President Washington is not the town.
            if whole or (longer and form not in GENERIC):
                return Candidates.of(whole, longer)
        person = titles.unsuffixed(untitled)
        namesakes = self._longer(names.head(person), True) if " " in person else []
        initials = self._index.initials(namesakes).lower() if namesakes else b""
        namesakes = [
            e for e, first in zip(namesakes, initials, strict=True) if first > 127 or chr(first) == person[0]
        ]
        keys = (titles.unsuffixed(titles.untitled(names.normalise(self._index.label(e)))) for e in namesakes)
        if alike := [
            e for e, other in zip(namesakes, keys, strict=True) if titles.may_be_one_person(person, other)
        ]:
            return Candidates.of(alike if len(alike) == 1 else [], alike)
        # Peter Voss is not whoever is called Voss, so what is left of a name must be two words or more.
        shorter = (self._whole(tail) for tail in names.tails(key) if " " in tail)
        return Candidates.of([], next(filter(None, shorter), None))

    def _nouns(self, key: str) -> list[int]:
        """Less the entities that are plainly names: `Turkey` beside `turkey`, or `Alien (film)`."""
        found = list(self._index.named(key))
        nouns = [entity for entity in found if self._is_noun(entity)]
        return nouns or [entity for entity in found if not self._index.label(entity).endswith(")")]

    def _noun(self, key: str) -> Candidates:
        """The noun as it stands, or else with as few of its leading words dropped as it takes."""
        if whole := self._nouns(key):
            return Candidates.of(whole)
        shorter = (self._nouns(tail) for tail in names.tails(key) if tail not in GENERIC)
        found = next(filter(None, shorter), None)
        return Candidates.of(
            [], found or [e for e in self._longer(key, False) if self._words(e)[-1].islower()]
        )
