"""What the model can judge: which documents, and in them which sentences, in which sections."""

import re

from ...graph import Break, Document, Sentence
from ...readers.text import looks_english

_WORD = re.compile(r"[^\W\d_]+")
_CODE = re.compile(r"[{}=<>|\\_^~*#]|\w[(\[]|[)\]][;:]|\w\.[a-z]\w+|\(\)|;$| --?[a-z]")
_STOP = re.compile(r"[.!?][\"')\]]*$")
_SMALL_WORDS = (
    "a an the of to in on at by for with from and or but not no is are was were be been has have had do does "
    "did will would can could may must it its he she they we you i me my his her their our your him them us "
    "this that these those there here then than as if so when while which who what how why up down out off "
    "back away over into until after before about all each some more very too again now"
)
_SMALL = frozenset(_SMALL_WORDS.split())


def _counts(text: str) -> tuple[list[str], int, int]:
    """Its words, how many of those are small ones, and its signs of code."""
    words = [word.lower() for word in _WORD.findall(text)]
    return words, sum(word in _SMALL for word in words), len(_CODE.findall(text))


def is_code(sentence: Sentence) -> bool:
    """Or figures. Prose that only names a function or two is neither."""
    words, small, signs = _counts(sentence.text)
    most = max(3, 1.5 * small) if _STOP.search(sentence.text) else max(1, 0.6 * small)
    return signs > most or sum(map(len, words)) < 0.25 * len(sentence.text)


def unjudgeable(document: Document) -> str | None:
    """Why a verdict on this document would mean nothing."""
    sentences = document.sentences
    text = " ".join(sentence.text for sentence in sentences)
    words, small, signs = _counts(text)
    if signs > max(10, small) or 2 * sum(
        len(sentence.text) for sentence in sentences if is_code(sentence)
    ) > len(text):
        return "No verdict: it is mostly code or figures, and the model judges prose."
    if not looks_english(text):
        return "No verdict: it does not look like English, which is all that the model reads."
    nouns, stops = sum(len(s.mentions) for s in sentences), sum(bool(_STOP.search(s.text)) for s in sentences)
    # A few terse sentences can do without small words, so long as they are sentences.
    terse = (
        2 * len(sentences) <= len(words) < 30 and 2 * stops >= len(sentences) and nouns <= 0.6 * len(words)
    )
    if small < 0.08 * len(words) and not terse:
        return "No verdict: it looks like a list of words, and the model judges English sentences."
    return None


def sections(document: Document) -> list[list[int]]:
    """The sentences that are read together. A heading may change the subject, so it starts afresh."""
    found: list[list[int]] = [[]]
    for i, (sentence, before) in enumerate(zip(document.sentences, document.layout(), strict=True)):
        skipped = before == Break.LABEL or is_code(sentence)
        if skipped or before == Break.SECTION:
            found.append([])
        if not skipped:
            found[-1].append(i)
    if sum(map(len, found)) < 2:
        return [list(range(len(document.sentences)))]
    return [section for section in found if section]
