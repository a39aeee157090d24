"""WordNet's nouns as facts between words.

A text gives a word and not its sense, so a word stands only for the senses that it commonly has.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from .model import Alias, Fact

KIND, INSTANCE, SYNONYM = "is a kind of", "is an instance of", "is a synonym of"
PART, MEMBER, MADE_OF = "is part of", "is a member of", "is made of"
# Ties a synset, or "its-id word", to the synset or sense that says how it is used, such as "slang".
USAGE = "usage"

# Of a word's uses, for its first sense and for a later one.
_LEAST_SHARES = 0.1, 0.25
_MOST_COUNT = 3
_MOST_STEPS = 3
_SHUNNED_USAGE = re.compile("archaism|colloquialism|derogation|disparagement|obscenity|slang|slur")
_SHUNNED_DEFINITION = re.compile(
    r"\b(?:offensive|derogatory|disparaging|pejorative|insulting|obscene|vulgar|slang|archaic|obsolete|"
    r"old-fashioned)\b[^;]{0,30}\b(?:term|name|word|expression)s?\b|\b(?:term of abuse|ethnic slur)|"
    r"\((?:[\w ]{0,20} )?(?:offensive|derogatory|pejorative|slang|archaic|obsolete|vulgar)\b"
)


@dataclass
class Synset:
    words: list[str]
    definition: str = ""


@dataclass
class Wordnet:
    synsets: dict[str, Synset] = field(default_factory=dict)
    # From a predicate to its subjects' objects, all by synset id. The inner dict is an ordered set.
    relations: defaultdict[str, dict[str, dict[str, None]]] = field(default_factory=lambda: defaultdict(dict))
    # Each word's synsets, the commonest first.
    senses: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # How often a word in lower case was met in a sense, where the release says.
    counts: dict[tuple[str, str], int] = field(default_factory=dict)

    def relate(self, subject: str, predicate: str, other: str) -> None:
        self.relations[predicate].setdefault(subject, {})[other] = None

    def objects(self, subject: str, predicate: str) -> list[str]:
        return [other for other in self.relations[predicate].get(subject, ()) if other in self.synsets]

    def facts(self, keeps: Callable[[str, str], bool] = lambda word, synset: True) -> Iterator[Fact | Alias]:
        """A fact counts from 1 to 3, by how surely its words have these senses. `keeps` narrows the words."""
        named = {}
        for id in self.synsets:
            if names := [(name, share) for word, name, share in self._names(id) if keeps(word, id)]:
                named[id] = names
        for id, ((name, share), *synonyms) in named.items():
            for synonym, other_share in synonyms:
                yield Alias(name, synonym)
                if not name[:1].isupper():
                    yield Fact(synonym, SYNONYM, name, _count(share * other_share))
            for predicate in KIND, INSTANCE, PART, MEMBER, MADE_OF:
                for other in self._nearest(id, predicate, named.__contains__):
                    other_name, other_share = named[other][0]
                    if other_name != name:
                        yield Fact(name, predicate, other_name, _count(share * other_share))

    def _nearest(self, id: str, predicate: str, is_named: Callable[[str], bool]) -> list[str]:
        """The objects. A kind that no word stands for gives way to the kind above it."""
        level = self.objects(id, predicate)
        for _ in range(_MOST_STEPS - 1 if predicate in (KIND, INSTANCE) else 0):
            if not any(map(is_named, level)):
                level = list(dict.fromkeys(above for kind in level for above in self.objects(kind, KIND)))
        return list(filter(is_named, level))

    def _names(self, id: str) -> list[tuple[str, str, float]]:
        """The words that stand for a synset, each with its name as an entity and its share of the word's uses."""
        synset = self.synsets[id]
        if self._is_shunned(id) or _SHUNNED_DEFINITION.search(synset.definition):
            return []
        words = synset.words
        # People are listed by surname, and then in full.
        if self.objects(id, INSTANCE) and any(word.endswith(f" {words[0]}") for word in words):
            words = sorted(words[1:], key=lambda word: not word.endswith(f" {synset.words[0]}"))
        found = []
        for word in words:
            senses = self.senses.get(word, [])
            if id not in senses or self._misleads(word, synset) or self._is_shunned(f"{id} {word}"):
                continue
            share = self._share(word, id)
            if share < _LEAST_SHARES[id != senses[0]]:
                continue
            if id == senses[0]:
                found.append((word, word, share))
            else:
                kinds = [self.synsets[kind] for kind in self.objects(id, KIND) + self.objects(id, INSTANCE)]
                found.append((word, f"{word} ({kinds[0].words[0] if kinds else id})", share))
        return found

    def _is_shunned(self, subject: str) -> bool:
        return any(
            _SHUNNED_USAGE.search(" ".join(self.synsets[usage].words) if usage in self.synsets else usage)
            for usage in self.relations[USAGE].get(subject, ())
        )

    def _misleads(self, word: str, synset: Synset) -> bool:
        """Names are matched whatever their case and number, so `letters` would be taken for `letter`."""
        first = synset.words[0]
        if word.islower():
            is_plural = word.endswith("s") and not word.endswith("ss") and word[:-1] in self.senses
            return len(word) < 3 or is_plural
        # Symbols, and the likes of `Energy` for a ministry and `Einstein` for a genius.
        return len(word) < 3 or (
            word != first and " " not in word and (word.lower() in self.senses or first.islower())
        )

    def _share(self, word: str, id: str) -> float:
        """By the counts. Their lack is made up by one use, shared out by the inverse square of the rank."""
        senses = self.senses[word]
        prior = (senses.index(id) + 1) ** -2 / sum(rank**-2 for rank in range(1, len(senses) + 1))
        counts = [self.counts.get((word.lower(), sense), 0) for sense in senses]
        return float((counts[senses.index(id)] + prior) / (sum(counts) + 1))


def _count(certainty: float) -> int:
    return max(1, round(_MOST_COUNT * certainty))
