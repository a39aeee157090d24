"""The stage that sees the whole document: which of its names stand for one thing."""

from dataclasses import replace

from ..graph import Document, names


def resolved(document: Document) -> Document:
    """The document with each short name and acronym keyed by the full name that it gives for it."""
    proper = [(p.key, s.text[p.start : p.end]) for s in document.sentences for p in s.phrases if p.proper]
    full = names.full_names((key for key, _ in proper), (key for key, text in proper if text.isupper()))
    if not full:
        return document
    sentences = tuple(
        s._replace(
            phrases=tuple(p._replace(key=full.get(p.key, p.key)) if p.proper else p for p in s.phrases)
        )
        for s in document.sentences
    )
    return replace(document, sentences=sentences)
