"""Comparing two drafts: align their sentences, and say which marks the revision fixed and which it added."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from ..explain.page import render
from ..explain.results import ExplainedSentence, Explanation
from ..options import UNNAMED
from ..results import prose_was_judged
from ..runtime import cancellation, process
from .results import AlignedSentence, Revision

# The TF-IDF cosine from which a sentence counts as edited, not replaced.
_MIN_SIMILARITY = 0.4
_CANDIDATES = 5
# Any edit moves the score a little. A change by more than this share of it counts.
_TOLERANCE = 0.02
# The faults that do not come from a sentence's neighbours.
_INTRINSIC_FAULTS = ("garbled", "repeat", "contradiction", "truncated", "name")


class Alignment(NamedTuple):
    """A sentence's index in each draft."""

    change: str
    before: int | None
    after: int | None


def align(before: Sequence[str], after: Sequence[str]) -> list[Alignment]:
    """Each sentence of each draft once, in the later draft's order."""
    before, after = ([" ".join(text.split()) for text in draft] for draft in (before, after))
    # autojunk passes over sentences that fill a long text, which would take quadratic time.
    blocks = SequenceMatcher(None, before, after, autojunk=len(after) > 1_000).get_matching_blocks()
    same = {i + k: j + k for i, j, size in blocks for k in range(size)}
    matched = {j: Alignment("same", i, j) for i, j in same.items()}
    unmatched: defaultdict[str, deque[int]] = defaultdict(deque)
    for i, text in enumerate(before):
        if i not in same:
            unmatched[text].append(i)
    for j, text in enumerate(after):
        if j not in matched and unmatched[text]:
            matched[j] = Alignment("moved", unmatched[text].popleft(), j)
    old = sorted(i for indices in unmatched.values() for i in indices)
    edited = _match_edited(before, after, old, [j for j in range(len(after)) if j not in matched])
    matched |= {j: Alignment("edited", i, j) for i, j in edited.items()}
    # A removed sentence is listed after what became of the sentence before it.
    removed_after: defaultdict[int, list[Alignment]] = defaultdict(list)
    removed, j = set(old) - edited.keys(), -1
    for i in range(len(before)):
        j = same.get(i, edited.get(i, j))
        if i in removed:
            removed_after[j].append(Alignment("removed", i, None))
    alignments = removed_after[-1]
    for j in range(len(after)):
        alignments += matched.get(j, Alignment("added", None, j)), *removed_after[j]
    return alignments


def _match_edited(
    before: Sequence[str], after: Sequence[str], old: list[int], new: list[int]
) -> dict[int, int]:
    """Greedy matching of `old` indices to `new` ones: the most similar first, and of equals the nearest."""
    if not old or not new:
        return {}
    with process.importing_sklearn():
        from sklearn.feature_extraction.text import TfidfVectorizer

    vectors = TfidfVectorizer(token_pattern=r"\w+|^\W*$", binary=True).fit_transform([*before, *after])
    old_vectors, positions, candidates = vectors[old].T.tocsr(), np.array(old), []
    for j in new:
        cancellation.checkpoint()
        cosines = (vectors[len(before) + j] @ old_vectors).toarray()[0]
        costs = 1e-7 * abs(positions - j) - cosines
        best = np.argsort(costs)[:_CANDIDATES]
        candidates += [(costs[k], old[k], j) for k in best if cosines[k] >= _MIN_SIMILARITY]
    pairs, taken = {}, set()
    for _, i, j in sorted(candidates):
        if i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)
    return pairs


def _is_faulty(sentence: ExplainedSentence | None, other: ExplainedSentence | None, change: str) -> bool:
    """`other` is the sentence in the other draft. A hidden mark may be due only to the sentence's neighbours."""
    if sentence is None or sentence.weak:
        return sentence is not None
    if change in ("same", "moved"):
        return sentence.fault in _INTRINSIC_FAULTS and other is not None and other.fault == sentence.fault
    return sentence.fault in (*_INTRINSIC_FAULTS, "stray")


def _aligned_sentence(alignment: Alignment, before: Explanation, after: Explanation) -> AlignedSentence:
    change, i, j = alignment
    old, new = None if i is None else before.sentences[i], None if j is None else after.sentences[j]
    mark, marked = None, None
    if _is_faulty(new, old, change):
        mark, marked = "remains" if old and (old.weak or old.fault) else "new", new
    elif _is_faulty(old, new, change):
        # A draft that was not judged has no marks however bad it is.
        mark, marked = (
            "remains" if new and (new.fault or not prose_was_judged(after.reason)) else "fixed",
            old,
        )
    return AlignedSentence(
        change=change,
        mark=mark,
        fault=marked.fault if marked else None,
        note=marked.note if marked else None,
        before_index=i,
        after_index=j,
        before_line=old.line if old else None,
        after_line=new.line if new else None,
        before_text=old.text if old else None,
        after_text=new.text if new else None,
    )


def _has_new_fault_beside(sentences: Sequence[AlignedSentence], index: int) -> bool:
    for step in -1, 1:
        i = index + step
        while 0 <= i < len(sentences):
            if sentences[i].mark == "new":
                return True
            if sentences[i].change not in ("added", "removed"):
                break
            i += step
    return False


def revision_row(before: Explanation, after: Explanation) -> Revision:
    alignments = align([s.text for s in before.sentences], [s.text for s in after.sentences])
    sentences = [_aligned_sentence(alignment, before, after) for alignment in alignments]
    for i, sentence in enumerate(sentences):
        # A new fault can take the mark from an untouched sentence beside it, which fixes nothing.
        if (sentence.mark, sentence.change) == ("fixed", "same") and _has_new_fault_beside(sentences, i):
            sentences[i] = replace(sentence, mark="remains")
    marks = Counter(sentence.mark for sentence in sentences)
    summary = [f"Marks: {marks['fixed']} fixed, {marks['new']} new, {marks['remains']} remaining."]
    summary += [f"{draft.id}: {draft.reason}" for draft in (before, after) if draft.reason]
    was_judged, is_judged = (prose_was_judged(draft.reason) for draft in (before, after))
    difference, worse = None, True if was_judged and before.score is not None else None
    if before.score is not None and after.score is not None and was_judged and is_judged:
        difference = after.score - before.score
        worse = marks["new"] > marks["fixed"] or difference < -_TOLERANCE * abs(before.score)
        better = marks["fixed"] > marks["new"] or difference > _TOLERANCE * abs(before.score)
        outcome = "worse than" if worse else "better than" if better else "much the same as"
        summary.insert(0, f"{after.id} is {outcome} {before.id}.")
    return Revision(
        before=before.id,
        after=after.id,
        before_score=before.score,
        after_score=after.score,
        difference=difference,
        before_verdict=before.verdict,
        after_verdict=after.verdict,
        fixed=marks["fixed"],
        new=marks["new"],
        remaining=marks["remains"],
        worse=worse,
        summary=" ".join(summary),
        sentences=sentences,
        method=after.method,
        signature=after.signature,
    )


def _word_diff(text: str, other: str | None) -> list[tuple[str, bool]]:
    """Runs of the text's words, each with whether the other lacks it."""
    words = text.split()
    runs = SequenceMatcher(None, words, (other or text).split()).get_opcodes()
    return [(" ".join(words[start:end]), kind != "equal") for kind, start, end, _, _ in runs if end > start]


def drafts_page(row: Revision) -> str:
    return render("compare/assets/drafts.html", row=row, word_diff=_word_diff, unnamed=UNNAMED)
