"""The stage that sees the whole document: which of its names stand for one thing.

Nothing here depends on the order of the sentences. Pronouns do, and so are left to `graph/coreference.py`.
"""

from dataclasses import replace

from ..graph import Document
from .acronyms import acronyms
from .people import full_names


def resolved(document: Document) -> Document:
    """The document with its acronyms, and with each short form of a name keyed by the fullest that it gives."""
    full = full_names({p.key for sentence in document.sentences for p in sentence.phrases if p.proper})
    sentences = tuple(
        s._replace(
            phrases=tuple(p._replace(key=full.get(p.key, p.key)) if p.proper else p for p in s.phrases)
        )
        for s in (document.sentences if full else ())
    )
    document = replace(document, sentences=sentences or document.sentences)
    return replace(document, acronyms=acronyms(document))
