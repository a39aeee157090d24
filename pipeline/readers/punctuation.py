"""Patterns at the edges of a sentence, which paragraph and sentence segmentation share."""

import re

_NUMBERS = r"[0-9]{1,3}(?: ?[-–,;] ?[0-9]{1,3}){0,20}"
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_BRACKETED = (
    rf"\[(?:{_NUMBERS}(?:, ?[^\[\]]{{1,20}})?|[a-z]|(?:note|nb) [0-9]{{1,3}}|[\^@][^\[\]]{{1,80}}"
    r"|[a-z ]{3,30}(?: needed|\?)|[A-Z][A-Za-z+]{1,6}[0-9]{2}[a-z]?)\](?:: ?[0-9][-–0-9]{0,8})?"
)
# A bare number counts only after a word, so that `3.5` and `v1.2` stay whole.
_ATTACHED = (
    rf"{_BRACKETED}|[{_SUPERSCRIPTS}][{_SUPERSCRIPTS},⁻–-]{{0,20}}|[†‡]|\({_NUMBERS}\)"
    rf"""|(?:(?<=[a-z]{{3}}\.)|(?<=[.!?]["'”’])|(?<=[)%]\.)){_NUMBERS.replace(" ?", "")}"""
)
_AUTHOR_AND_YEAR = (
    r"[(\[](?:see |cf\. )?[A-Z][^()\[\]]{1,60}? (?:1[5-9]|20)[0-9]{2}[a-z]?(?:[,;:][^()\[\]]{1,80})?[)\]]"
)
# What may follow terminal punctuation: closing quotes and brackets, then citation marks.
AFTER_STOP = (
    rf"""["')\]”’»]*+(?:{_ATTACHED}){{0,20}}+(?P<apart>(?:,? ?{_BRACKETED}| {_AUTHOR_AND_YEAR}){{0,20}}+)"""
)
# For the tokenizer, which would take `tower.[4` for a word.
CITATION_SUFFIX = rf"""(?:(?<=[^\s\[])(?:{_BRACKETED})|(?<=[.,;:!?"')])(?:{_ATTACHED}))"""
# Words whose capital shows that a sentence begins.
OPENER = re.compile(
    r"""["'(]*(?:The|This|That|These|Those|There|Then|Thus|Therefore|Hence|However|Moreover|Here|It|Its|He|His"""
    r"|She|Her|We|Our|They|Their|You|Your|In|On|At|For|From|With|But|And|If|When|While|Since|After|Although"
    r"|As|An|A(?= [a-z])|So|Now|Let|Each|Both|Some|Many|Most|What|To|By)(?![\w.-])"
)
