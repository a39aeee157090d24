"""Words that a typesetter broke at the end of a line, made whole."""

import json
import re
from functools import cached_property

from ..nlp.spacy_model import model_path

_HEAD = re.compile(r"(?<![^\W\d_])([^\W\d_]{1,40})[-\u2010]$")
_TAIL = re.compile(r"[^\W\d_]+")
_BROKEN = re.compile(r"\b([^\W\d_]+)[-\u2010]\n([^\W\d_]+)")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)?")
_ENDING = re.compile(r"(?:[ts]ion|ing|ment|ness|ture|[ae]nce|ity|ly|ed|ous|tive)s?")


class Hyphens:
    """Tells a typesetter's hyphen from a writer's, by the document's other words and then by the parser's."""

    def __init__(self, content: str) -> None:
        self._broken = _BROKEN.findall(content.lower())
        self._words = set(_WORD.findall(_BROKEN.sub(" ", content).lower()))

    def is_break(self, line: str, following: str) -> bool:
        start, end = _HEAD.search(line[-60:]), _TAIL.match(following)
        if not start or not end or (end[0][0].isupper() and not (start[1] + end[0]).isupper()):
            return False
        head, tail = start[1].lower(), end[0].lower()
        if f"{head}-{tail}" in self._words or tail in ("and", "or", "to"):
            return head + tail in self._words and tail == "or"
        if self._is_word(head + tail) or _ENDING.fullmatch(tail):
            return True
        is_head = self._is_word(head) or (len(head) > 6 and head.endswith("ly"))
        is_compound = is_head and self._is_word(tail) and (len(tail) > 3 or tail in self._words)
        # Word processors break lines only at hyphens that were there already.
        return not is_compound and self._breaks_words

    def _is_word(self, word: str) -> bool:
        return word in self._words or word in self._vocabulary

    @cached_property
    def _breaks_words(self) -> bool:
        return any(self._is_word(head + tail) or _ENDING.fullmatch(tail) for head, tail in self._broken)

    @cached_property
    def _vocabulary(self) -> set[str]:
        return set(json.loads((model_path() / "vocab" / "strings.json").read_text(encoding="utf-8")))
