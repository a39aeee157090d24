"""Make the starter facts from WordNet, and write them into the package.

python scripts/build_starter.py WORDNET TRAIN_FILES...

The texts say which words are in use, and in which senses. Nothing that `extract-kb` finds in them is taken:
even between two full names, and with the plainest relations, too much of it is wrong.
"""

import lzma
import re
import sys
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from coherence.graph.names import normalise, singular
from coherence.linking.matching import GENERIC
from coherence.readers import Passage, read_texts
from kb_loaders import Alias, Fact
from kb_loaders.wordnet import KIND, SYNONYM, USAGE, Wordnet, load_wordnet

TARGET = Path(__file__).parent.parent / "pipeline" / "data" / "starter.tsv.xz"
# A synset with more hyponyms than this says nothing of them. Abstractions are vague much sooner.
MAX_HYPONYMS = {True: 1200, False: 100}
# And which of its many senses an abstract word has, no count can tell.
MAX_SENSES = {True: 12, False: 4}
VAGUE = {
    "adult", "agent", "anatomical structure", "bad", "creation", "equipment", "facility", "female", "male", "man",
    "medium", "message", "natural phenomenon", "natural process", "organic process", "phenomenon",
    "physical phenomenon", "rank", "region", "spot", "structure", "surface", "woman",
}  # fmt: skip
# Where WordNet's words or its sorting of them would offend. Their hyponyms go too.
OFFENSIVE = {
    "bad person", "bisexual", "catamite", "cock", "cross-dresser", "fair sex", "hermaphrodite", "homosexual",
    "mammy", "mental retardation", "mentally retarded", "old woman", "person of color", "race problem",
    "sex organ", "sex toy", "sexual activity", "sexual arousal", "sexual pleasure", "simpleton", "spinster",
    "stunner", "stupidity", "tit", "transgendered", "transsexual", "trophy wife", "unfortunate person",
    "unwelcome person", "clumsy person", "primitive", "insanity", "gay", "rape",
}  # fmt: skip
AFTER_A_NOUN = {*".,;:)", "of", "in", "on", "to", "for", "with", "that", "which", "is", "was", "has", "had"}


def key_of(word: str) -> str:
    return singular(normalise(word))


class Usage:
    """Which texts use each of WordNet's nouns."""

    def __init__(self, wordnet: Wordnet, files: list[str]) -> None:
        keys = set(map(key_of, wordnet.senses))
        self.texts: defaultdict[str, set[int]] = defaultdict(set)
        self.as_noun: Counter[str] = Counter()
        self.total = 0
        for self.total, text in enumerate((t for t in read_texts(files) if isinstance(t, Passage)), 1):
            # Only words in lower case count: Bush is no bush.
            words = re.findall(r"\w+|[^\w\s-]", text.content)
            for start in range(1, len(words)):
                for length in 1, 2, 3:
                    if (key := singular(" ".join(words[start : start + length]))) in keys:
                        self.texts[key].add(self.total)
                        after = words[start + length : start + length + 1]
                        self.as_noun[key] += bool(AFTER_A_NOUN.intersection(after))

    def is_noun(self, key: str) -> bool:
        return self.as_noun[key] >= max(1, len(self.texts[key]) / 4)

    def cooccurrence(self, key: str, other: str) -> tuple[int, float]:
        """How many texts have both, and how many would by chance."""
        one, two = self.texts[key], self.texts[other]
        return len(one & two), len(one) * len(two) / self.total


def count_senses(wordnet: Wordnet, usage: Usage) -> None:
    """Open English WordNet has no counts. A sense is taken to be as common as the word is near its relatives."""
    near = defaultdict(set)
    for predicate, pairs in wordnet.relations.items():
        for id in pairs if predicate != USAGE else ():
            for other in wordnet.objects(id, predicate):
                near[id].add(other)
                near[other].add(id)
    for word, senses in wordnet.senses.items():
        key = key_of(word)
        for rank, id in enumerate(senses if len(senses) > 1 and word.islower() else (), 1):
            relatives = {
                key_of(relative)
                for other in near[id] | {id}
                for relative in wordnet.synsets[other].words
                if wordnet.senses[relative][:1] == [other] and key not in key_of(relative).split()
            }
            pairs = (usage.cooccurrence(key, relative) for relative in relatives)
            evidence = sum(max(0, both - 2 * chance - 1) for both, chance in pairs)
            wordnet.counts[word, id] = round(evidence / rank)


def from_wordnet(wordnet: Wordnet, usage: Usage) -> list[Fact | Alias]:
    @cache
    def hypernyms(id: str) -> frozenset[str]:
        kinds = wordnet.objects(id, KIND)
        return frozenset(kinds).union(*map(hypernyms, kinds))

    hyponyms = Counter(kind for id in wordnet.synsets for kind in hypernyms(id))

    def keeps(word: str, id: str) -> bool:
        lineage = {name for kind in hypernyms(id) | {id} for name in wordnet.synsets[kind].words}
        is_physical = "physical entity" in lineage
        return (
            word.islower()
            and hyponyms[id] <= MAX_HYPONYMS[is_physical]
            and len(wordnet.senses[word]) <= MAX_SENSES[is_physical]
            and (not lineage & OFFENSIVE or "criminal" in lineage)
            and key_of(word) not in GENERIC
            and not (hyponyms[id] and VAGUE.intersection(wordnet.synsets[id].words))
            and usage.is_noun(key_of(word))
        )

    def is_supported(fact: Fact) -> bool:
        """The less sure its senses, the more the texts must show that its words co-occur."""
        keys = key_of(fact.subject), key_of(fact.object)
        both, chance = usage.cooccurrence(*keys)
        if keys[0] == keys[1]:
            return False
        if fact.sentences == 1:
            return both >= max(4, 5 * chance)
        return both >= 2.5 * chance or chance < (0.7 if fact.sentences == 3 else 0.05)

    count_senses(wordnet, usage)
    facts = [fact for fact in wordnet.facts(keeps) if isinstance(fact, Fact) and is_supported(fact)]
    # A qualifier is needed only where two senses of a word are left.
    names = {name for fact in facts for name in (fact.subject, fact.object)}
    senses = Counter(name.partition(" (")[0] for name in names)
    short = {name: word if senses[word := name.partition(" (")[0]] == 1 else name for name in names}
    facts = [f._replace(subject=short[f.subject], object=short[f.object]) for f in facts]
    return [*facts, *(Alias(fact.object, fact.subject) for fact in facts if fact.predicate == SYNONYM)]


def main() -> None:
    release, *texts = sys.argv[1:]
    wordnet = load_wordnet(Path(release)) or sys.exit(f"{release} holds no WordNet.")
    items = from_wordnet(wordnet, Usage(wordnet, texts))
    rows = {item if isinstance(item, Fact) else (item.name, "alias", item.alias, 1) for item in items}
    with lzma.open(TARGET, "wt", encoding="utf-8", newline="\n") as file:
        for row in [("subject", "predicate", "object", "count"), *sorted(rows)]:
            print(*row, sep="\t", file=file)
    print(f"{len(rows):,} rows, {TARGET.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
