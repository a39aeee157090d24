"""The linker: links a document's noun phrases to entities, and through facts to each other."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

from ..graph import WINDOW, Document, DocumentGraph, Floats, Ints, KnownPhrase, Link, names
from .disambiguation import CandidateTable, Mask, Pairs, disambiguate, fact_pairs, pairs_sharing, path_pairs
from .features import EntityFeatures
from .index import LinkIndex
from .matching import Candidates, Matcher, detect_names

# The base is taken to hold this many facts more than it does, so that a tiny one still makes edges.
PRIOR_FACTS = 100_000
# Tuned on dev data.
THRESHOLD = 1.0
SCALE = 0.3
PATH_WEIGHT = 0.6
# Weaker links than these, where either phrase is a common noun, are mostly trivial or of another sense.
MIN_FOR_NOUNS, MIN_FOR_NOUN_PATHS = 0.92, 0.18
# So are those between a name and a common noun, if one of the two matched only in part.
MIN_FOR_PARTIAL_MATCHES = 1.2
# The relatedness of two names of one entity.
ALIAS_RELATEDNESS = 2.0
# A link keeps the entity pairs with the most facts as its evidence, and a phrase this many entities.
MAX_EVIDENCE = 3


def paper_relatedness(counts: Ints) -> Floats:
    """Equation 3 of Zhang et al.: log n over the document's highest log n, and 0 unless n > 2."""
    return np.where(counts > 2, np.log(counts) / np.log(counts.max(initial=3)), 0.0)


def _within_window(document: Document, keys: Sequence[str], first: Ints, second: Ints) -> Mask:
    """Which pairs of keys may come near enough for an edge. All pairs would grow with the square of the length."""
    number = {key: i for i, key in enumerate(keys)}
    mentions = [(number[p.key], i) for i, s in enumerate(document.sentences) for p in s.all_phrases()]
    key, sentence = np.array(mentions, int).reshape(-1, 2).T
    earliest, latest = np.full(len(keys), len(document.sentences)), np.zeros(len(keys), int)
    np.minimum.at(earliest, key, sentence)
    np.maximum.at(latest, key, sentence)
    windows = np.zeros((len(keys), len(document.sentences) // WINDOW + 2), bool)
    windows[key, sentence // WINDOW] = windows[key, sentence // WINDOW + 1] = True
    distance = np.maximum(earliest[first] - latest[second], earliest[second] - latest[first])
    return np.asarray((distance <= WINDOW) & (windows[first] & windows[second]).any(1))


class _Phrases:
    """A set of phrase keys, with their candidate entities and the pairs of those that the base relates."""

    def __init__(self, index: LinkIndex, candidates: Mapping[str, Candidates]) -> None:
        self.index, self.keys = index, list(candidates)
        self.table = CandidateTable.of(list(candidates.values()))
        self._heads = np.unique([names.head(key) for key in self.keys], return_inverse=True)[1]
        self._degree = np.bincount(self.table.phrase, index.degree[self.table.entity], len(self.keys))
        self.facts = fact_pairs(index, self.table.entity)
        self.paths = self.aliases = Pairs(*np.zeros((3, 0), np.int64))
        self.chosen, self._is_noun = np.ones(len(self.table.entity), bool), np.zeros(len(self.keys), bool)

    def _with_distinct_heads(self, pairs: Pairs) -> Pairs:
        """Two phrases with one head are the same entity, and have their edge already."""
        heads = self._heads[self.table.phrase]
        return pairs.where(heads[pairs.left] != heads[pairs.right])

    def disambiguate(self, proper: Mapping[str, bool], nouns: Container[str]) -> None:
        """Follow paths and aliases too, and keep only the entities that the document means."""
        self._is_noun = np.array([not proper[key] for key in self.keys], bool)
        paths = self._with_distinct_heads(path_pairs(self.index, self.table))
        facts = self._with_distinct_heads(self.facts)
        self.chosen = disambiguate(self.index, self.table, facts, paths, nouns)
        self.facts, self.paths = self.facts.among(self.chosen), paths.among(self.chosen)
        self.aliases = pairs_sharing(np.flatnonzero(self.chosen), self.table.entity[self.chosen])

    def _grouped(self, pairs: Pairs, within: Document | None) -> tuple[Pairs, Ints, Ints, Ints]:
        """The pairs that count, the pair of phrases that each belongs to, and both phrases of each of those."""
        pairs, phrase = self._with_distinct_heads(pairs), self.table.phrase
        if within:
            pairs = pairs.where(_within_window(within, self.keys, phrase[pairs.left], phrase[pairs.right]))
        groups, group = np.unique(phrase[pairs.left] << 32 | phrase[pairs.right], return_inverse=True)
        return pairs, group, groups >> 32, groups & 0xFFFFFFFF

    def _specific_relatedness(self, counts: Ints, first: Ints, second: Ints) -> Floats:
        """How much more often two phrases are related than their numbers of facts would give by chance."""
        total = int(self.index.total[0]) + PRIOR_FACTS
        surprise = np.log(counts * total / (self._degree[first] * self._degree[second]))
        return np.asarray(np.maximum(surprise - THRESHOLD, 0.0) * counts / (counts + 1) * SCALE)

    def _names(self, pairs: Pairs, i: int) -> tuple[str, str]:
        entity = self.table.entity
        return self.index.name(entity[pairs.left[i]]), self.index.name(entity[pairs.right[i]])

    def fact_links(self, within: Document | None, *, paper: bool) -> Iterator[Link]:
        pairs, group, first, second = self._grouped(self.facts, within)
        totals = np.bincount(group, pairs.value).astype(np.int64)
        weight = paper_relatedness(totals) if paper else self._specific_relatedness(totals, first, second)
        exact = np.isin(np.arange(len(self.keys)), self.table.phrase[self.table.exact])
        is_partial = (self._is_noun[first] != self._is_noun[second]) & ~(exact[first] & exact[second])
        has_noun = self._is_noun[first] | self._is_noun[second]
        minimum = np.where(is_partial, MIN_FOR_PARTIAL_MATCHES, MIN_FOR_NOUNS * has_noun)
        evidence = defaultdict(list)
        for i in np.flatnonzero(((weight > 0) & (weight >= minimum))[group]).tolist():
            evidence[group[i]].append((-pairs.value[i], self._names(pairs, i)))
        for g, rows in evidence.items():
            best = tuple(ends for _, ends in sorted(rows)[:MAX_EVIDENCE])
            yield Link(self.keys[first[g]], self.keys[second[g]], float(weight[g]), int(totals[g]), best)

    def path_links(self, within: Document | None) -> Iterator[Link]:
        """The best paths come first: those through the entity with the fewest facts."""
        pairs, group, first, second = self._grouped(self.paths, within)
        direct = self._specific_relatedness(np.ones(len(first), np.int64), first, second)
        weight = PATH_WEIGHT * direct[group] / np.log2(1 + self.index.listed(pairs.value))
        minimum = MIN_FOR_NOUN_PATHS * (self._is_noun[first] | self._is_noun[second])[group]
        rows = []
        for i in np.flatnonzero((weight > 0) & (weight >= minimum)).tolist():
            rows.append((-float(weight[i]), self.index.name(pairs.value[i]), group[i], self._names(pairs, i)))
        for negated, via, g, (one, other) in sorted(rows):
            path = (one, via), (via, other)
            yield Link(self.keys[first[g]], self.keys[second[g]], -negated, 2, path, via)

    def alias_links(self, within: Document | None) -> Iterator[Link]:
        pairs, group, first, second = self._grouped(self.aliases, within)
        for name, g in sorted(zip(map(self.index.name, pairs.value), group, strict=True)):
            yield Link(self.keys[first[g]], self.keys[second[g]], ALIAS_RELATEDNESS, 1, ((name, name),))

    def known(self, document: Document, proper: Mapping[str, bool]) -> Iterator[KnownPhrase]:
        table, name = self.table, self.index.name
        keys = [self.keys[phrase] for phrase in table.phrase.tolist()]
        chosen = defaultdict(list)
        for row in np.flatnonzero(self.chosen).tolist():
            chosen[keys[row]].append(int(table.entity[row]))
        entities = {key: sorted(found, key=name)[:MAX_EVIDENCE] for key, found in chosen.items()}
        exact = {keys[row] for row in np.flatnonzero(self.chosen & table.exact)}
        related = defaultdict(set)
        for pairs in self.facts, self.aliases:
            for left, right in zip(pairs.left.tolist(), pairs.right.tolist(), strict=True):
                one, other = keys[left], keys[right]
                if one != other and proper[one] and proper[other]:
                    related[one].add(other)
                    related[other].add(one)
        of_names = {key: found for key, found in entities.items() if proper[key]}
        features = EntityFeatures(self.index, document, of_names, set(table.entity[self.chosen].tolist()))
        for key, found in entities.items():
            phrase = KnownPhrase(key, tuple(map(name, found)), key in exact)
            yield features.add_to(phrase, related) if proper[key] else phrase


class Linker:
    """Mention detection, disambiguation, paths and aliases extend the paper: its settings leave them out."""

    def __init__(self, index: LinkIndex, *, match: str = "partial", relatedness: str = "specific") -> None:
        self.index, matcher = index, Matcher(index, match)
        self._paper, self._extended = relatedness == "paper", (match, relatedness) == ("partial", "specific")
        self._candidates, self._is_name = lru_cache(maxsize=50_000)(matcher.candidates), matcher.is_name

    def matches(self, key: str, proper: bool) -> tuple[int, ...]:
        """The entities that a phrase may name."""
        return self._candidates(key, proper).entities

    def _phrases(
        self, proper: Mapping[str, bool], acronyms: Sequence[tuple[str, str]], nouns: Container[str]
    ) -> _Phrases:
        candidates = {key: self._candidates(key, proper[key]) for key in sorted(proper)}
        for short, full in acronyms:
            # What the document says an acronym means comes before what the base says.
            candidates[short] = candidates[full] = candidates[full if candidates[full].exact else short]
        phrases = _Phrases(self.index, candidates)
        if self._extended:
            phrases.disambiguate(proper, nouns)
        return phrases

    def _links(
        self, phrases: _Phrases, acronyms: Sequence[tuple[str, str]], within: Document | None
    ) -> tuple[Link, ...]:
        """For each pair of phrases, the first link of these kinds."""
        links = [*phrases.fact_links(within, paper=self._paper), *phrases.alias_links(within)]
        links += (Link(min(pair), max(pair), ALIAS_RELATEDNESS, 0, ()) for pair in acronyms if self._extended)
        links += phrases.path_links(within)
        best = {(link.first, link.second): link for link in reversed(links)}
        return tuple(best[pair] for pair in sorted(best))

    def link(self, document: Document, *, as_written: bool = False) -> DocumentGraph:
        """With `as_written`, a long document gets only the links that can make an edge in its present order."""
        if self._extended:
            document = detect_names(document, self._is_name)
        proper: defaultdict[str, bool] = defaultdict(bool)
        for sentence in document.sentences:
            for phrase in sentence.all_phrases():
                proper[phrase.key] |= phrase.proper
        acronyms = [pair for pair in document.acronyms if all(key in proper for key in pair)]
        nouns = {mention.entity for sentence in document.sentences for mention in sentence.mentions}
        phrases = self._phrases(proper, acronyms, nouns)
        # The paper's relatedness is relative to the whole document, and keeps few links anyway.
        within = document if as_written and len(document.sentences) > 2 * WINDOW and not self._paper else None
        known = tuple(phrases.known(document, proper))
        return DocumentGraph(document, self._links(phrases, acronyms, within), known)

    def links(self, proper: Mapping[str, bool]) -> tuple[Link, ...]:
        """The links among phrase keys, each given with whether it is a proper name."""
        return self._links(self._phrases(proper, (), ()), (), None)

    def related_names(self, first: Sequence[int], second: Sequence[int]) -> list[tuple[str, str]]:
        """The names of each two entities, one from either side, that some fact relates."""
        entities = np.array([*first, *second], np.int64)
        left, right, _ = fact_pairs(self.index, entities)
        name, pairs = self.index.name, zip(left, right, strict=True)
        return [(name(entities[a]), name(entities[b])) for a, b in pairs if a < len(first) <= b]
