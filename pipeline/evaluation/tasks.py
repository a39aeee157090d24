"""The shuffle, insertion, pairs and ratings tasks: what each method makes of one document."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..graph import DocumentGraph, GraphWithMeta
from ..models.base import Method, Order, compare, moved, seeded_rng, shuffles


class Outcome(NamedTuple):
    wins: int
    ties: int
    losses: int

    @classmethod
    def of(cls, signs: np.ndarray) -> "Outcome":
        return cls(*(int(np.count_nonzero(signs == sign)) for sign in (1, 0, -1)))


@dataclass(frozen=True)
class Task:
    name: str
    shuffles: int = 20
    fix_first: bool = False
    block: int = 1
    permutations: bool = False
    seed: int = 0
    rating_field: str = "coherence"
    group_field: str = "group"
    word_budget: float = math.inf


@dataclass(frozen=True)
class Trial:
    """One document's outcomes or scores, one for each method. It has none if it is too short."""

    sentences: int
    settings: dict[str, str]
    outcomes: list[Outcome] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    rating: float = 0.0
    group: str | None = None


def _given_orders(built: GraphWithMeta) -> list[list[int]]:
    orders, whole = built.fields.get("permutations"), list(range(len(built.graph)))
    if not isinstance(orders, list) or not all(
        isinstance(order, list) and all(type(i) is int for i in order) and sorted(order) == whole
        for order in orders
    ):
        raise InputError(
            f"{built.id}: `permutations` must be lists of the numbers 0 to {len(whole) - 1}, one for each "
            "sentence. Give the text as `sentences`, or leave out --permutations."
        )
    return [order for order in orders if order != whole]


def _shuffle_test(graph: DocumentGraph, method: Method, wrong: Sequence[Order]) -> Outcome:
    values = method.values(graph, [range(len(graph)), *wrong])
    return Outcome.of(compare(values[0], values[1:]))


def _insertion_test(graph: DocumentGraph, method: Method, sentences: Sequence[int]) -> Outcome:
    """For each sentence, whether its own place beats every other."""
    size, signs, values_of = len(graph), [], method.values_of(graph)
    for sentence in sentences:
        values = values_of([moved(size, sentence, place) for place in range(size)])
        signs.append(compare(values[sentence], np.delete(values, sentence).max()))
    return Outcome.of(np.array(signs))


def rating_of(built: GraphWithMeta, name: str) -> float:
    try:
        if np.isfinite(rating := float(built.fields[name])):  # type: ignore[arg-type]
            return rating
    except (KeyError, TypeError, ValueError):
        pass
    raise InputError(f"{built.id} has no number in {name!r}. Name the ratings' field with --rating-field.")


def run_trial(built: GraphWithMeta, methods: Sequence[Method], task: Task) -> Trial:
    graph, size, settings = built.graph, len(built.graph), dict(built.settings)
    if size < 2:
        return Trial(size, settings)
    rng = seeded_rng(task.seed, built.id)
    words = sum(len(sentence.text.split()) for sentence in graph.sentences)
    orders = task.word_budget / words
    if task.name == "insertion":
        tried = rng.sample(range(size), math.ceil(min(size, orders / size)))
        return Trial(size, settings, [_insertion_test(graph, method, tried) for method in methods])
    if task.name == "shuffle":
        count = math.ceil(min(task.shuffles, orders))
        wrong = (
            _given_orders(built)
            if task.permutations
            else shuffles(size, count, rng, fix_first=task.fix_first, block=task.block)
        )
        return Trial(size, settings, [_shuffle_test(graph, method, wrong) for method in methods if wrong])
    rating = rating_of(built, task.rating_field) if task.name == "ratings" else 0.0
    group = built.fields.get(task.group_field)
    scores = [method.value(graph) for method in methods]
    return Trial(size, settings, [], scores, rating, None if group is None else str(group))


def pair_trial(better: Trial, worse: Trial, methods: int) -> Trial:
    """A rated pair as one trial, with the baseline last. A method that cannot score a side has tied."""
    signs = (
        compare(np.array(better.scores), np.array(worse.scores))
        if better.scores and worse.scores
        else [0] * methods
    )
    outcomes = [Outcome.of(np.array(sign)) for sign in (*signs, np.sign(better.sentences - worse.sentences))]
    return replace(better, outcomes=outcomes, sentences=max(better.sentences, worse.sentences))
