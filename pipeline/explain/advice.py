"""What to tell a writer about a sentence with a named fault. Other sentences are quoted, so no count is needed."""

from collections.abc import Sequence

from ..graph import DocumentGraph, Sentence
from ..models.base import Mark
from ..models.reading import cues
from .evidence import spelling
from .results import Evidence
from .wording import quoted

_QUOTED_WORDS = 7
# How far back a reader looks for what a pronoun stands for.
_MEMORY = 3
_FAMILIES = ({"he", "him", "his"}, {"she", "her"}, {"they", "them", "their"}, {"it", "its"})


def _opening_words(sentence: Sentence) -> str:
    words = sentence.text.split()
    return (
        f"“{' '.join(words[:_QUOTED_WORDS]).rstrip(',;:')}…”"
        if len(words) > _QUOTED_WORDS
        else f"“{sentence.text}”"
    )


def _leaning(graph: DocumentGraph, index: int) -> tuple[str, bool] | None:
    """The word that most likely dangles, and whether it is a connective."""
    text = graph.sentences[index].text
    said = {
        word.lower()
        for sentence in graph.sentences[max(0, index - _MEMORY) : index]
        for word in sentence.tokens
    }
    pointers, connective = cues.pointers(text), cues.connective(text)
    unheard = [
        pointer
        for pointer in pointers
        if not any(pointer[0].lower() in kin and kin & said for kin in _FAMILIES)
    ]
    leading = [pointer for pointer in unheard if text.count(" ", 0, pointer.start()) < 4]
    if connective and not leading:
        return connective, True
    return ((unheard or pointers)[0][0], False) if pointers else None


def _reference(graph: DocumentGraph, index: int) -> str:
    word, connective = _leaning(graph, index) or ("It", False)
    if connective:
        return f"“{word}” promises a link to the sentence before, and there is none. Drop it, or supply the link."
    return f"“{word}” has nothing clear to refer to. Name who or what is meant."


def _opening(graph: DocumentGraph, index: int) -> str:
    leaning = _leaning(graph, index) if cues.leans_back(graph.sentences[index].text) else None
    cue = f": “{leaning[0]}” leans on something that has not been said" if leaning else ""
    return f"The text starts in mid-story{cue}. Introduce the subject first."


def _stray(graph: DocumentGraph, index: int) -> str:
    sentence = graph.sentences[index]
    around = (*graph.sentences[max(0, index - 10) : index], *graph.sentences[index + 1 : index + 11])
    known = {mention.entity for neighbour in around for mention in neighbour.mentions}
    tied = {key for link in graph.links for key in (link.first, link.second)}
    spans = [(phrase.start, phrase.end) for phrase in sentence.all_phrases() if phrase.key in tied]
    new = [
        m.entity
        for m in sentence.mentions
        if m.entity not in known and not any(a <= m.start < b for a, b in spans)
    ]
    brought = f": nothing around it speaks of {quoted(sentence, new, 'or')}" if new else ""
    return f"It is off the subject{brought}. Cut it, or say how it bears on the rest."


def _gap(graph: DocumentGraph, index: int) -> str:
    before = _opening_words(graph.sentences[index - 1])
    return f"It does not follow from {before} A step seems to be missing: add it, or start a new paragraph."


def _garbled(graph: DocumentGraph, index: int) -> str:
    text = graph.sentences[index].text
    if stutter := cues.STUTTER.search(text):
        return f"It says “{stutter[1]}” twice in a row. Rewrite it."
    if unfinished := cues.UNFINISHED.search(text):
        return f"It breaks off after “{unfinished[1]}”. Finish it."
    return "It does not make sense as a sentence: words seem to be missing, misplaced or wrong. Rewrite it."


def _repeat(graph: DocumentGraph, index: int, echoes: int) -> str:
    said, texts = graph.sentences[echoes], [sentence.text for sentence in graph.sentences]
    how = "word for word" if said.text == texts[index] else "in other words"
    loops = index + 1 < len(texts) and texts[index + 1] in texts[echoes : index + 1]
    advice = "The text loops from here on: cut the copies." if loops else "Cut one, or merge the two."
    return f"It repeats {_opening_words(said)} {how}. {advice}"


def _order(graph: DocumentGraph, index: int, place: int | None) -> str:
    if place is None:
        return "It seems out of order with the sentences around it. Check that each comes after what it builds on."
    after = place if place > index else place - 1
    where = "at the start" if after < 0 else f"after {_opening_words(graph.sentences[after])}"
    return f"It is out of order, and fits better {where}{'.' * (after < 0)}"


def _name(graph: DocumentGraph, index: int, key: str) -> str:
    name = spelling(graph.sentences[index], key)
    fact = next(known.fact for known in graph.known if known.key == key)
    # A fact may tie it to a common noun, or lead to another name in two steps.
    linked = any(key in (link.first, link.second) for link in graph.links)
    untied = (
        f"No one fact ties '{name}' to another name here" if linked else f"Nothing ties '{name}' to this text"
    )
    return f"{untied}. Your base has: {', '.join(fact)}."


def bridge(facts: Sequence[Evidence]) -> str:
    """The nearest link's facts, as `subject, predicate, object`."""
    first = facts[0]
    nearest = [
        fact for fact in facts if (fact.phrase, fact.earlier_phrase) == (first.phrase, first.earlier_phrase)
    ]
    said = "; ".join(
        f"{fact.subject}, {fact.predicate or 'is related to'}, {fact.object}" for fact in nearest[:2]
    )
    return f"“{first.phrase}” links back to “{first.earlier_phrase}” by: {said}."


def note(graph: DocumentGraph, mark: Mark, place: int | None) -> str:
    """`place` is a clearly better index for the sentence."""
    if mark.name is not None:
        return _name(graph, mark.index, mark.name)
    if mark.echoes is not None:
        return _repeat(graph, mark.index, mark.echoes)
    if mark.alike:
        return (
            f"This and {mark.alike} more sentences are hard to make sense of, and only the hardest is marked. "
            "Nonsense reads so, but so does very terse or technical writing."
        )
    if mark.fault == "order":
        return _order(graph, mark.index, place)
    notes = {"stray": _stray, "gap": _gap, "garbled": _garbled, "reference": _reference, "opening": _opening}
    return notes[mark.fault or ""](graph, mark.index)
