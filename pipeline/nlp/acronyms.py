"""The acronyms of a document, and what it says they stand for."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ..graph import Document, Sentence, names

_IN_BRACKETS = re.compile(r"""\(\s*["']?((?:[A-Z][a-z&.]?){2,8})["']?\s*[),;]""")
_WORD = re.compile(r"[^\W_]+")
# These need no introduction, so a name that happens to have their initials is not what they mean.
_WELL_KNOWN = frozenset({"us", "uk", "eu", "un", "tv", "pm", "am", "ad", "bc", "pc", "ii", "iv", "ok", "ai"})


def _initials(words: list[str]) -> set[str]:
    return {"".join(w[0] for w in words), "".join(w[0] for w in words if w not in names.LINKING_WORDS)}


def _defined(sentence: Sentence) -> Iterator[tuple[str, str]]:
    """As in `natural language processing (NLP)`."""
    for found in _IN_BRACKETS.finditer(sentence.text):
        before, letters = sentence.text[: found.start()].rstrip(), re.sub("[^A-Z]", "", found[1]).lower()
        words = _WORD.findall(before[-200:].lower())
        spelt = any(letters in _initials(words[-size:]) for size in range(2, len(letters) + 4))
        if spelt and (ending := [p for p in sentence.phrases if p.end == len(before)]):
            yield names.normalise(found[1]), min(ending, key=lambda phrase: phrase.start).key


def acronyms(document: Document) -> tuple[tuple[str, str], ...]:
    """Pairs of phrase keys: an acronym, and its long form. One that fits two long forms is left out."""
    phrases = [
        (phrase, s.text[phrase.start : phrase.end]) for s in document.sentences for phrase in s.phrases
    ]
    capitals = {
        phrase.key for phrase, text in phrases if text.isupper() and len(phrase.key) > 1
    } - _WELL_KNOWN
    spelt = defaultdict(set)
    for key in {phrase.key for phrase, _ in phrases if phrase.proper} if capitals else ():
        for letters in _initials(key.split()) & capitals:
            spelt[letters].add(key)
    found = {short: min(keys) for short, keys in spelt.items() if len(keys) == 1}
    defined = sorted(
        pair for sentence in document.sentences if "(" in sentence.text for pair in _defined(sentence)
    )
    return tuple(sorted((short, full) for short, full in (found | dict(defined)).items() if short != full))
