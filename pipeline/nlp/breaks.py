"""Where a text's paragraphs and sections begin, among its sentences."""

import re
from bisect import bisect_left
from collections.abc import Collection, Sequence
from itertools import pairwise

from ..graph import Break, Sentence
from ..readers import Passage
from ..readers.text import ends_sentence

_LINE_BREAK = re.compile(r"[\r\n\v\x85\u2028]")
_HEADING_WORDS = 12


def _lines_as_paragraphs(content: str, sentences: Sequence[Sentence]) -> set[int]:
    """Some texts put each paragraph on one line. Wrapped ones, and those with a sentence a line, do not."""
    if any(_LINE_BREAK.search(content, s.start, s.end) for s in sentences):
        return set()
    pairs = enumerate(pairwise(sentences), 1)
    lines = {i for i, (before, after) in pairs if _LINE_BREAK.search(content, before.end, after.start)}
    return lines if len(lines) < len(sentences) - 1 else set()


def _is_label(sentence: Sentence) -> bool:
    text = sentence.text.rstrip("*_")
    return len(text.split()) <= _HEADING_WORDS and not ends_sentence(text) and not text.endswith(":")


def breaks(text: Passage, sentences: Sequence[Sentence], blocks: Collection[int]) -> tuple[Break, ...]:
    """What comes before each sentence. `blocks` are the sentences that open a paragraph or a list item."""
    if text.sentences is not None or not sentences:
        return ()
    opening = set(blocks) if len(blocks) > 1 else {0} | _lines_as_paragraphs(text.content, sentences)
    found = [Break.PARAGRAPH if i in opening else Break.NONE for i in range(len(sentences))]
    starts = [sentence.start for sentence in sentences]
    for offset in text.sections:
        if (i := bisect_left(starts, offset)) < len(found):
            found[i] = Break.SECTION
    # Plain text marks no heading, greeting or signature: each is a short line that is not a sentence.
    labels = [i for i in opening if (i + 1 in opening or i + 1 == len(found)) and _is_label(sentences[i])]
    if len(found) - len(labels) >= 2:
        for i in labels:
            found[i] = Break.LABEL
    return tuple(found)
