"""One sentence, spoilt as writers and generators spoil them. Each way gives None where it does not apply."""

import re
from collections.abc import Mapping, Sequence
from random import Random

from ...graph import SUBJECT, Sentence
from . import cues

_PAIRS = (
    "big large, small little, many numerous, often frequently, begin start, began started, show reveal, "
    "showed revealed, said stated, says states, help assist, use employ, used employed, need require, "
    "needs requires, get obtain, about around, because since, also too, very extremely, important vital, "
    "people individuals, make create, made created, found discovered, called named, usually normally, "
    "may might, must should, can could, several various, main chief, new fresh, great major, however but, "
    "went travelled, asked requested, told informed, wanted wished, almost nearly, only just, each every"
)
_SYNONYMS = {a: b for pair in _PAIRS.split(", ") for a, b in (pair.split(), pair.split()[::-1])}
_FEMININE = {"he": "she", "him": "her", "his": "her", "himself": "herself"}
_MASCULINE = {"she": "he", "her": "his", "herself": "himself"}
_WORD = re.compile(r"[A-Za-z]+")
_CLAUSE = re.compile(r",\s+|;\s+|\s+(?=(?:because|when|after|while|although|if|before|so that)\s)")
_ARTICLES = ("", "the ", "a ", "an ")


def _replaced(text: str, words: Mapping[str, str]) -> str:
    def other(found: re.Match[str]) -> str:
        word = words.get(found[0].lower())
        return found[0] if word is None else word.capitalize() if found[0].istitle() else word

    return _WORD.sub(other, text)


def _finished(words: Sequence[str]) -> str:
    text = " ".join(words).strip(" ,;:")
    return text[:1].upper() + text[1:] + ("" if text.rstrip("\"')")[-1:] in ".?!" else ".")


def _within(sentence: Sentence) -> str:
    """The text as it would stand after other words."""
    text = sentence.text
    named = any(p.proper and p.start == 0 for p in sentence.phrases) or re.match(r"I\b|\w[A-Z]", text)
    return text if named else text[:1].lower() + text[1:]


def reworded(sentence: Sentence, rng: Random) -> str | None:
    """The same thing said again: clauses turned round or cut, and common words exchanged."""
    clauses = _CLAUSE.split(_within(sentence).rstrip(".!?"))
    if len(sentence.tokens) < 6:
        return None
    if len(clauses) > 1:
        cut = rng.randrange(1, len(clauses))
        first, second = ", ".join(clauses[:cut]), ", ".join(clauses[cut:])
        longer = max(first, second, key=len)
        clauses = [longer] if rng.random() < 0.5 and longer.count(" ") > 4 else [f"{second},", first]
    return _finished([_replaced(" ".join(clauses), _SYNONYMS)])


def merged(sentence: Sentence, other: Sentence, rng: Random) -> str | None:
    """A few words of one sentence, run into most of another: how summarisers repeat themselves."""
    kept, added = sentence.text.split(), other.text.split()
    if len(kept) < 10 or len(added) < 5:
        return None
    return _finished(added[: rng.randint(2, len(added) // 2)] + kept[rng.randint(1, len(kept) // 3) :])


def garbled(sentence: Sentence, other: Sentence, rng: Random) -> str | None:
    words, donor = sentence.text.split(), other.text.split()
    if len(words) < 7:
        return None
    cut, span = rng.randint(2, len(words) - 4), rng.randint(2, 4)
    scrambled = words[cut - 1 : cut + span + 1]
    ways = [
        words[:cut] + donor[rng.randint(1, max(1, len(donor) - 3)) :],  # spliced
        words[:cut] + donor[rng.randint(1, max(1, len(donor) // 2)) :],
        words[: cut + span - 1] + words[cut - 1 :],  # stuttering
        words[:cut] + words[cut + span :],  # with words lost
        words[: cut - 1] + rng.sample(scrambled, len(scrambled)) + words[cut + span + 1 :],
    ]
    # Only a stop after a small word is sure to leave a sentence unfinished.
    if ends := [i for i in range(3, len(words) - 1) if words[i].islower() and len(words[i]) <= 3]:
        ways.append(words[: rng.choice(ends) + 1])
    text = _finished(rng.choice(ways))
    return text if text != sentence.text else None


def senseless(sentence: Sentence, nouns: Mapping[str, str]) -> str | None:
    """Sound grammar about the wrong things."""
    text = _replaced(sentence.text, nouns)
    return text if sum(word.lower() in nouns for word in _WORD.findall(sentence.text)) > 1 else None


def dangling(sentence: Sentence, before: Sequence[Sentence], rng: Random) -> str | None:
    """A pronoun or a connective with nothing to refer to."""
    text = sentence.text
    said = {word.lower() for earlier in before for word in earlier.tokens}
    ways = []
    for gendered, opposite in (_FEMININE, _MASCULINE), (_MASCULINE, _FEMININE):
        leading = {word.lower() for word in sentence.tokens[:4]}
        if leading & {"he", "she"} & gendered.keys() and not (said | leading) & opposite.keys():
            ways.append(_replaced(text, gendered))
    subject = next((p for p in sentence.phrases if p.role == SUBJECT), None)
    if subject and text[: subject.start].lower() in _ARTICLES:
        name, rest = text[subject.start : subject.end], text[subject.end :]
        if name.split()[-1].lower() not in said and re.match(
            r" (?!of|in|for|and|with|that|who|from)[a-z]", rest
        ):
            plural = not subject.proper and name.endswith("s") and not name.endswith("ss")
            absent = [
                pronoun
                for pronoun, forms in (("He", _FEMININE), ("She", _MASCULINE))
                if not said & forms.keys()
            ]
            ways += [rng.choice(["They", "These"] if plural else [*absent, *absent, "It"]) + rest] * 2
            if not subject.proper and rng.random() < 0.3:
                pointer = rng.choice(["These" if plural else "This", "The other", "The latter"])
                ways.append(f"{pointer} {name[:1].lower()}{name[1:]}{rest}")
    if text[:1].isalpha() and not cues.connective(text) and rng.random() < 0.2:
        ways.append(f"{rng.choice(cues.CONNECTIVES)}, {_within(sentence)}")
    return rng.choice(ways) if ways else None
