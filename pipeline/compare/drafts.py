"""What a revision fixed, and what it broke."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from .alignment import Step, aligned
from .results import AlignedSentence, Revision

if TYPE_CHECKING:
    from ..explain.results import ExplainedSentence, Explanation

# Any edit moves the score a little. A fall of more than this share of it counts as worse.
_SLACK = 0.02
_OWN_FAULTS = ("garbled", "repeat", "name")


def _counts(sentence: "ExplainedSentence | None", twin: "ExplainedSentence | None", step: Step) -> bool:
    """Whether it is faulty in itself. An untouched one whose mark is hidden may only suffer from its neighbours."""
    if sentence is None or sentence.weak:
        return sentence is not None
    if step.change in ("same", "moved"):
        return sentence.fault in _OWN_FAULTS and twin is not None and twin.fault == sentence.fault
    return sentence.fault in (*_OWN_FAULTS, "stray")


def _sentence(step: Step, before: "Explanation", after: "Explanation") -> AlignedSentence:
    old = None if step.before is None else before.sentences[step.before]
    new = None if step.after is None else after.sentences[step.after]
    mark, marked = None, None
    if _counts(new, old, step):
        mark, marked = "remains" if old and (old.weak or old.fault) else "new", new
    elif _counts(old, new, step):
        # A draft with a `reason` was not judged, so it has no marks however bad it is.
        mark, marked = "remains" if new and (new.fault or after.reason) else "fixed", old
    return AlignedSentence(
        change=step.change,
        mark=mark,
        fault=marked.fault if marked else None,
        note=marked.note if marked else None,
        before_index=step.before,
        after_index=step.after,
        before_line=old.line if old else None,
        after_line=new.line if new else None,
        before_text=old.text if old else None,
        after_text=new.text if new else None,
    )


def _is_upstaged(sentences: Sequence[AlignedSentence], place: int) -> bool:
    """Whether an untouched sentence has a new fault beside it, which may take the blame or prop it up."""
    for step in -1, 1:
        i = place + step
        while 0 <= i < len(sentences):
            if sentences[i].mark == "new":
                return sentences[place].change == "same"
            if sentences[i].change not in ("added", "removed"):
                break
            i += step
    return False


def revised(before: "Explanation", after: "Explanation") -> Revision:
    steps = aligned(*([sentence.text for sentence in draft.sentences] for draft in (before, after)))
    sentences = [_sentence(step, before, after) for step in steps]
    sentences = [
        replace(sentence, mark="remains")
        if sentence.mark == "fixed" and _is_upstaged(sentences, i)
        else sentence
        for i, sentence in enumerate(sentences)
    ]
    marks = Counter(sentence.mark for sentence in sentences)
    said = [f"Marks: {marks['fixed']} fixed, {marks['new']} new, {marks['remains']} remaining."]
    said += [f"{draft.id}: {draft.reason}" for draft in (before, after) if draft.reason]
    difference, worse = None, None if before.reason or before.score is None else True
    if before.score is not None and after.score is not None and not (before.reason or after.reason):
        difference = after.score - before.score
        worse = marks["new"] > marks["fixed"] or difference < -_SLACK * abs(before.score)
        better = marks["fixed"] > marks["new"] or difference > _SLACK * abs(before.score)
        outcome = "worse than" if worse else "better than" if better else "much the same as"
        said.insert(0, f"{after.id} is {outcome} {before.id}.")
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
        summary=" ".join(said),
        sentences=sentences,
        method=after.method,
        signature=after.signature,
    )
