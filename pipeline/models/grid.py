"""Barzilay and Lapata's entity grid, with the knowledge features of Zhang et al., and a ranking SVM."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..graph import DocumentGraph, Floats, Ints
from ..graph.sentence_graph import incidence
from ..runtime import process
from .base import Method, Order
from .examples import SHUFFLES, Examples
from .model_file import ModelFile
from .orders import generator, shuffles

# Subject, object, other and absent, over two and three sentences, for salient entities and for the rest.
TRANSITIONS = 2 * (4**2 + 4**3)
_PENALTIES = (0.001, 0.01, 0.1, 1.0)
_ENTITIES_AT_ONCE = 256


def _grids(graph: DocumentGraph) -> Iterator[tuple[bool, Ints]]:
    """[sentences, entities] roles, a few columns at a time. A salient entity is mentioned at least twice."""
    mentions = Counter(m.entity for sentence in graph.sentences for m in sentence.mentions)
    roles = [sentence.entity_roles() for sentence in graph.sentences]
    for salient in True, False:
        entities = [entity for entity, count in mentions.items() if (count > 1) == salient]
        for start in range(0, len(entities), _ENTITIES_AT_ONCE):
            some = set(entities[start : start + _ENTITIES_AT_ONCE])
            grid, _ = incidence([{e: role for e, role in row.items() if e in some} for row in roles])
            yield salient, grid.astype(np.int64)


def transition_features(graph: DocumentGraph, orders: Sequence[Order]) -> Floats:
    """[orders, TRANSITIONS]: each transition's share of those of its length and salience."""
    two, three = np.zeros((len(orders), 2, 4**2)), np.zeros((len(orders), 2, 4**3))
    for salient, grid in _grids(graph):
        for i, order in enumerate(orders):
            rows = grid[list(order)]
            pairs = rows[:-1] * 4 + rows[1:]
            two[i, int(salient)] += np.bincount(pairs.ravel(), minlength=4**2)
            three[i, int(salient)] += np.bincount((pairs[:-1] * 4 + rows[2:]).ravel(), minlength=4**3)
    shares = [counts / counts.sum(2, keepdims=True).clip(1) for counts in (two, three)]
    return np.concatenate(shares, 2).reshape(len(orders), -1)


def knowledge_features(graph: DocumentGraph) -> Floats:
    """p(b_k) for the eight ways that knowledge can join three adjacent sentences, and p(E)."""
    source, target, _ = graph.knowledge_edges()
    one, two = (np.bincount(source[target - source == step], minlength=len(graph)) for step in (1, 2))
    patterns = one[:-2] + 2 * one[1:-1] + 4 * two[:-2]
    return np.append(np.bincount(patterns, minlength=8) / max(len(patterns), 1), len(source) / len(graph))


def features(graph: DocumentGraph, orders: Sequence[Order], knowledge: bool) -> Floats:
    found = transition_features(graph, orders)
    if knowledge:
        return np.hstack([found, [knowledge_features(graph.reordered(order)) for order in orders]])
    return found


@dataclass
class Grid(Method):
    weights: Floats

    def value(self, graph: DocumentGraph) -> float:
        return float(self.values(graph, [range(len(graph))])[0])

    def values(self, graph: DocumentGraph, orders: Sequence[Order]) -> Floats:
        return features(graph, orders, len(self.weights) > TRANSITIONS) @ self.weights


def _differences(examples: Examples, knowledge: bool, seed: int) -> Floats:
    """The features of each better text less those of its worse one."""
    rows = []
    for graph in examples.documents:
        wrong = shuffles(len(graph), SHUFFLES, generator(seed, graph.document.id))
        found = features(graph, [range(len(graph)), *wrong], knowledge)
        rows.append(found[0] - found[1:])
    for pair in examples.pairs:
        better, worse = (features(graph, [range(len(graph))], knowledge) for graph in pair)
        rows.append(better - worse)
    return np.vstack(rows)


def _ranking_svm(differences: Floats, penalty: float) -> Floats:
    with process.importing_sklearn():
        from sklearn.svm import LinearSVC

    # The floor keeps a transition that is hardly ever seen from getting a huge weight.
    spread = np.sqrt((differences**2).mean(0))
    scale = spread + spread.mean() + 1e-12
    if len(differences) == 1:
        differences = np.vstack([differences, differences])
    signs = np.resize([1, -1], len(differences))
    svm = LinearSVC(C=penalty, fit_intercept=False, dual=False).fit(
        differences / scale * signs[:, None], signs
    )
    return np.asarray(svm.coef_[0] / scale)


def fit(train: Examples, dev: Examples, *, knowledge: bool, seed: int) -> tuple[ModelFile, float]:
    """Choose the SVM's penalty on dev; the smallest wins a tie. Returns the model and its dev accuracy."""
    differences, held_out = (_differences(examples, knowledge, seed) for examples in (train, dev))
    tried = [_ranking_svm(differences, penalty) for penalty in _PENALTIES]
    accuracies = [100 * float(np.mean(held_out @ weights > 0)) for weights in tried]
    best = int(np.argmax(accuracies))
    settings = {"method": "grid", "architecture": "grid", "penalty": _PENALTIES[best]}
    return ModelFile(settings, {"weights": tried[best]}), accuracies[best]
