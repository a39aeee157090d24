"""Documents and knowledge bases built by hand, so that tests of the arithmetic need no parser."""

import json
import os
import random

from coherence.explain.run import explain_document
from coherence.graph import Document, DocumentGraph, Link, Mention, Phrase, Sentence
from coherence.graph.names import phrase_key
from coherence.linking.index import LinkIndex
from coherence.linking.linker import Linker
from coherence.linking.table import TableBuilder
from coherence.nlp.parser import Parser
from coherence.scoring.assessment import Assessment
from kb_loaders import Alias, Fact

parser = Parser()
BOAT = "Ana bought a boat. The boat left the harbour. Ana sold the boat."
GATES = "Gates dropped out of college. Microsoft grew quickly."
NOUNS = [
    "boat",
    "harbour",
    "mill",
    "river",
    "bridge",
    "farmer",
    "town",
    "storm",
    "road",
    "market",
    "horse",
    "church",
]


def sentence(*phrases):
    """A sentence of (phrase, role) pairs. A phrase with a capital is a name."""
    text, mentions, found = "", [], []
    for phrase, role in phrases:
        start, end, proper = len(text), len(text) + len(phrase), not phrase.islower()
        mentions.append(Mention(phrase.split()[-1].lower(), role, start, end))
        found.append(Phrase(phrase_key(phrase, proper=proper), role, start, end, proper))
        text += f"{phrase} met "
    text += "nobody ."
    return Sentence(text, 0, len(text), tuple(text.split()), tuple(mentions), tuple(found))


def document(*sentences, id="doc"):
    return Document(id, tuple(sentence(*phrases) for phrases in sentences))


def link(first, second, relatedness=1.0):
    return Link(first, second, relatedness, 1, ((first, second),))


def random_graph(seed, size):
    rng = random.Random(seed)
    rows = [[(noun, rng.randint(1, 3)) for noun in rng.sample(NOUNS, rng.randint(0, 3))] for _ in range(size)]
    pairs = sorted({tuple(sorted(rng.sample(NOUNS, 2))) for _ in range(5)})
    return DocumentGraph(document(*rows, id=str(seed)), tuple(link(*pair, rng.random()) for pair in pairs))


def explained(graph, method, score=None, find=None):
    blank = Assessment(graph.document.id, "entity-graph", "s")
    return explain_document(blank.scored(graph, score or method.score(graph)), lambda: method, find)


def table(*rows):
    """From (subject, object), (subject, object, count) or Alias."""
    builder = TableBuilder()
    builder.add("test", (r if isinstance(r, Alias) else Fact(r[0], "is", r[1], (*r, 0)[2]) for r in rows))
    return builder.finish().table


def linker(*rows, **options):
    return Linker(LinkIndex.build(table(*rows)), **options)


def story(seed, size=6):
    """Sentences that hand a noun on from each to the next, after a fixed kind of opening."""
    nouns = (
        random.Random(seed).choices(NOUNS, k=size + 1)
        if size > 10
        else random.Random(seed).sample(NOUNS, size + 1)
    )
    return [f"{'Then the' if i else 'Once a'} {nouns[i]} faced a {nouns[i + 1]}." for i in range(size)]


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def write_stories(path, count, size=6):
    return write_jsonl(path, ({"id": f"s{i}", "sentences": story(i, size)} for i in range(count)))


def write_facts(path, *triples):
    path.write_text("".join("\t".join(triple) + "\n" for triple in triples), encoding="utf-8")
    return path


def rows_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def with_visible_gpu(batch):
    """Here, so that a worker can import it."""
    return [(item, os.environ["CUDA_VISIBLE_DEVICES"]) for item in batch]
