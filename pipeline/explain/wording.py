"""The plain lines of an explanation. Each clause reports something found in the graph or by the method.

Notes are for people, so they count sentences from 1.
"""

from collections.abc import Iterable, Mapping

from ..graph import DocumentGraph, Sentence
from .trials import Shuffled

_PRONOUNS = frozenset({"he", "she", "it", "they", "his", "her", "its", "their"})
_MOST_QUOTED = 3


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quoted(sentence: Sentence, entities: Iterable[str], joint: str = "and") -> str:
    """The first few of these nouns, as the sentence spells them."""
    spelt = {m.entity: sentence.text[m.start : m.end] for m in sentence.mentions}
    words = [f"“{spelt[entity]}”" for entity in dict.fromkeys(entities)]
    if len(words) > _MOST_QUOTED + 1:
        words[_MOST_QUOTED:] = [f"{len(words) - _MOST_QUOTED} more"]
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _ties(graph: DocumentGraph, index: int, shared: Mapping[str, int]) -> str:
    sentence, previous = graph.sentences[index], index - 1
    if index == 0:
        return "The model finds it a poor opening."
    copies = [i for i in range(index) if graph.sentences[i].text == sentence.text]
    if copies:
        return f"It repeats sentence {copies[-1] + 1} word for word."
    nearest = max(shared.values(), default=None)
    nouns = quoted(sentence, (e for e, i in shared.items() if i == nearest)) if shared else ""
    if nearest == previous:
        return f"It shares {nouns} with sentence {index}, yet the model finds that it follows poorly."
    if nearest is not None:
        return (
            f"It shares no noun with sentence {index}, and goes back to sentence {nearest + 1} for {nouns}."
        )
    if not sentence.mentions:
        return "It has no noun to tie it to an earlier sentence."
    new = quoted(sentence, (mention.entity for mention in sentence.mentions))
    return f"It shares no noun with any earlier sentence, and brings in {new}."


def note(
    graph: DocumentGraph, index: int, shared: Mapping[str, int], *, intrudes: bool, by_model: bool
) -> str:
    """Why a weak sentence is marked."""
    parts = [_ties(graph, index, shared)]
    opening = graph.sentences[index].tokens[0]
    if not by_model and opening.lower() in _PRONOUNS:
        parts.append(f"It opens with “{opening}”, and this method does not follow pronouns.")
    if intrudes:
        parts.append(f"Sentence {index + 2} follows better without it.")
    return " ".join(parts)


def summary(size: int, weak: int, trial: Shuffled | None, *, by_model: bool, verdict: str | None) -> str:
    if not weak and verdict not in (None, "sound"):
        found = "No one sentence is weak, but together they follow poorly."
    elif not weak:
        found = "No sentence is weak." if by_model else "Every sentence after the first has an edge back."
    elif by_model:
        found = f"{weak:,} of {size:,} sentences {'is' if weak == 1 else 'are'} weak."
    else:
        found = f"{weak:,} of {size:,} sentences {'has' if weak == 1 else 'have'} no edge to an earlier one."
    if trial is None:
        return found
    order = "The order" if trial.sentences == size else f"The order of the first {trial.sentences}"
    tied = f", and ties with {trial.tied}" if trial.tied else ""
    return f"{found} {order} is better than {trial.beaten} of {_counted(trial.shuffles, 'shuffle')}{tied}."
