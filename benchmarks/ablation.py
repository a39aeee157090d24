"""What the sentence graph adds to the default model, on short texts and on those longer than a window."""

from random import Random

import labelled
import numpy as np
from model import Tests, pooled
from readings import Readings
from workspace import Workspace, arguments, publish

from coherence.graph import DocumentGraph
from coherence.models.deberta import MAX_TOKENS
from coherence.models.load import load_model
from coherence.options import MethodOptions
from coherence.runtime import process
from coherence.training.corruptions import Example, corrupt, to_graphs

_TEXTS, _FIRST = 50, 6


def distant(space: Workspace, readings: Readings, fault: str) -> list[DocumentGraph]:
    """Wikipedia sections whose last sentence repeats or contradicts one of the first, over a window before it."""
    examples, rng = [], Random(0)
    for built in space.read("wikipedia_sections/test"):
        document = built.graph.document
        tokens = np.cumsum([len(readings.model.tokenize(sentence.text)) for sentence in document.sentences])
        if len(tokens) > _FIRST and (far := np.flatnonzero(tokens > tokens[_FIRST] + MAX_TOKENS)).size:
            start, example = Example.of(document, 0, _FIRST), Example.of(document, 0, far[0] + 1)
            if corrupt(start, fault, [], rng):
                example.insert(len(example.lines), next(line for line in start.lines if line.fault))
                examples.append(example)
        if len(examples) == _TEXTS:
            break
    return to_graphs(examples, space.parser, space.link("starter"))


def main() -> None:
    space = Workspace(**vars(arguments(__doc__).parse_args()))
    process.configure()
    readings = Readings(load_model(MethodOptions()).method(), space)
    tests, scores = Tests(space, readings), readings.scores
    everyday = [faulty for *_, faulty in labelled.everyday(space, "test")]
    far = [distant(space, readings, fault) for fault in ("repeat", "contradiction")]
    rows = []
    for label, readings.model.use_graph in ("With the graph", True), ("Adjacency alone", False):
        found = zip(everyday, scores([text.graph for text in everyday]), strict=True)
        marked = [[any(mark.index in text.faulty for mark in score.marks) for text, score in found]]
        marked += [
            [any(mark.index == len(score.strengths) - 1 for mark in score.marks) for score in scores(graphs)]
            for graphs in far
        ]
        strays = pooled(tests.outcomes(scores))["stray"].alone
        rho = np.mean(tests.ratings("summeval", scores))
        rows.append([label, f"{rho:.2f}", f"{strays:.0f}", *(f"{100 * np.mean(f):.0f}" for f in marked)])
    header = ["Model", "SummEval", "Strays", "Everyday faults", "Distant repeats", "Distant contradictions"]
    publish("ablation", header, rows)
