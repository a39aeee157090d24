"""Where the sentences of a parsed paragraph end."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

_NUMBERS = r"[0-9]{1,3}(?: ?[-–,;] ?[0-9]{1,3}){0,20}"
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_BRACKETED = (
    rf"\[(?:{_NUMBERS}(?:, ?[^\[\]]{{1,20}})?|[a-z]|(?:note|nb) [0-9]{{1,3}}|[\^@][^\[\]]{{1,80}}"
    r"|[a-z ]{3,30}(?: needed|\?)|[A-Z][A-Za-z+]{1,6}[0-9]{2}[a-z]?)\](?:: ?[0-9][-–0-9]{0,8})?"
)
# A bare number counts only after a word, so that `3.5` and `v1.2` stay whole.
_GLUED = (
    rf"{_BRACKETED}|[{_RAISED}][{_RAISED},⁻–-]{{0,20}}|[†‡]|\({_NUMBERS}\)"
    rf"""|(?:(?<=[a-z]{{3}}\.)|(?<=[.!?]["'”’])|(?<=[)%]\.)){_NUMBERS.replace(" ?", "")}"""
)
_AUTHOR_AND_YEAR = (
    r"[(\[](?:see |cf\. )?[A-Z][^()\[\]]{1,60}? (?:1[5-9]|20)[0-9]{2}[a-z]?(?:[,;:][^()\[\]]{1,80})?[)\]]"
)
# What may follow a sentence's stop: closing quotes and brackets, then citation marks.
AFTER_STOP = (
    rf"""["')\]”’»]*+(?:{_GLUED}){{0,20}}+(?P<apart>(?:,? ?{_BRACKETED}| {_AUTHOR_AND_YEAR}){{0,20}}+)"""
)
# For the tokenizer, which would take `tower.[4` for a word.
CITATION_SUFFIX = rf"""(?:(?<=[^\s\[])(?:{_BRACKETED})|(?<=[.,;:!?"')])(?:{_GLUED}))"""

_FORMULA = r"\$(?=[^\s0-9$])[^$]{0,200}?(?<=\S)\$(?![0-9])|\\\(.{1,200}?\\\)"
_END = re.compile(rf"{_FORMULA}|(?P<stop>[.?!…]){AFTER_STOP}(?= |$)")
_WORD_BEFORE = re.compile(r"(?:[^\W_]+\.)*[^\W_]*$")
_LABEL = re.compile(r"[(\[§]?(?:[A-Z]{0,2}[-.]?[0-9]|[IVX]{2,}\b|[B-HJ-Z]\b)")
OPENER = re.compile(
    r"""["'(]*(?:The|This|That|These|Those|There|Then|Thus|Therefore|Hence|However|Moreover|Here|It|Its|He|His"""
    r"|She|Her|We|Our|They|Their|You|Your|In|On|At|For|From|With|But|And|If|When|While|Since|After|Although"
    r"|As|An|A(?= [a-z])|So|Now|Let|Each|Both|Some|Many|Most|What|To|By)(?![\w.-])"
)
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


def sentence_spans(
    words: Sequence[str], starts: Sequence[int], breaks: Sequence[int]
) -> Iterator[tuple[int, int]]:
    """Token ranges of the sentences. A sentence ends only at a stop, with its marks, followed by a space.

    `starts` are the words' offsets, and `breaks` is 1 where the parser begins a sentence.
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
        is_parsed = 1 in breaks[bisect_left(starts, stop + 1) : following + 1]
        before, after = text[max(starts[first], stop - 30) : stop], text[end + 1 : end + 60]
        if following < len(words) and _ends_sentence(before, text[stop:end], after, is_parsed):
            yield first, following
            first = following
    if first < len(words):
        yield first, len(words)


def _ends_sentence(before: str, stop: str, after: str, is_parsed: bool) -> bool:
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
        return is_parsed or (is_cited and is_capital)
    word = found[0] if (found := _WORD_BEFORE.search(before)) else ""
    if stop == "." and (_NEVER_LAST.fullmatch(word) or _ITEM_NUMBER.search(before)):
        return False
    if OPENER.match(after):
        return True
    if _BEFORE_A_LABEL.fullmatch(word) and (_LABEL.match(after) or stop[1:].isdigit()):
        return False
    if _BEFORE_A_WORD.fullmatch(word):
        return is_parsed and after.lstrip("\"'")[:1].isupper()
    is_plain = "." not in word and (len(word) > 4 or (len(word) > 2 and word.islower()))
    return is_parsed or (is_capital and (is_plain or is_cited or bool(_VARIABLE.fullmatch(word))))
