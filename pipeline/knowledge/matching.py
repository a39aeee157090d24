"""Which entities of a base a noun phrase may name."""

from ..graph import names
from .generic import GENERIC
from .index import LinkIndex

# A name, or a common noun, that ends more names than this says too little about which one is meant.
MOST_NAMESAKES = {True: 200, False: 3}
# Some sources write all names in lower case, but none has many facts about a bare surname.
_SURNAME_FACTS = 5


class Matcher:
    def __init__(self, index: LinkIndex, match: str) -> None:
        self.index, self._match = index, match

    def __call__(self, key: str, proper: bool) -> tuple[int, ...]:
        """The entities that a phrase may name."""
        index = self.index
        if self._match == "exact":
            found = index.named(key).tolist()
        elif self._match == "head":
            head = names.head(key)
            found = [*index.named(key).tolist(), *index.named(head).tolist(), *index.ending_in(head).tolist()]
        else:
            found = self._partial(key, proper)
        return tuple(set(found))

    def _partial(self, key: str, proper: bool) -> list[int]:
        """The names that are the phrase, or that it is, with leading words dropped."""
        index = self.index
        if key in GENERIC or len(key) == 1:
            return []
        found: list[int] = index.named(key).tolist()
        longer = index.ending_in(key)
        if len(longer) <= MOST_NAMESAKES[proper]:
            found += longer.tolist()
        for tail in names.tails(key):
            # New York is not York: a name is shortened only until something is found.
            if tail in GENERIC or (proper and found):
                break
            shorter = index.named(tail).tolist()
            # Nor is Santa Maria Novella a novella: a word that the facts use as a common noun is no surname.
            if not (proper and self._is_common_noun(tail, shorter)):
                found += shorter
        return found

    def _is_common_noun(self, key: str, entities: list[int]) -> bool:
        in_lower_case = sum(self.index.degree[e] for e in entities if self.index.name(e).islower())
        return " " not in key and in_lower_case > _SURNAME_FACTS
