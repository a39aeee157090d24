"""Wrong orders of a document's sentences, for training and evaluation."""

import itertools
import math
import random

import numpy as np
from xxhash import xxh3_64_intdigest


def generator(seed: int, name: str) -> random.Random:
    """Random numbers for one document that do not depend on which others are in the corpus."""
    return random.Random(xxh3_64_intdigest(f"{seed} {name}".encode(errors="replace")))


def shuffles(
    length: int, count: int, rng: random.Random, *, fix_first: bool = False, block: int = 1
) -> list[list[int]]:
    """Up to `count` distinct orders, none of them the original. Blocks of sentences move as one."""
    fixed = [0] if fix_first else []
    blocks = [list(range(i, min(i + block, length))) for i in range(len(fixed), length, block)]
    original = tuple(range(len(blocks)))
    if math.factorial(min(len(blocks), 20)) - 1 <= count:
        chosen = list(itertools.permutations(original))
    else:
        distinct = {original: None}
        while len(distinct) <= count:
            distinct[tuple(rng.sample(original, len(original)))] = None
        chosen = list(distinct)
    return [fixed + [i for b in order for i in blocks[b]] for order in chosen[1:]]


def moved(length: int, sentence: int, position: int) -> list[int]:
    """The order in which one sentence is taken out and put in again at `position`."""
    order = [i for i in range(length) if i != sentence]
    order.insert(position, sentence)
    return order


def compare(better: "np.ndarray | float", worse: "np.ndarray | float") -> np.ndarray:
    """1 where `better` scores higher, -1 where lower, and 0 for a tie, which rounding must not break."""
    return np.where(np.isclose(better, worse, rtol=1e-9, atol=1e-12), 0, np.sign(np.subtract(better, worse)))
