"""A text as it was written, with its sentences in another order."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ..readers import Passage
from ..readers.passage import SourceMap, Span

# First on a line, these would open a list, a quotation or a heading.
_OPENS_BLOCK = re.compile(r"(?:[-+*]|#{1,6}|[0-9]{1,9}[.)])\s|>|```|~~~")


def movable(passage: Passage, spans: Sequence[Span]) -> bool:
    """Whether the sentences at `spans`, one paragraph's, can change places without breaking its markup."""
    trace = _trace(passage)
    slots = _slots(trace, spans)
    if slots is None:
        return False
    is_plain = not trace.maps
    return is_plain or not any(_OPENS_BLOCK.match(trace.source or "", *slot) for slot in slots)


def rewritten(passage: Passage, spans: Sequence[Span], order: Sequence[int]) -> str | None:
    """The whole text, with the sentence at `spans[order[i]]` in the place of that at `spans[i]`.

    None for a format whose other parts cannot be put back. Sentences may move only within `movable` paragraphs.
    """
    if passage.source_map.markup is None or (passage.source_map.source is None and passage.source_map.maps):
        return None
    trace = _trace(passage)
    source, pieces, done = trace.source or "", [], 0
    first = furthest = 0
    for last, taken in enumerate(order):
        furthest = max(furthest, taken)
        if furthest > last:
            continue
        # These sentences change places among themselves.
        if last > first:
            slots = _slots(trace, spans[first : last + 1])
            if slots is None:
                raise ValueError(f"Markup runs across sentences {first} to {last}, so they cannot move.")
            for (start, end), i in zip(slots, order[first : last + 1], strict=True):
                pieces += [source[done:start], source[slice(*slots[i - first])]]
                done = end
        first = last + 1
    return "".join([*pieces, source[done:]])


def _trace(passage: Passage) -> SourceMap:
    trace = passage.source_map
    return SourceMap(passage.content) if trace.source is None or trace.markup is None else trace


def _slots(trace: SourceMap, spans: Sequence[Span]) -> list[Span] | None:
    """The sentences' spans in the source, each with its own markup. None if some markup is shared."""
    bare = [trace.span(*span) for span in spans]
    if not bare:
        return []
    (first, _), (_, last) = bare[0], bare[-1]
    # An element around them all stays where it is.
    markup = [(a, b) for a, b in trace.markup or () if a <= last and b >= first and (a > first or b < last)]
    slots = []
    for start, end in bare:
        for a, b in markup:
            # One that begins at the very end is a footnote mark or the like.
            if a <= end and b > start:
                start, end = min(start, a), max(end, b)
        slots.append((start, end))
    opening, size = spans[0][0], len(trace.source or "")
    before = trace.span(opening - 1, opening)[0] if opening else 0
    is_apart = all(a[1] <= b[0] for a, b in pairwise([(0, before), *slots, (size, size)]))
    return slots if is_apart else None
