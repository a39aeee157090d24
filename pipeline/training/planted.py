"""Texts with planted faults, parsed and linked afresh so that no trace of the planting is left in the graph."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..errors import InputError
from ..graph import Document, DocumentGraph
from ..models.reading.planting import Draft
from ..nlp.parser import Parser
from ..readers import Passage


def graphs(
    drafts: Sequence[Draft], parser: Parser, link: Callable[[Document], DocumentGraph]
) -> list[DocumentGraph]:
    sentences = [tuple(line.text for line in draft.lines) for draft in drafts]
    documents = parser.parse([Passage("A planted text", "", "\n".join(given), given) for given in sentences])
    made = []
    for draft, document in zip(drafts, documents, strict=True):
        if isinstance(document, InputError):
            raise document
        made.append(link(replace(document, breaks=tuple(draft.breaks))))
    return made
