"""Texts with one name swapped, under bases that cover them fully, partly or not at all.

A covering base is made from the texts themselves: the facts that `extract-kb` finds between names, and more for
names that co-occur, as a curated base has more than any extractor finds.
"""

import pickle
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

from held_out import records
from workspace import Workspace

import kb_loaders
from coherence.graph import Document, DocumentGraph, Phrase, Sentence
from coherence.linking.index import LinkIndex
from coherence.linking.linker import Linker
from coherence.linking.matching import detect_names
from coherence.linking.table import FactTable, TableBuilder
from coherence.nlp.aliases import resolve_aliases
from coherence.nlp.extraction import Extraction
from coherence.readers import Passage
from coherence.runtime.files import replacing

# How many train and dev texts each corpus gives.
CORPORA = {
    "wikipedia_leads": (2000, 400),
    "wikipedia_sections": (400, 100),
    "wikinews": (500, 59),
    "prose/summaries": (200, 40),
}
_CHARACTERS = 1_500


class Text(NamedTuple):
    document: Document
    facts: list[Extraction]


class Base(NamedTuple):
    """`cover` is the share of a text's names that get a fact; `general` names the other facts that are loaded."""

    cover: float
    general: str
    texts: int


class Case(NamedTuple):
    sound: DocumentGraph
    swapped: DocumentGraph
    sentence: int
    span: tuple[int, int]


def texts(space: Workspace, part: str) -> list[Text]:
    path = space.work / f"named-{part}.pickle"
    if not path.exists():
        passages = []
        for corpus, sizes in CORPORA.items():
            rows = records(space.corpus(f"{corpus}/{part}"))
            for row in Random(0).sample(rows, min(len(rows), sizes[part == "dev"])):
                passages.append(
                    Passage(row["id"], corpus, row["text"][:_CHARACTERS].rpartition(". ")[0] + ".")
                )
        found = zip(space.parser.parse(passages), space.parser.extract(passages), strict=True)
        with replacing(path) as temporary:
            temporary.write_bytes(pickle.dumps([pair for pair in found if isinstance(pair[0], Document)]))
    found = (Text(*pair) for pair in pickle.loads(path.read_bytes()))
    return [
        text
        for text in found
        if len({p.key for s in text.document.sentences for p in s.phrases if p.proper}) > 3
    ]


def _names(sentence: Sentence) -> list[Phrase]:
    return [phrase for phrase in sentence.all_phrases() if phrase.proper and not _DATE.fullmatch(phrase.key)]


_DATE = re.compile(
    r"(\d+ )?(\w+day|january|february|march|april|may|june|july|august|september|\w+ober|\w+ember)( \d+)?"
)


def _lead(sentence: Sentence, phrase: Phrase, words: int) -> str:
    return " ".join(re.findall(r"\b[a-z]+", sentence.text[: phrase.start])[-words:])


def _facts(text: Text, cover: float, density: float, rng: Random) -> Iterator[kb_loaders.Fact]:
    """Most are about the text's subject, or a name in the same sentence. `density` is the chance of one more."""
    # Some of the words with capitals that the parser does not take for names, such as `Canadian`.
    document = resolve_aliases(text.document)
    document = detect_names(
        document, lambda key, inside: inside and " " not in key and Random(key).random() < 0.8
    )
    spelt, seen = document.phrase_texts(), []
    for fact in text.facts:
        if not fact.subject.islower() and not fact.object.islower() and rng.random() < cover:
            yield kb_loaders.Fact(*fact[:3], 0)
    for sentence in document.sentences:
        here = _names(sentence)
        for phrase in here:
            others = [
                [key for key in keys if key != phrase.key]
                for keys in (seen[:1], [p.key for p in here], seen[-4:])
            ]
            while phrase.key not in seen and any(others) and rng.random() < cover:
                other = rng.choice(
                    rng.choices(
                        others, [weight * bool(keys) for weight, keys in zip((4, 4, 1), others, strict=True)]
                    )[0]
                )
                yield kb_loaders.Fact(
                    spelt[other], _lead(sentence, phrase, 2) or "with", spelt[phrase.key], 0
                )
                if rng.random() > density:
                    break
            seen += [phrase.key] * (phrase.key not in seen)


def _shortened(text: Text, rng: Random) -> Document:
    """People check a paragraph as often as a page, and a base knows more than any one text says."""
    size = rng.choice([3, 4, 6, 99, 99, 99])
    return replace(text.document, sentences=text.document.sentences[:size], breaks=())


def cases(
    pool: list[Text], base: Base, general: FactTable | None, space: Workspace, rng: Random
) -> Iterator[Case]:
    chosen, builder = rng.sample(pool, min(len(pool), base.texts)), TableBuilder(general)
    facts = [
        fact
        for text in chosen
        for fact in _facts(text, base.cover * rng.uniform(0.7, 1.1), rng.uniform(0.3, 0.8), rng)
    ]
    if rng.random() < 0.5:  # Many bases name their predicates by number, or in words that no text uses.
        facts = [
            fact._replace(predicate=f"P{Random(fact.predicate.rpartition(' ')[2]).randrange(40)}")
            for fact in facts
        ]
    builder.add("texts", facts)
    linker = Linker(LinkIndex.build(builder.finish().table))
    sound = [linker.link(resolve_aliases(_shortened(text, rng))) for text in chosen]
    donors = defaultdict(set)
    for graph in sound:
        for sentence in graph.sentences:
            for phrase in _names(sentence):
                if phrase.key in graph.known_names:
                    donors[_lead(sentence, phrase, 1)].add(sentence.text[phrase.start : phrase.end])
    swaps = []
    for graph in sound:
        places = [(i, phrase) for i, sentence in enumerate(graph.sentences) for phrase in _names(sentence)]
        tied = [(i, p) for i, p in places if p.key in graph.known_names and graph.known_names[p.key].tied]
        if len(places) < 3:
            continue
        i, phrase = rng.choice(tied if tied and rng.random() < 0.85 else places)
        sentence, whole = graph.sentences[i], " ".join(s.text for s in graph.sentences)
        if stock := sorted(name for name in donors[_lead(sentence, phrase, 1)] if name not in whole):
            name = rng.choice(stock)
            text = sentence.text[: phrase.start] + name + sentence.text[phrase.end :]
            swaps.append((graph, i, (phrase.start, phrase.start + len(name)), Passage("", "", text, (text,))))
    originals = {text.document.id: text.document for text in chosen}
    for (graph, i, span, _), parsed in zip(
        swaps, space.parser.parse([swap[3] for swap in swaps]), strict=True
    ):
        sentences = list(originals[graph.document.id].sentences[: len(graph)])
        sentences[i] = parsed.sentences[0]
        yield Case(graph, linker.link(resolve_aliases(Document("", tuple(sentences)))), i, span)
