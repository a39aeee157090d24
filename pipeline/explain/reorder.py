"""`reorder`: searching for a better order of each paragraph's sentences, and writing the text back in it.

A table of how well each sentence follows each other one proposes orders, and only the method accepts any.
The search's budget is counted in sentences scored and not in seconds, so that a result can be repeated.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, pairwise, permutations

import numpy as np
from xxhash import xxh3_64_intdigest

from ..graph import Break, DocumentGraph, Floats, Ints
from ..models.base import Method, Odds, Order, Values, compare, sentence_weights
from ..nlp.parser import Limit
from ..readers import Passage
from ..readers.passage import SourceMap, Span
from ..scoring.assessment import Assessment
from ..scoring.batch import Pipeline, assess_batch
from ..scoring.inputs import Item
from .results import Reordering
from .run import or_error_row

REORDER_LIMIT = Limit(200, "reorder takes at most {:,}. Give it one section at a time.")
_MAX_EXHAUSTIVE = 5
# The edge-aware network takes this many sentences at once; beyond that, each costs far more.
_MODEL_WINDOW = 64
_BUDGET, _LONG_TEXT_BUDGET, _BATCH_SENTENCES = 12_000, 2_000, 2_000
_BEAM_WIDTH, _MAX_STARTS, _CLIMBS = 200, 30, 3
# The full model reranks as many candidates as hold this many sentences.
_RERANKED_SENTENCES = 60
# A paragraph's orders are scored after this many sentences of the text before it.
_CONTEXT = 3
# First on a line, these would open a list, a quotation or a heading.
_OPENS_BLOCK = re.compile(r"(?:[-+*]|#{1,6}|[0-9]{1,9}[.)])\s|>|```|~~~")

# The three cuts around two adjacent blocks of sentences.
Swap = tuple[int, int, int]


def reorder_batch(pipeline: Pipeline, batch: Sequence[Item]) -> list[Reordering]:
    reorder = partial(_reorder_document, method=pipeline.model.method)
    return [or_error_row(reorder, assessment) for assessment in assess_batch(pipeline, batch)]


def _reorder_document(assessment: Assessment, method: Callable[[], Method]) -> Reordering:
    graph, score, passage = assessment.graph, assessment.score, assessment.passage
    row = Reordering(
        id=assessment.id,
        status=assessment.status,
        method=assessment.method,
        signature=assessment.signature,
        reason=None if score else assessment.reason,
    )
    if graph is None or assessment.status == "error":
        return row
    order, spans = list(range(len(graph))), [(s.start, s.end) for s in graph.sentences]
    if score:
        starts = [start for start, _ in spans]
        headings = [bisect_left(starts, heading.offset) for heading in passage.headings] if passage else []
        groups = _groups(graph.document.layout(), headings)
        if passage:
            groups = [group for group in groups if movable(passage, spans[group.start : group.stop])]
        order, after = best_order(method(), graph, score.value, groups)
        row = replace(row, before=score.value, after=after)
    if passage is None:
        passage, spans = _as_passage(assessment)
    return replace(
        row,
        order=order,
        sentences=[passage.content[slice(*spans[i])] for i in order],
        paragraphs=[sentence.paragraph for sentence in assessment.sentences()],
        text=rewritten(passage, spans, order),
    )


def _groups(layout: Sequence[Break], headings: Collection[int]) -> list[range]:
    """The paragraphs of several sentences. In a text that has none, each section is a list to be put in order."""

    def split_at(starts: Collection[int]) -> list[range]:
        return [range(a, b) for a, b in pairwise(sorted({0, *starts, len(layout)})) if b - a > 1]

    labels = [i for i, before in enumerate(layout) if before == Break.LABEL]
    sections = {*headings, *labels, *(i + 1 for i in labels)}
    sections |= {i for i, before in enumerate(layout) if before == Break.SECTION}
    paragraphs = sections | {i for i, before in enumerate(layout) if before != Break.NONE}
    return split_at(paragraphs) or split_at(sections)


def _as_passage(assessment: Assessment) -> tuple[Passage, list[Span]]:
    """For an exported graph, which keeps only its sentences and where its paragraphs begin."""
    content, spans, paragraph = "", [], 0
    for sentence in assessment.sentences():
        content += "\n\n" if sentence.paragraph > paragraph else " " * bool(content)
        spans.append((len(content), len(content) + len(sentence.text)))
        content, paragraph = content + sentence.text, sentence.paragraph
    return Passage(assessment.id, "", content), spans


def best_order(
    method: Method, graph: DocumentGraph, before: float, groups: Sequence[range]
) -> tuple[list[int], float]:
    """The best order found within each group of sentences, and its score. The given one stays unless beaten."""
    given, texts = list(range(len(graph))), [sentence.text for sentence in graph.sentences]
    order = given.copy()
    for group in groups:
        if len(group) < len(graph):
            count = max(3, _RERANKED_SENTENCES // len(graph))
        else:
            count = 1 if method.order_model is method else max(1, _RERANKED_SENTENCES // len(graph))
        # The search starts from an order that depends on the sentences alone.
        canonical = sorted(group, key=lambda i: xxh3_64_intdigest(texts[i].encode(errors="replace")))
        ranked = _search(method.order_model, graph.reordered(canonical))
        candidates = [[canonical[i] for i in best] for best in ranked[:count]]
        if new := [one for one in candidates if [texts[i] for i in one] != texts[group.start : group.stop]]:
            lead = order[max(0, group.start - _CONTEXT) : group.start]
            tail = order[group.stop : group.stop + 1]
            around = sorted([*lead, *group, *tail])
            in_context = [[around.index(i) for i in (*lead, *one, *tail)] for one in (group, *new)]
            values = method.values(graph.reordered(around), in_context)
            if compare(values[1:].max(), values[0]) > 0:
                order[group.start : group.stop] = new[int(values[1:].argmax())]
    after = before if order == given else method.value(graph.reordered(order))
    return (order, after) if compare(after, before) > 0 else (given, before)


def _search(method: Method, graph: DocumentGraph) -> list[Order]:
    """The orders that were scored, the best first."""
    odds = method.odds_of(graph)
    # Log-odds still tell orders apart where their probabilities have all reached 1.
    values = (lambda orders: odds(orders) @ sentence_weights(len(graph))) if odds else method.values_of(graph)
    if len(graph) <= _MAX_EXHAUSTIVE:
        every = list(permutations(range(len(graph))))
        return [every[i] for i in np.argsort(-values(every), kind="stable")]
    transitions = _transition_scores(graph, odds)
    climber = _HillClimber(values, transitions)
    starts = _beam_search(transitions)[: min(climber.batch_size, _MAX_STARTS)]
    for start in np.argsort(-climber.score(starts), kind="stable")[:_CLIMBS]:
        climber.climb(starts[start])
    return sorted(climber.scores, key=lambda order: -climber.scores[tuple(order)])


def _williams_design(sentences: Ints) -> Ints:
    """Orders in which each sentence comes first, and right after each other one."""
    size = len(sentences)
    steps = np.arange(size)
    zigzag = np.where(steps % 2, (steps + 1) // 2, -(steps // 2))
    orders = sentences[(zigzag + steps[:, None]) % size]
    return np.vstack([orders, orders[:, ::-1]]) if size % 2 else orders


def _transition_scores(graph: DocumentGraph, odds: Odds | None) -> Floats:
    """[earlier, later], with one more row and column that stand for the two ends of the document."""
    size = len(graph)
    totals, counts = np.zeros((2, size + 1, size + 1))
    if odds is None:
        totals[:size, :size] = graph.adjacency.roles + graph.adjacency.knowledge
        return np.asarray(totals)
    parts = np.array_split(np.arange(size), max(2, -(-2 * size // _MODEL_WINDOW)))
    for pair in combinations(parts, 2):
        orders = _williams_design(np.concatenate(pair))
        previous = np.insert(orders[:, :-1], 0, size, axis=1)
        np.add.at(totals, (previous, orders), odds(orders.tolist()))
        np.add.at(counts, (previous, orders), 1)
    return np.asarray(totals / counts.clip(1))


def _beam_search(transitions: Floats) -> list[list[int]]:
    """The orders whose transitions score highest in sum, the best first."""
    size = len(transitions) - 1
    # Every order holds every sentence, so this changes no ranking, but it stops easy ones being used up early.
    transitions = transitions[:, :size] - np.sort(transitions[:, :size], axis=0)[-3:].mean(0)
    paths, totals, used = np.full((1, 1), size), np.zeros(1), np.zeros((1, size), bool)
    for _ in range(size):
        longer = np.where(used, -np.inf, totals[:, None] + transitions[paths[:, -1]]).ravel()
        best = np.argsort(-longer, kind="stable")[: min(_BEAM_WIDTH, np.count_nonzero(~used))]
        path, sentence = np.divmod(best, size)
        paths, totals, used = np.column_stack([paths[path], sentence]), longer[best], used[path]
        used[np.arange(len(best)), sentence] = True
    return [path[1:] for path in paths.tolist()]


def _apply_swaps(order: list[int], swaps: Sequence[Swap]) -> list[int]:
    """A swap that touches an earlier one is skipped."""
    order, touched = order.copy(), set[int]()
    for a, b, c in swaps:
        if touched.isdisjoint(range(a, c + 1)):
            order[a:c] = order[b:c] + order[a:b]
            touched.update(range(a, c + 1))
    return order


class _HillClimber:
    """Swaps two adjacent blocks of sentences for as long as that raises the score."""

    def __init__(self, values: Values, transitions: Floats) -> None:
        self._values, self._transitions = values, transitions
        size = len(transitions) - 1
        self._orders_left = (_BUDGET if size <= _MODEL_WINDOW else _LONG_TEXT_BUDGET) // size
        self.batch_size = min(_BATCH_SENTENCES // size, self._orders_left // 4)
        cuts = np.arange(size + 1)
        self._cuts = np.nonzero((cuts[:, None, None] < cuts[:, None]) & (cuts[:, None] < cuts))
        self.scores: dict[tuple[int, ...], float] = {}

    def score(self, orders: Sequence[Order]) -> Floats:
        keys = [tuple(order) for order in orders]
        if new := [key for key in keys if key not in self.scores]:
            self.scores.update(zip(new, self._values(new).tolist(), strict=True))
            self._orders_left -= len(new)
        return np.array([self.scores[key] for key in keys])

    def _ranked_swaps(self, order: list[int]) -> list[Swap]:
        """As many as the budget allows, the most promising first."""
        padded = np.array([len(order), *order, len(order)])
        # joins[i, j]: how well what comes after cut j follows what comes before cut i.
        joins = self._transitions[padded[:-1, None], padded[1:]]
        a, b, c = self._cuts
        gain = joins[a, b] + joins[c, a] + joins[b, c] - joins[a, a] - joins[b, b] - joins[c, c]
        best = np.argsort(-gain, kind="stable")[: max(0, self._orders_left)]
        return list(zip(a[best], b[best], c[best], strict=True))

    def climb(self, order: list[int]) -> None:
        swaps, visited = self._ranked_swaps(order), [order]
        while swaps and self._orders_left > 0:
            tried, swaps = swaps[: self.batch_size], swaps[self.batch_size :]
            values = self.score([order, *(_apply_swaps(order, [swap]) for swap in tried)])
            gained = compare(values[1:], values[0]) > 0
            # A call to the model costs more than an order does, so all the gains of a batch are taken.
            better = _apply_swaps(
                order, [tried[i] for i in np.argsort(-values[1:], kind="stable") if gained[i]]
            )
            if better not in visited:
                order, swaps = better, self._ranked_swaps(better)
                visited.append(order)
        self.score([order])


def movable(passage: Passage, spans: Sequence[Span]) -> bool:
    """Whether the sentences at `spans`, one paragraph's, can change places without breaking its markup."""
    source_map = _source_map(passage)
    slots = _source_spans(source_map, spans)
    if slots is None:
        return False
    is_plain = not source_map.maps
    return is_plain or not any(_OPENS_BLOCK.match(source_map.source or "", *slot) for slot in slots)


def rewritten(passage: Passage, spans: Sequence[Span], order: Sequence[int]) -> str | None:
    """The whole text, with the sentence at `spans[order[i]]` in the place of that at `spans[i]`.

    None for a format whose other parts cannot be put back. Sentences may move only within `movable` paragraphs.
    """
    if passage.source_map.markup is None or (passage.source_map.source is None and passage.source_map.maps):
        return None
    source_map = _source_map(passage)
    source, parts, done = source_map.source or "", [], 0
    first = furthest = 0
    for last, taken in enumerate(order):
        furthest = max(furthest, taken)
        if furthest > last:
            continue
        # The sentences from `first` to `last` change places among themselves.
        if last > first:
            slots = _source_spans(source_map, spans[first : last + 1])
            if slots is None:
                raise ValueError(f"Markup runs across sentences {first} to {last}, so they cannot move.")
            for (start, end), i in zip(slots, order[first : last + 1], strict=True):
                parts += [source[done:start], source[slice(*slots[i - first])]]
                done = end
        first = last + 1
    return "".join([*parts, source[done:]])


def _source_map(passage: Passage) -> SourceMap:
    given = passage.source_map
    return SourceMap(passage.content) if given.source is None or given.markup is None else given


def _source_spans(source_map: SourceMap, spans: Sequence[Span]) -> list[Span] | None:
    """The sentences' spans in the source, each with its own markup. None if some markup is shared."""
    bare = [source_map.span(*span) for span in spans]
    if not bare:
        return []
    (first, _), (_, last) = bare[0], bare[-1]
    # An element around them all stays where it is.
    markup = [
        (a, b) for a, b in source_map.markup or () if a <= last and b >= first and (a > first or b < last)
    ]
    slots = []
    for start, end in bare:
        for a, b in markup:
            # One that begins at the very end is a footnote mark or the like.
            if a <= end and b > start:
                start, end = min(start, a), max(end, b)
        slots.append((start, end))
    opening, size = spans[0][0], len(source_map.source or "")
    before = source_map.span(opening - 1, opening)[0] if opening else 0
    disjoint = all(a[1] <= b[0] for a, b in pairwise([(0, before), *slots, (size, size)]))
    return slots if disjoint else None
