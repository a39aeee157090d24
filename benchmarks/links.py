"""What knowledge edges do: the gaps they bridge, what they add to reachability, and a sample of links to judge."""

import random

import numpy as np
from workspace import Workspace, arguments, publish

import coherence
from coherence.graph import DocumentGraph

CORPORA = {
    "Wikipedia sections": ["wikipedia_sections/test"],
    "Wikinews": ["wikinews/dev", "wikinews/test"],
    "Wikinews, test only": ["wikinews/test"],
}


def bridged(space: Workspace, knowledge: str) -> list[str]:
    ties = [built.graph.adjacency for built in space.read("wikipedia_sections/test", knowledge)]
    gaps = np.concatenate([np.diagonal(tie.shared, 1) == 0 for tie in ties])
    linked = np.concatenate([np.diagonal(tie.knowledge, 1) > 0 for tie in ties])
    return [f"{gaps.mean():.1%}", f"{linked[gaps].mean():.1%}"]


def _in_context(graph: DocumentGraph, key: str) -> str:
    sentence, phrase = next((s, p) for s in graph.sentences for p in s.all_phrases() if p.key == key)
    text, start, end = sentence.text, phrase.start, phrase.end
    return f"{text[max(0, start - 70) : start]}[{text[start:end]}]{text[end : end + 50]}"


def print_sample(graphs: list[DocumentGraph], size: int) -> None:
    links = [(graph, link) for graph in graphs for link in graph.links]
    for number, (graph, link) in enumerate(random.Random(0).sample(links, size), 1):
        print(number, link.entities[:2], *(_in_context(graph, key) for key in link[:2]), sep=" | ")


def accuracies(space: Workspace, names: list[str], **options) -> str:
    without, known = (
        coherence.evaluate(
            "shuffle", [space.graphs(name, knowledge) for name in names], method="reachability", **options
        )[0].accuracy
        for knowledge in ("none", "all")
    )
    return f"{without:.1f} → {known:.1f}"


def main() -> None:
    space = Workspace(**vars(arguments(__doc__).parse_args()))
    rows = [
        [label, *bridged(space, name)]
        for name, label in (("starter", "`starter`"), ("all", "`starter` and all samples"))
    ]
    publish("gaps", ["Facts", "Adjacent sentences with no common noun", "Of those, bridged"], rows)

    print_sample([built.graph for built in space.read("wikipedia_sections/test", "all")], 200)
    rows = [
        [
            f"`--paths {paths}`{', first sentence fixed' * fixed}",
            *(accuracies(space, names, paths=paths, fix_first=fixed) for names in CORPORA.values()),
        ]
        for paths in ("best", "all")
        for fixed in (False, True)
    ]
    publish("reachability", ["Reachability", *CORPORA], rows)
