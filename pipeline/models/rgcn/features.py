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
    columns = [column.setdefault(item, len(column)) for items in sets for item in items]
    matrix = np.zeros((len(sets), len(column)), np.float32)
    matrix[np.repeat(np.arange(len(sets)), [len(items) for items in sets]), columns] = 1
    return matrix[:, matrix.sum(0) > 1].astype(float)


def _overlap(sets: Sequence[Collection[object]]) -> list[Floats]:
    """What two sentences share: as a count, and as a share of the earlier and of the later."""
    matrix = _matrix(sets)
    shared = matrix @ matrix.T
    sizes = np.array([max(len(items), 1) for items in sets])
    return [np.log1p(shared), 2 * shared / sizes[:, None], 2 * shared / sizes]


def pair_features(graph: DocumentGraph) -> Floats:
    """[earlier, later, COUNT]. Nothing here depends on the order, on case, or on other sentences."""
    sentences = graph.sentences
    words = [[token.lower() for token in s.tokens if token[0].isalnum()] for s in sentences]
    features = [
        *_overlap([{mention.entity for mention in s.mentions} for s in sentences]),
        *_overlap([set(row) for row in words]),
        # Five letters make a crude stem that joins "invaded" to "invasion" and leaves out most function words.
        *_overlap([{word[:5] for word in row if len(word) > 4} for row in words]),
        *_overlap([set(pairwise(row)) for row in words]),
    ]

    grid, _ = incidence([s.entity_roles() for s in sentences])
    roles = [(grid == role).astype(float) for role in (SUBJECT, OBJECT, OTHER)]
    features += [np.log1p(earlier @ later.T) for earlier in roles for later in roles]

    years = [[float(year) for year in _YEAR.findall(s.text)] or [np.nan] for s in sentences]
    gap = np.array([named[0] for named in years]) - np.array([named[-1] for named in years])[:, None]
    features += [gap > 0, gap == 0, gap < 0, np.nan_to_num(1 / np.sqrt(1 + np.abs(gap)))]

    texts = np.unique([" ".join(row) for row in words], return_inverse=True)[1]
    features.append(2.0 * (texts[:, None] == texts))
    return np.stack(features, axis=2)
