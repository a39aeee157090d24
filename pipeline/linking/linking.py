"""Links a document's noun phrases to each other through facts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from ..graph import WINDOW, Document, DocumentGraph, Floats, Ints, Known, Link, names
from . import ties
from .index import LinkIndex
from .matching import MOST_NAMESAKES, Candidates, Matcher
from .spotting import with_spotted_names
from .standing import Neighbourhoods, Standings
from .ties import Guesses, Mask, Ties

# The base is taken to hold this many facts more than it does, so that a tiny one still makes edges.
PRIOR_FACTS = 100_000
# Chosen on dev data: see docs/methods.md.
THRESHOLD = 1.0
SCALE = 0.3
PATH_SHARE = 0.6
# Weaker links than these, where either phrase is a common noun, are mostly trite or of another sense.
LEAST_FOR_NOUNS, LEAST_FOR_NOUN_PATHS = 0.92, 0.18
# So are those between a name and a common noun, if one of the two matched only in part.
LEAST_FOR_GUESSES = 1.2
# The relatedness of two names of one thing.
SAME = 2.0
# A link keeps the entity pairs with the most facts as its evidence, and a phrase this many entities.
MOST_EVIDENCE = 3


def paper_relatedness(counts: Ints) -> Floats:
    """Equation 3 of Zhang et al.: log n over the document's highest log n, and 0 unless n > 2."""
    return np.where(counts > 2, np.log(counts) / np.log(counts.max(initial=3)), 0.0)


def specific_relatedness(counts: Ints, first: Floats | Ints, second: Floats | Ints, total: int) -> Floats:
    """How much more often two phrases are related than their numbers of facts would give by chance."""
    surprise = np.log(counts * (total + PRIOR_FACTS) / (first * second))
    return np.maximum(surprise - THRESHOLD, 0.0) * counts / (counts + 1) * SCALE


def _is_name(index: LinkIndex, key: str, surnames: bool) -> bool:
    """A word that the base also has as a common noun needs more than a capital to be a name."""
    capitals = [not index.label(entity).partition(" (")[0].islower() for entity in list(index.named(key))]
    if surnames and not capitals and " " not in key:
        return 0 < len(index.ending_in(key)) <= MOST_NAMESAKES[False]
    return bool(capitals) and (" " in key or all(capitals))


def _within_window(document: Document, keys: Sequence[str], first: Ints, second: Ints) -> Mask:
    """Which pairs of keys may come near enough for an edge. All pairs would grow with the square of the length."""
    number = {key: i for i, key in enumerate(keys)}
    places = [
        (number[p.key], i) for i, sentence in enumerate(document.sentences) for p in sentence.all_phrases()
    ]
    key, place = np.array(places, int).reshape(-1, 2).T
    earliest, latest = np.full(len(keys), len(document.sentences)), np.zeros(len(keys), int)
    np.minimum.at(earliest, key, place)
    np.maximum.at(latest, key, place)
    stretches = np.zeros((len(keys), len(document.sentences) // WINDOW + 2), bool)
    stretches[key, place // WINDOW] = stretches[key, place // WINDOW + 1] = True
    apart = np.maximum(earliest[first] - latest[second], earliest[second] - latest[first])
    return np.asarray((apart <= WINDOW) & (stretches[first] & stretches[second]).any(1))


class _Linking:
    """One set of phrase keys, with the entities that they may name and the ties between those."""

    def __init__(self, base: Neighbourhoods, candidates: Mapping[str, Candidates]) -> None:
        self.base, self.keys, self.guesses = base, list(candidates), Guesses.of(list(candidates.values()))
        heads: dict[str, int] = {}
        self._heads = np.array([heads.setdefault(names.head(key), len(heads)) for key in self.keys], int)
        self._degree = np.bincount(
            self.guesses.phrase, base.index.degree[self.guesses.entity], len(self.keys)
        )
        self.facts = ties.direct(base.index, self.guesses.entity)
        self.routes = self.same = Ties(*np.zeros((3, 0), np.int64))
        self.chosen, self._nouns = np.ones(len(self.guesses.entity), bool), np.zeros(len(self.keys), bool)

    def _apart(self, found: Ties) -> Ties:
        """Two phrases with one head are the same entity, and have their edge already."""
        heads = self._heads[self.guesses.phrase]
        return found.where(heads[found.left] != heads[found.right])

    def choose(self, proper: Mapping[str, bool], words: set[str]) -> None:
        """Follow paths and aliases too, and keep only the entities that the document means."""
        index, guesses = self.base.index, self.guesses
        routes, self._nouns = ties.paths(index, guesses), ~np.array([proper[key] for key in self.keys], bool)
        # `Mercury (planet)` is described in a text that speaks of a planet.
        hinted = np.zeros(len(guesses.entity), bool)
        for row in np.flatnonzero(guesses.exact & (np.bincount(guesses.phrase)[guesses.phrase] > 1)).tolist():
            name = self.base.label(int(guesses.entity[row]))
            hinted[row] = name.endswith(")") and names.head(names.normalise(name.rpartition("(")[2])) in words
        self.chosen = ties.chosen(index, guesses, self._apart(self.facts), self._apart(routes), hinted)
        self.facts, self.routes = self.facts.among(self.chosen), routes.among(self.chosen)
        rows = np.flatnonzero(self.chosen)
        self.same = ties.sharing(rows, guesses.entity[rows])

    def _grouped(self, found: Ties, near: Document | None) -> tuple[Ties, Ints, Ints, Ints]:
        """The ties that count, the pair of phrases that each belongs to, and both phrases of each pair."""
        found, phrase = self._apart(found), self.guesses.phrase
        if near:
            found = found.where(_within_window(near, self.keys, phrase[found.left], phrase[found.right]))
        pairs, group = np.unique(phrase[found.left] << 32 | phrase[found.right], return_inverse=True)
        return found, group, pairs >> 32, pairs & 0xFFFFFFFF

    def _specific(self, counts: Ints, first: Ints, second: Ints) -> Floats:
        return specific_relatedness(
            counts, self._degree[first], self._degree[second], int(self.base.index.total[0])
        )

    def _least(self, first: Ints, second: Ints) -> Floats:
        nouns, whole = self._nouns, np.zeros(len(self.keys), bool)
        whole[self.guesses.phrase[self.guesses.exact]] = True
        guessed = (nouns[first] != nouns[second]) & ~(whole[first] & whole[second])
        return np.where(guessed, LEAST_FOR_GUESSES, LEAST_FOR_NOUNS * (nouns[first] | nouns[second]))

    def by_facts(self, near: Document | None, *, paper: bool) -> Iterator[Link]:
        found, group, first, second = self._grouped(self.facts, near)
        totals, name, entity = (
            np.bincount(group, found.by).astype(np.int64),
            self.base.name,
            self.guesses.entity,
        )
        strength = paper_relatedness(totals) if paper else self._specific(totals, first, second)
        strength *= strength >= self._least(first, second)
        evidence = defaultdict(list)
        columns = (
            column[strength[group] > 0].tolist()
            for column in (group, found.by, entity[found.left], entity[found.right])
        )
        for pair, count, one, other in zip(*columns, strict=True):
            evidence[pair].append((-count, name(one), name(other)))
        for pair, rows in evidence.items():
            best = tuple(row[1:] for row in sorted(rows)[:MOST_EVIDENCE])
            yield Link(
                self.keys[first[pair]],
                self.keys[second[pair]],
                float(strength[pair]),
                int(totals[pair]),
                best,
            )

    def by_paths(self, near: Document | None) -> Iterator[Link]:
        """Each pair's best path, which is through the entity with the fewest facts."""
        found, group, first, second = self._grouped(self.routes, near)
        name, entity = self.base.name, self.guesses.entity
        direct = self._specific(np.ones(len(first), np.int64), first, second)
        strength = PATH_SHARE * direct[group] / np.log2(1 + self.base.index.listed(found.by))
        strength *= strength >= LEAST_FOR_NOUN_PATHS * (self._nouns[first] | self._nouns[second])[group]
        columns = (
            column[strength > 0].tolist()
            for column in (-strength, found.by, group, entity[found.left], entity[found.right])
        )
        rows = sorted(
            (weight, name(via), pair, name(one), name(other))
            for weight, via, pair, one, other in zip(*columns, strict=True)
        )
        for weight, via, pair, one, other in rows:
            yield Link(
                self.keys[first[pair]], self.keys[second[pair]], -weight, 2, ((one, via), (via, other)), via
            )

    def by_aliases(self, near: Document | None) -> Iterator[Link]:
        found, group, first, second = self._grouped(self.same, near)
        for name, pair in sorted(zip(map(self.base.name, found.by.tolist()), group.tolist(), strict=True)):
            yield Link(self.keys[first[pair]], self.keys[second[pair]], SAME, 1, ((name, name),))

    def known(self, document: Document, proper: Mapping[str, bool]) -> tuple[Known, ...]:
        guesses, keys, name = self.guesses, self.keys, self.base.name
        entities, exact = defaultdict(list), set()
        for phrase, entity, whole in zip(*(column[self.chosen].tolist() for column in guesses), strict=True):
            entities[keys[phrase]].append(entity)
            exact |= {keys[phrase]} if whole else set()
        for found in entities.values():
            found[:] = sorted(found, key=name)[:MOST_EVIDENCE]
        tied = defaultdict(set)
        for found_ties in self.facts, self.same:
            for a, b in zip(
                guesses.phrase[found_ties.left].tolist(),
                guesses.phrase[found_ties.right].tolist(),
                strict=True,
            ):
                if a != b and proper[keys[a]] and proper[keys[b]]:
                    tied[keys[a]].add(keys[b])
                    tied[keys[b]].add(keys[a])
        named = {key: found for key, found in entities.items() if proper[key]}
        standings = Standings(self.base, document, named, tied, set(guesses.entity[self.chosen].tolist()))
        return tuple(
            standings.known(key, key in exact)
            if proper[key]
            else Known(key, tuple(map(name, found)), key in exact)
            for key, found in entities.items()
        )


class Linker:
    """Paths, aliases and the choice among namesakes are ours: any of the paper's settings leaves them out."""

    def __init__(self, index: LinkIndex, *, match: str = "partial", relatedness: str = "specific") -> None:
        self.index, self._base = index, Neighbourhoods(index)
        self._paper, self._ours = relatedness == "paper", (match, relatedness) == ("partial", "specific")
        # Not methods of this object: the cycle would keep the index mapped after its last use.
        self._candidates = lru_cache(maxsize=50_000)(Matcher(index, match))
        self._is_name = lru_cache(maxsize=50_000)(partial(_is_name, index))

    def matches(self, key: str, proper: bool) -> tuple[int, ...]:
        """The entities that a phrase may name."""
        return self._candidates(key, proper).entities

    def _linking(
        self, proper: Mapping[str, bool], acronyms: Sequence[tuple[str, str]], words: set[str]
    ) -> _Linking:
        candidates = {key: self._candidates(key, proper[key]) for key in sorted(proper)}
        for short, full in acronyms:
            # What the document says an acronym means comes before what the base says.
            candidates[short] = candidates[full] = (
                candidates[full] if candidates[full].exact else candidates[short]
            )
        linking = _Linking(self._base, candidates)
        if self._ours:
            linking.choose(proper, words)
        return linking

    def _links(
        self, linking: _Linking, acronyms: Sequence[tuple[str, str]], near: Document | None
    ) -> tuple[Link, ...]:
        defined = (Link(min(pair), max(pair), SAME, 0, ()) for pair in acronyms if self._ours)
        found: dict[tuple[str, str], Link] = {}
        for links in (
            linking.by_facts(near, paper=self._paper),
            linking.by_aliases(near),
            defined,
            linking.by_paths(near),
        ):
            for link in links:
                found.setdefault((link.first, link.second), link)
        return tuple(found[pair] for pair in sorted(found))

    def link(self, document: Document, *, as_written: bool = False) -> DocumentGraph:
        """With `as_written`, a long document gets only the links that can make an edge in its present order."""
        if self._ours:
            document = with_spotted_names(document, self._is_name)
        proper: defaultdict[str, bool] = defaultdict(bool)
        for sentence in document.sentences:
            for phrase in sentence.all_phrases():
                proper[phrase.key] |= phrase.proper
        acronyms = [pair for pair in document.acronyms if all(key in proper for key in pair)]
        words = {mention.entity for sentence in document.sentences for mention in sentence.mentions}
        linking = self._linking(proper, acronyms, words)
        # The paper's relatedness is relative to the whole document, and keeps few links anyway.
        near = document if as_written and len(document.sentences) > 2 * WINDOW and not self._paper else None
        return DocumentGraph(document, self._links(linking, acronyms, near), linking.known(document, proper))

    def links(self, phrases: Mapping[str, bool]) -> tuple[Link, ...]:
        """The links among phrase keys, each given with whether it is a proper name."""
        return self._links(self._linking(phrases, (), set()), (), None)

    def related_names(self, first: Sequence[int], second: Sequence[int]) -> list[tuple[str, str]]:
        """The names of each two entities, one from either side, that some fact relates."""
        entities = np.array([*first, *second], np.int64)
        left, right, _ = ties.direct(self.index, entities)
        pairs = zip(left.tolist(), right.tolist(), strict=True)
        return [
            (self.index.name(entities[a]), self.index.name(entities[b]))
            for a, b in pairs
            if a < len(first) <= b
        ]
