"""How batches are dealt to workers."""

from itertools import chain
from random import Random

import pytest

from coherence.scoring.parallel import tapered


def test_only_the_last_batch_for_each_worker_is_split():
    assert list(tapered(["abcdefgh", "ijklmnop", "qrs"], 2)) == [
        "abcdefgh",
        "ij",
        "kl",
        "mn",
        "op",
        *"qrs",
        (),
    ]


def test_a_pause_lets_out_what_came_before_it_with_nothing_more_read():
    batches = iter(["ab", "", "cd"])
    assert list(iter(tapered(batches, 4).__next__, ())) == ["a", "b"]
    assert list(batches) == ["cd"]


@pytest.mark.parametrize("seed", range(20))
def test_every_item_comes_once_and_in_order(seed):
    rng = Random(seed)
    batches = [[rng.random() for _ in range(rng.choice((0, 1, 5, 13)))] for _ in range(rng.randrange(12))]
    found = list(tapered(batches, rng.randint(1, 5)))
    assert list(chain(*found)) == list(chain(*batches))
    assert found.count(()) == batches.count([]) + 1
