"""What can be counted about each ordered pair of sentences."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from ...graph import OBJECT, OTHER, SUBJECT, DocumentGraph, Floats
from ...graph.sentence_graph import incidence

COUNT = 26
_YEAR = re.compile(r"\b(1\d{3}|20\d\d)s?\b")


def _matrix(sets: Sequence[Collection[object]]) -> Floats:
    """[sentences, items], for the items that are in more than one sentence."""
    column: dict[object, int] = {}
    columns = [column.setdefault(item, len(column)) for own in sets for item in own]
    matrix = np.zeros((len(sets), len(column)), np.float32)
    matrix[np.repeat(np.arange(len(sets)), [len(own) for own in sets]), columns] = 1
    return matrix[:, matrix.sum(0) > 1].astype(float)


def _overlap(sets: Sequence[Collection[object]]) -> list[Floats]:
    """What two sentences share: as a count, and as a share of the earlier and of the later."""
    matrix = _matrix(sets)
    shared = matrix @ matrix.T
    sizes = np.array([max(len(own), 1) for own in sets])
    return [np.log1p(shared), 2 * shared / sizes[:, None], 2 * shared / sizes]


def pair_features(graph: DocumentGraph) -> Floats:
    """[earlier, later, COUNT]. Nothing here depends on the order, on case, or on other sentences."""
    sentences = graph.sentences
    words = [[token.lower() for token in s.tokens if token[0].isalnum()] for s in sentences]
    features = [
        *_overlap([{mention.entity for mention in s.mentions} for s in sentences]),
        *_overlap([set(own) for own in words]),
        # Five letters make a crude stem that joins "invaded" to "invasion" and leaves out most function words.
        *_overlap([{word[:5] for word in own if len(word) > 4} for own in words]),
        *_overlap([set(pairwise(own)) for own in words]),
    ]

    grid, _ = incidence([s.entity_roles() for s in sentences])
    roles = [(grid == role).astype(float) for role in (SUBJECT, OBJECT, OTHER)]
    features += [np.log1p(earlier @ later.T) for earlier in roles for later in roles]

    years = [[float(year) for year in _YEAR.findall(s.text)] or [np.nan] for s in sentences]
    gap = np.array([own[0] for own in years]) - np.array([own[-1] for own in years])[:, None]
    features += [gap > 0, gap == 0, gap < 0, np.nan_to_num(1 / np.sqrt(1 + np.abs(gap)))]

    texts = np.unique([" ".join(own) for own in words], return_inverse=True)[1]
    features.append(2.0 * (texts[:, None] == texts))
    return np.stack(features, axis=2)
