"""Open information extraction in ReVerb's manner and file format: noun phrase, verbal relation, noun phrase."""

import gzip
import lzma
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from ..graph.names import phrase_key
from ..runtime.files import replacing
from .syntax import PROPER, Parse

_PARTS_OF_VERB = frozenset({"aux", "auxpass", "neg", "prt"})
_PREPOSITIONS = frozenset({"prep", "agent", "dative"})
_MAX_ARGUMENT_LENGTH = 80
_MAX_RELATION_WORDS = 7
_MAX_SOURCES = 3


class Extraction(NamedTuple):
    subject: str
    relation: str
    object: str
    key: tuple[str, str, str]  # the three, normalised


class _Clauses:
    def __init__(self, parse: Parse, text: str) -> None:
        self.parse, self.text = parse, text
        self.children: defaultdict[int, list[int]] = defaultdict(list)
        for i, head in enumerate(parse.heads):
            if head != i:
                self.children[head].append(i)

    def dependents(self, i: int, *deps: str) -> list[int]:
        return [child for child in self.children[i] if self.parse.deps[child] in deps]

    def nouns(self, i: int) -> list[int]:
        """A noun and those coordinated with it."""
        found = [i]
        for member in found:
            found += self.dependents(member, "conj", "appos")
        return [member for member in found if self.parse.is_noun(member)]

    def subjects(self, verb: int) -> list[int]:
        parse = self.parse
        while True:
            found = self.dependents(verb, "nsubj", "nsubjpass")
            relative = bool(found) and parse.tags[found[0]] in ("WDT", "WP")
            if (parse.deps[verb] == "relcl" and relative) or (parse.deps[verb] == "acl" and not found):
                return [parse.heads[verb]] if parse.is_noun(parse.heads[verb]) else []
            if found or parse.deps[verb] != "conj" or parse.heads[verb] == verb:
                return self.nouns(found[0]) if found else []
            verb = parse.heads[verb]

    def objects(self, verb: int) -> Iterator[tuple[list[int], int]]:
        """ReVerb's three relation patterns, V, V P and V W* P, each with the noun that it leads to."""
        core = sorted([verb, *self.dependents(verb, *_PARTS_OF_VERB)])
        paths = [(core, verb)]
        for complement in self.dependents(verb, "dobj", "attr", "acomp"):
            yield from ((core, noun) for noun in self.nouns(complement))
            if 0 < complement - verb < _MAX_RELATION_WORDS - len(core):
                paths.append((sorted({*core, *range(verb, complement + 1)}), complement))
        for words, anchor in paths:
            for preposition in (i for i in self.dependents(anchor, *_PREPOSITIONS) if i > anchor):
                for target in self.dependents(preposition, "pobj"):
                    yield from (([*words, preposition], noun) for noun in self.nouns(target))

    def argument(self, noun: int) -> tuple[str, str]:
        """A name in full, or a common noun without its adjectives, so that its facts add up; and its key."""
        parse, proper = self.parse, self.parse.tags[noun] in PROPER
        first = parse.phrase_start(noun, 0)
        while not proper and not all(parse.tags[i] in ("NN", "NNS") for i in range(first, noun)):
            first += 1
        text = self.text[parse.starts[first] : parse.ends[parse.phrase_end(noun, len(parse.words))]]
        text = text if proper or text.isupper() else text.lower()
        return text, phrase_key(text, proper=proper)


def extractions(parse: Parse, text: str) -> Iterator[Extraction]:
    """Each distinct fact of each sentence."""
    clauses = _Clauses(parse, text)
    for first, last in parse.sentence_spans():
        found = {}
        for verb in range(first, last):
            if not parse.tags[verb].startswith("VB") or parse.deps[verb] in _PARTS_OF_VERB:
                continue
            for subject, subject_key in map(clauses.argument, clauses.subjects(verb)):
                for words, noun in clauses.objects(verb):
                    other, other_key = clauses.argument(noun)
                    relation = " ".join(parse.words[i] for i in words).lower()
                    key = subject_key, relation, other_key
                    if all(key) and subject_key != other_key and max(map(len, key)) <= _MAX_ARGUMENT_LENGTH:
                        found[key] = Extraction(subject, relation, other, key)
        yield from found.values()


class FactCounter:
    """Counts facts by their normalised form, and keeps the first spelling and sources of each."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str, str]] = Counter()
        self._first: dict[tuple[str, str, str], tuple[Extraction, list[str]]] = {}

    def add(self, origin: str, facts: Iterable[Extraction]) -> None:
        origin = quote(origin, safe="/#:", errors="replace")
        for fact in facts:
            self._counts[fact.key] += 1
            _, sources = self._first.setdefault(fact.key, (fact, []))
            if len(sources) < _MAX_SOURCES and origin not in sources:
                sources.append(origin)

    def write(self, path: Path, min_count: int) -> int:
        """Write the facts that this many sentences state in ReVerb's ten columns, and return their number."""
        kept = sorted(key for key, count in self._counts.items() if count >= min_count)
        opener = {".gz": gzip.open, ".xz": lzma.open}.get(path.suffix, open)
        with replacing(path) as partial, opener(partial, "wt", encoding="utf-8", newline="\n") as file:  # type: ignore[operator]
            for number, key in enumerate(kept, 1):
                fact, sources = self._first[key]
                # The extractor has no confidence model, so every row has confidence 1.
                print(
                    number, *fact[:3], *key, self._counts[key], "1.0", "|".join(sources), sep="\t", file=file
                )
        return len(kept)
