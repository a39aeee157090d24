"""What counts as prose in a formatted document: one rule for every format."""

import logging

from ..prose import ends_sentence
from . import limits
from .model import Prose
from .places import NOWHERE

log = logging.getLogger("coherence")


class Paragraphs:
    """Gathers a document's prose into plain text, with a blank line between paragraphs."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._kept: list[str] = []
        self._sections: set[int] = set()
        self._characters = 0
        self._in_tables = 0

    def add(self, text: str, *, is_item: bool = False, is_bold: bool = False) -> None:
        """A list item, or a line all in bold as a makeshift heading is, counts only if it is a sentence."""
        text = text.strip()
        if text and (ends_sentence(text) or not (is_item or is_bold)):
            self._characters += len(text)
            limits.check_document(self._characters)
            self._kept.append(text)
        elif text and not is_item:
            self.skip_heading()

    def skip_heading(self) -> None:
        self._sections.add(self._characters + 2 * len(self._kept))

    def skip_table(self, characters: int) -> None:
        self._in_tables += characters

    def prose(self) -> Prose:
        if self._in_tables > self._characters:
            log.warning("Most of the text in %s is in tables, which are not scored.", self._name)
        return Prose("\n\n".join(self._kept), NOWHERE, tuple(sorted(self._sections)))
