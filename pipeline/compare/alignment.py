"""Which sentence of one draft became which of the next."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from ..runtime import cancellation, process

# The cosine of weighted words from which a sentence counts as edited, not replaced.
_ALIKE = 0.4
_CANDIDATES = 5


class Step(NamedTuple):
    change: str
    before: int | None
    after: int | None


def _edits(
    before: Sequence[str], after: Sequence[str], gone: list[int], come: list[int]
) -> Iterator[tuple[int, int]]:
    """The most alike are paired first, and of equals the nearest."""
    if not gone or not come:
        return
    with process.importing_sklearn():
        from sklearn.feature_extraction.text import TfidfVectorizer

    words = TfidfVectorizer(token_pattern=r"\w+|^\W*$", binary=True).fit_transform([*before, *after])
    earlier, places, candidates = words[gone].T.tocsr(), np.array(gone), []
    for j in come:
        cancellation.checkpoint()
        cosines = (words[len(before) + j] @ earlier).toarray()[0]
        merits = cosines - 1e-7 * abs(places - j)
        best = np.argsort(-merits)[:_CANDIDATES]
        candidates += [(-merits[k], gone[k], j) for k in best if cosines[k] >= _ALIKE]
    free_before, free_after = set(gone), set(come)
    for _, i, j in sorted(candidates):
        if i in free_before and j in free_after:
            free_before.remove(i)
            free_after.remove(j)
            yield i, j


def aligned(before: Sequence[str], after: Sequence[str]) -> list[Step]:
    """Each sentence of each draft once, in the later draft's order."""
    before, after = ([" ".join(text.split()) for text in draft] for draft in (before, after))
    # The heuristic passes over lines that fill a long text, which would take quadratic time.
    blocks = SequenceMatcher(None, before, after, autojunk=len(after) > 1_000).get_matching_blocks()
    kept = {i + k: j + k for i, j, size in blocks for k in range(size)}
    steps = {j: Step("same", i, j) for i, j in kept.items()}
    spare: defaultdict[str, deque[int]] = defaultdict(deque)
    for i, text in enumerate(before):
        if i not in kept:
            spare[text].append(i)
    for j, text in enumerate(after):
        if j not in steps and spare[text]:
            steps[j] = Step("moved", spare[text].popleft(), j)
    gone = sorted(i for indices in spare.values() for i in indices)
    edited = dict(_edits(before, after, gone, [j for j in range(len(after)) if j not in steps]))
    steps |= {j: Step("edited", i, j) for i, j in edited.items()}
    following: defaultdict[int, list[Step]] = defaultdict(list)
    removed, place = set(gone) - edited.keys(), -1
    for i in range(len(before)):
        place = kept.get(i, edited.get(i, place))
        if i in removed:
            following[place].append(Step("removed", i, None))
    later = ([steps.get(j, Step("added", None, j)), *following[j]] for j in range(len(after)))
    return [*following[-1], *(step for run in later for step in run)]
