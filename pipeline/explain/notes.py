"""What to tell a writer about a marked sentence. Notes are for people, so they count sentences from 1."""

from collections.abc import Iterable, Mapping, Sequence

from ..graph import DocumentGraph, Sentence
from ..models import discourse
from ..models.base import Mark
from .evidence import surface_form
from .results import Evidence

_MAX_QUOTED_WORDS, _MAX_CONTRADICTED_WORDS, _MAX_QUOTED_NOUNS = 7, 40, 3
# How many sentences back a reader looks for a pronoun's antecedent.
_LOOKBACK = 3
_PRONOUN_FORMS = ({"he", "him", "his"}, {"she", "her"}, {"they", "them", "their"}, {"it", "its"})
_OPENING_PRONOUNS = {"he", "she", "it", "they", "his", "her", "its", "their"}


def fault_note(graph: DocumentGraph, mark: Mark, better_index: int | None) -> str:
    """For a mark whose fault the model has named."""
    if mark.name is not None:
        return _name(graph, mark.index, mark.name)
    if mark.fault == "repeat":
        return _repeat(graph, mark.index, mark.related)
    if mark.fault == "contradiction":
        return _contradiction(graph, mark.related)
    if mark.fault == "order":
        return _order(graph, mark.index, better_index)
    if mark.fault == "reference":
        return _reference(graph, mark.index, mark.connective)
    notes = {"stray": _stray, "gap": _gap, "garbled": _garbled, "opening": _opening, "truncated": _truncated}
    return notes[mark.fault or ""](graph, mark.index)


def _quote_start(sentence: Sentence, limit: int = _MAX_QUOTED_WORDS) -> str:
    words = sentence.text.split()
    if len(words) <= limit:
        return f"“{sentence.text}”"
    return f"“{' '.join(words[:limit]).rstrip(',;:')}…”"


def _quote_nouns(sentence: Sentence, entities: Iterable[str], conjunction: str = "and") -> str:
    """The first few of these entities, as the sentence spells them."""
    forms = {m.entity: sentence.text[m.start : m.end] for m in sentence.mentions}
    words = [f"“{forms[entity]}”" for entity in dict.fromkeys(entities)]
    if len(words) > _MAX_QUOTED_NOUNS + 1:
        words[_MAX_QUOTED_NOUNS:] = [f"{len(words) - _MAX_QUOTED_NOUNS} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _dangling_word(graph: DocumentGraph, index: int) -> tuple[str, bool] | None:
    """The word that most likely refers to nothing, and whether it is a connective rather than an anaphor."""
    text, context = graph.sentences[index].text, graph.sentences[max(0, index - _LOOKBACK) : index]
    recent = {word.lower() for sentence in context for word in sentence.tokens}
    in_use = {form for forms in _PRONOUN_FORMS if forms & recent for form in forms}
    anaphors, connective = discourse.anaphors(text), discourse.connective(text)
    new = [anaphor for anaphor in anaphors if anaphor[0].lower() not in in_use]
    if connective and not any(text.count(" ", 0, anaphor.start()) < 4 for anaphor in new):
        return connective, True
    return ((new or anaphors)[0][0], False) if anaphors else None


def _reference(graph: DocumentGraph, index: int, is_connective: bool) -> str:
    connective = discourse.connective(graph.sentences[index].text)
    if is_connective:
        link = f"“{connective}”" if connective else "A linking word"
        return f"{link} promises a link to what comes before, and there is none. Drop it, or supply the link."
    word, is_link = _dangling_word(graph, index) or ("", True)
    what = (
        "It speaks of something that has not been introduced"
        if is_link
        else f"“{word}” has nothing clear to refer to"
    )
    return f"{what}. Name who or what is meant."


def _opening(graph: DocumentGraph, index: int) -> str:
    dangling = _dangling_word(graph, index) if discourse.refers_back(graph.sentences[index].text) else None
    cue = f": “{dangling[0]}” leans on something that has not been said" if dangling else ""
    return f"The text starts in mid-story{cue}. Introduce the subject first."


def _stray(graph: DocumentGraph, index: int) -> str:
    sentence, contexts = graph.sentences[index], graph.document.contexts
    if contexts and contexts[index]:
        return "It does not answer the question. Cut it, or say how it bears on what was asked."
    around = (*graph.sentences[max(0, index - 10) : index], *graph.sentences[index + 1 : index + 11])
    known = {mention.entity for neighbour in around for mention in neighbour.mentions}
    linked = {key for link in graph.links for key in (link.first, link.second)}
    phrases = [phrase for phrase in sentence.all_phrases() if phrase.key in linked]
    unlinked = [m for m in sentence.mentions if not any(p.start <= m.start < p.end for p in phrases)]
    new = [mention.entity for mention in unlinked if mention.entity not in known]
    nouns = f": nothing around it speaks of {_quote_nouns(sentence, new, 'or')}" if new else ""
    return f"It is off the subject{nouns}. Cut it, or say how it bears on the rest."


def _gap(graph: DocumentGraph, index: int) -> str:
    before = _quote_start(graph.sentences[index - 1])
    return f"It does not follow from {before} A step seems to be missing: add it, or start a new paragraph."


def _garbled(graph: DocumentGraph, index: int) -> str:
    text = graph.sentences[index].text
    if stutter := discourse.STUTTER.search(text):
        return f"It says “{stutter[1]}” twice in a row. Rewrite it."
    if unfinished := discourse.UNFINISHED.search(text):
        return f"It breaks off after “{unfinished[1]}”. Finish it."
    return "It does not make sense as a sentence: words seem to be missing, misplaced or wrong. Rewrite it."


def _truncated(graph: DocumentGraph, index: int) -> str:
    return f"It breaks off after “{' '.join(graph.sentences[index].text.split()[-3:])}”. Finish it."


def _repeat(graph: DocumentGraph, index: int, original: int | None) -> str:
    if original is None:
        return "It says again what was said. Cut it, or merge the two."
    is_copy = graph.sentences[original].text == graph.sentences[index].text
    how = "word for word" if is_copy else "in other words"
    return f"It repeats {_quote_start(graph.sentences[original])} {how}. Cut one, or merge the two."


def _contradiction(graph: DocumentGraph, other: int | None) -> str:
    if other is None:
        return "It is at odds with the rest of the text. Check its names, numbers and claims."
    # The detail at odds may be anywhere in that sentence.
    quoted = _quote_start(graph.sentences[other], _MAX_CONTRADICTED_WORDS)
    return f"It is at odds with {quoted} Check which is right."


def _order(graph: DocumentGraph, index: int, better_index: int | None) -> str:
    if better_index is None:
        return "It seems out of order with the sentences around it. Check that each comes after what it builds on."
    after = better_index if better_index > index else better_index - 1
    where = "at the start." if after < 0 else f"after {_quote_start(graph.sentences[after])}"
    return f"It is out of order, and fits better {where}"


def _name(graph: DocumentGraph, index: int, key: str) -> str:
    name = surface_form(graph.sentences[index], key)
    fact = ", ".join(next(known.fact for known in graph.known if known.key == key))
    # A fact may link it to a common noun, or to another name in two hops.
    if any(key in (link.first, link.second) for link in graph.links):
        return f"No one fact ties '{name}' to another name here. Your base has: {fact}."
    return f"Nothing ties '{name}' to this text. Your base has: {fact}."


def entity_note(
    graph: DocumentGraph, index: int, shared: Mapping[str, int], *, intrudes: bool, by_model: bool
) -> str:
    """For a mark with no named fault. `shared` has the sentence in which each of its entities was last seen."""
    note, first_word = _entity_overlap(graph, index, shared), graph.sentences[index].tokens[0]
    if not by_model and first_word.lower() in _OPENING_PRONOUNS:
        note += f" It opens with “{first_word}”, and this method does not follow pronouns."
    return f"{note} Sentence {index + 2} follows better without it." if intrudes else note


def _entity_overlap(graph: DocumentGraph, index: int, shared: Mapping[str, int]) -> str:
    sentence = graph.sentences[index]
    if index == 0:
        return "The model finds it a poor opening."
    if copies := [i for i in range(index) if graph.sentences[i].text == sentence.text]:
        return f"It repeats sentence {copies[-1] + 1} word for word."
    if not sentence.mentions:
        return "It has no noun to tie it to an earlier sentence."
    if not shared:
        nouns = _quote_nouns(sentence, (mention.entity for mention in sentence.mentions))
        return f"It shares no noun with any earlier sentence, and brings in {nouns}."
    nearest = max(shared.values())
    nouns = _quote_nouns(sentence, (entity for entity, i in shared.items() if i == nearest))
    if nearest == index - 1:
        return f"It shares {nouns} with sentence {index}, yet the model finds that it follows poorly."
    return f"It shares no noun with sentence {index}, and goes back to sentence {nearest + 1} for {nouns}."


def link_note(facts: Sequence[Evidence]) -> str:
    """For a sentence's nearest link, whose facts come first."""
    phrase, earlier = facts[0].phrase, facts[0].earlier_phrase
    nearest = [fact for fact in facts if (fact.phrase, fact.earlier_phrase) == (phrase, earlier)]
    triples = (f"{fact.subject}, {fact.predicate or 'is related to'}, {fact.object}" for fact in nearest[:2])
    return f"“{phrase}” links back to “{earlier}” by: {'; '.join(triples)}."
