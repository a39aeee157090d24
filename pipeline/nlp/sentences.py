"""Segmentation: where sentences end, and which of them begin paragraphs and sections."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from ..graph import Break, Sentence
from ..readers import Passage
from ..readers.punctuation import AFTER_STOP, OPENER
from ..readers.text import clean, ends_sentence

_FORMULA = r"\$(?=[^\s0-9$])[^$]{0,200}?(?<=\S)\$(?![0-9])|\\\(.{1,200}?\\\)"
_END = re.compile(rf"{_FORMULA}|(?P<stop>[.?!…]){AFTER_STOP}(?= |$)")
_WORD_BEFORE = re.compile(r"(?:[^\W_]+\.)*[^\W_]*$")
_LABEL = re.compile(r"[(\[§]?(?:[A-Z]{0,2}[-.]?[0-9]|[IVX]{2,}\b|[B-HJ-Z]\b)")
_SPEECH_VERB = re.compile(
    r"(?:said|says?|thought|began|told|tells|wrote|writes|crie[ds]|replie[ds]|querie[ds]|snapp?(?:ed|s)|begg?(?:ed|s)"
    r"|(?:ask|shout|yell|call|whisper|mutter|murmur|exclaim|demand|scream|answer|wonder|add|gasp|hiss|growl|roar"
    r"|bellow|shriek|repeat|insist|plead|protest|order|warn|echo|sigh|groan|blurt|stammer|suggest|offer|bark"
    r"|interrupt|respond|retort|sobb|wail|prompt|press|joke|tease|inquire|enquire|urge|continue|breathe)(?:e?[ds]))"
    r"\b(?! nothing| that\b)"
)
# A tag in lower case needs no list. One that opens with a name can be told from a new sentence only by its verb.
_SPEECH_TAG = re.compile(rf"(?:[A-Z][\w.'-]* ){{1,3}}(?:\w+ly |had |would )?{_SPEECH_VERB.pattern}")
_NEVER_LAST = re.compile(
    r"(?i:cf|e\.g|i\.e|viz|vs|approx|incl|excl|esp|w\.r\.t|a\.k\.a)|Mrs?|Ms|Drs?|Prof|Mlle|Mme|Messrs|Rev|Hon"
)
_BEFORE_A_LABEL = re.compile(
    r"(?:fig|tab|tbl|eqn?|sect?|ch|chap|ref|no|vol|pp?|ca?|app|appx|alg|thm|lem|def|prop|cor|suppl?|art|para|pt"
    r"|ex|exp|col|ed|est|ver)s?",
    re.IGNORECASE,
)
_BEFORE_A_WORD = re.compile(r"al|etc|resp|ibid|spp?|var|ff|eds?|[Ff]igs?|Suppl?")
# Also born, circa, died, married, page, reigned and versus.
_VARIABLE = re.compile(r"(?![bcdmprv])[a-zα-ω]")
_ITEM_NUMBER = re.compile(r"(?:^|[:;] )\(?(?:[0-9]{1,2}|[a-h])$")
_LINE_BREAK = re.compile(r"[\r\n\v\x85\u2028]")
_HEADING_WORDS = 12


def sentence_spans(
    words: Sequence[str], starts: Sequence[int], parser_starts: Sequence[int]
) -> Iterator[tuple[int, int]]:
    """Token ranges of the sentences. A sentence ends only at a stop, with its marks, followed by a space.

    `starts` are the words' offsets, and `parser_starts` is 1 where the parser begins a sentence.
    """
    ends = [*starts[1:], 0] if words else []
    text = "".join(word.ljust(end - start) for word, start, end in zip(words, starts, ends, strict=True))
    first = 0
    for found in _END.finditer(text):
        if not found["stop"]:
            continue
        stop, end = found.span()
        # In `It fell. [3] gives the cause` the mark opens a sentence.
        if found["apart"].startswith(" ") and text[end + 1 : end + 2].islower():
            end = found.start("apart")
        following = bisect_left(starts, end)
        parser_splits = 1 in parser_starts[bisect_left(starts, stop + 1) : following + 1]
        before, after = text[max(starts[first], stop - 30) : stop], text[end + 1 : end + 60]
        if following < len(words) and _is_boundary(before, text[stop:end], after, parser_splits):
            yield first, following
            first = following
    if first < len(words):
        yield first, len(words)


def _is_boundary(before: str, stop: str, after: str, parser_splits: bool) -> bool:
    """The parser errs both ways beside abbreviations and citations, so plain cases are decided here."""
    is_capital = after.lstrip("\"'(")[:1].isupper()
    is_cited = bool(stop[1:].strip("\"')]”’»"))
    if stop[1:2] in ('"', "'", ")", "»") and not is_cited:
        if after[:1].islower() and (stop[0] != "." or _SPEECH_VERB.match(after)):
            return False
        if stop[0] != "." and stop[1] != ")" and _SPEECH_TAG.match(after) and not OPENER.match(after):
            return False
        if stop[0] != "." and OPENER.match(after):
            return True
    if stop[0] != "." or before.endswith("."):
        return parser_splits or (is_cited and is_capital)
    word = found[0] if (found := _WORD_BEFORE.search(before)) else ""
    if stop == "." and (_NEVER_LAST.fullmatch(word) or _ITEM_NUMBER.search(before)):
        return False
    if OPENER.match(after):
        return True
    if _BEFORE_A_LABEL.fullmatch(word) and (_LABEL.match(after) or stop[1:].isdigit()):
        return False
    if _BEFORE_A_WORD.fullmatch(word):
        return parser_splits and after.lstrip("\"'")[:1].isupper()
    is_plain = "." not in word and (len(word) > 4 or (len(word) > 2 and word.islower()))
    return parser_splits or (is_capital and (is_plain or is_cited or bool(_VARIABLE.fullmatch(word))))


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


def paragraph_breaks(
    text: Passage, sentences: Sequence[Sentence], blocks: Mapping[int, Break]
) -> tuple[Break, ...]:
    """What comes before each sentence. `blocks` are the sentences that open a paragraph or a list item."""
    if text.sentences is not None or not sentences:
        return ()
    lines = _lines_as_paragraphs(text.content, sentences) if len(blocks) < 2 else ()
    opening = dict.fromkeys(lines, Break.PARAGRAPH) | dict(blocks)
    found = [opening.get(i, Break.NONE) for i in range(len(sentences))]
    starts = [sentence.start for sentence in sentences]
    for offset in text.sections:
        if (i := bisect_left(starts, offset)) < len(found):
            found[i] = Break.SECTION
    # Plain text marks no heading, greeting or signature: each is a short line that is not a sentence.
    alone = (i for i in opening if opening[i] != Break.ITEM and (i + 1 in opening or i + 1 == len(found)))
    labels = [i for i in alone if _is_label(sentences[i])]
    if len(found) - len(labels) >= 2:
        for i in labels:
            found[i] = Break.LABEL
    return tuple(found)


def by_sentence(texts: Iterable[tuple[int, str]], sentences: Sequence[Sentence]) -> tuple[str, ...]:
    """For each sentence, the headings or questions whose offsets are just before it. Empty if there are none."""
    starts, found = [sentence.start for sentence in sentences], [list[str]() for _ in sentences]
    for offset, text in texts:
        if (i := bisect_left(starts, offset)) < len(found) and (cleaned := clean(text)):
            found[i].append(cleaned)
    return tuple(map(": ".join, found)) if any(found) else ()
