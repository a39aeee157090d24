"""Texts with people's ratings, to learn from. Only texts of one group are compared."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..graph import DocumentGraph
from .examples import Pair
from .orders import generator

_PAIRS_A_TEXT = 4
_FEWEST_GROUPS = 3


class Rated(NamedTuple):
    graph: DocumentGraph
    rating: float
    group: str


def grouped(texts: Sequence[Rated]) -> list[list[Rated]]:
    """The groups in which ratings differ."""
    groups = defaultdict(list)
    for text in texts:
        groups[text.group].append(text)
    return [group for group in groups.values() if np.ptp([text.rating for text in group])]


def split(texts: Sequence[Rated], seed: int) -> tuple[list[Rated], list[Rated]]:
    """Hold out a fifth of the groups, or of the texts where there are too few groups."""
    units = grouped(texts)
    if len(units) < _FEWEST_GROUPS:
        units = [[text] for unit in units for text in unit]
    units = generator(seed, "dev").sample(units, len(units))
    cut = max(1, round(len(units) / 5))
    dev, train = ([text for unit in side for text in unit] for side in (units[:cut], units[cut:]))
    if not grouped(train) or not grouped(dev):
        raise InputError(
            f"{len(texts)} usable rated texts are too few to learn from and to hold some out. "
            "Give more, with ratings that differ within a group."
        )
    return train, dev


def pairs(texts: Sequence[Rated], seed: int) -> list[Pair]:
    """(better, worse), a few for each text."""
    rng = generator(seed, "pairs")
    found: list[Pair] = []
    for group in grouped(texts):
        mixed = rng.sample(group, len(group))
        for i, text in enumerate(mixed):
            for other in mixed[i + 1 : i + 1 + _PAIRS_A_TEXT]:
                better, worse = (text, other) if text.rating > other.rating else (other, text)
                if better.rating > worse.rating:
                    found.append((better.graph, worse.graph))
    return found
