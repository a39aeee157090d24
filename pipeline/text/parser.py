"""Texts to Documents, with spaCy."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from importlib import import_module
from importlib.metadata import version
from typing import Any, NamedTuple

from .. import process
from ..errors import InputError
from ..graph import Document, Sentence
from . import prose, syntax
from .annotator import Annotator
from .breaks import breaks
from .extraction import Extraction, extractions
from .readers import Passage
from .spacy_model import model_path

MOST_SENTENCES = 20_000
MOST_TOKENS = 2_000
# Longer paragraphs are parsed in pieces, since the parser's memory grows with what it is given at once.
_PIECE_CHARACTERS = 20_000
_BATCH_CHARACTERS = 100_000
_SENTENCE_END = re.compile(r"[a-z]{3}[.?!] (?=[A-Z])")
_WORD = re.compile(r"\w")
# spaCy keeps every word it has met; a fresh model now and then keeps memory flat on a large corpus.
_MOST_STRINGS = 400_000


class _Piece(NamedTuple):
    """What spaCy is given: part of a paragraph, or one given sentence (which has no block)."""

    text: str
    start: int
    end: int
    block: prose.Block | None


def name() -> str:
    """What the signature calls the parser."""
    meta = json.loads((model_path() / "meta.json").read_text(encoding="utf-8"))
    return f"{meta['lang']}_{meta['name']}-{meta['version']}+spacy-{version('spacy')}"


@cache
def load() -> Annotator:
    """The pipeline, without the parts whose output is not used."""
    with process.hiding("torch"):
        import spacy
        from thinc.api import use_ops

    with use_ops("numpy"):
        nlp: Any = spacy.load(model_path(), exclude=["ner", "senter", "attribute_ruler"])
    # The lemmatizer would search a list of 55,000 nouns for each word.
    known = nlp.get_pipe("lemmatizer").lookups.get_table("lemma_index")
    known["noun"] = set(known["noun"])
    # By default only 10,000 words are remembered, and each gets many attributes that no layer reads.
    nlp.tokenizer.max_cache_size = _MOST_STRINGS
    read = map(
        import_module("spacy.attrs").IDS.get, ("LANG", "NORM", "PREFIX", "SUFFIX", "SHAPE", "IS_SPACE")
    )
    nlp.vocab.lex_attr_getters = {key: nlp.vocab.lex_attr_getters[key] for key in read}
    return Annotator(nlp)


@lru_cache(maxsize=50_000)
def lemma(plural: str) -> str:
    from spacy.tokens import Doc

    nlp = load().nlp
    doc = Doc(nlp.vocab, words=[plural], pos=["NOUN"], morphs=["Number=Plur"])
    return nlp.get_pipe("lemmatizer")(doc)[0].lemma_


def _pieces(text: Passage) -> Iterator[_Piece]:
    if text.sentences is not None:
        start = 0
        for given in text.sentences:
            if cleaned := prose.clean(given):
                yield _Piece(cleaned, start, start + len(given), None)
            start += len(given) + 1
        return
    for block in prose.blocks(text.content):
        start = 0
        while start < len(block.text):
            cut = _SENTENCE_END.search(block.text, start + _PIECE_CHARACTERS)
            end = cut.end() if cut else len(block.text)
            yield _Piece(block.text[start:end].rstrip(), start, end, block)
            start = end


def _sentences(piece: _Piece, parse: syntax.Parse) -> Iterator[Sentence]:
    if piece.block is None:
        yield syntax.sentence(parse, piece.text, (0, len(parse.words)), (piece.start, piece.end), lemma)
        return
    for first, last in parse.sentence_spans():
        start, end = parse.starts[first], parse.ends[last - 1]
        if _WORD.search(piece.text, start, end):
            source = piece.block.source_offset(piece.start + start), piece.block.source_end(piece.start + end)
            yield syntax.sentence(parse, piece.text, (first, last), source, lemma)


def _parses(pieces: Sequence[_Piece]) -> Iterator[syntax.Parse]:
    batch: list[str] = []
    size = 0
    for i, piece in enumerate(pieces, 1):
        batch.append(piece.text)
        size += len(piece.text)
        if size >= _BATCH_CHARACTERS or i == len(pieces):
            yield from map(syntax.Parse, load()(batch))
            batch, size = [], 0


def _overlong(text: Passage, start: str) -> InputError:
    return InputError(
        f"{text.id}: the sentence that starts {start[:40]!r} has more than {MOST_TOKENS:,} tokens. "
        "Restore its punctuation, or put each sentence on a line and use --sentence-per-line."
    )


def _document(text: Passage, parsed: Sequence[tuple[_Piece, syntax.Parse]]) -> Document | InputError:
    sentences: list[Sentence] = []
    blocks = set()
    for piece, own in parsed:
        if piece.block and piece.start == 0:
            blocks.add(len(sentences))
        sentences += _sentences(piece, own)
    if len(sentences) > MOST_SENTENCES:
        return InputError(
            f"{text.id}: {len(sentences):,} sentences, and the limit is {MOST_SENTENCES:,}. "
            "Split it, by chapter for example."
        )
    for sentence in sentences:
        if len(sentence.tokens) > MOST_TOKENS:
            return _overlong(text, sentence.text)
    return Document(text.id, tuple(sentences), breaks(text, sentences, blocks - {len(sentences)}))


def _unbroken(pieces: Sequence[_Piece]) -> str | None:
    """A stretch with no end punctuation that no sentence could fill, found before the parser meets it."""
    for piece in pieces:
        if len(piece.text) > _PIECE_CHARACTERS:
            longest = piece.text if piece.block is None else max(re.split(r"[.?!] ", piece.text), key=len)
            if len(longest) > _PIECE_CHARACTERS:
                return longest
    return None


def _parsed(texts: Sequence[Passage]) -> Iterator[list[tuple[_Piece, syntax.Parse]] | InputError]:
    if len(load().nlp.vocab.strings) > _MOST_STRINGS:
        load.cache_clear()
    pieces = [list(_pieces(text)) for text in texts]
    unbroken = [_unbroken(own) for own in pieces]
    parses = _parses([p for own, bad in zip(pieces, unbroken, strict=True) if not bad for p in own])
    for text, own, bad in zip(texts, pieces, unbroken, strict=True):
        yield _overlong(text, bad) if bad else [(piece, next(parses)) for piece in own]


def parse(texts: Sequence[Passage]) -> list[Document | InputError]:
    """Parse the texts together. One that is past a limit gives its error in place of a Document."""
    return [
        parsed if isinstance(parsed, InputError) else _document(text, parsed)
        for text, parsed in zip(texts, _parsed(texts), strict=True)
    ]


def extract(texts: Sequence[Passage]) -> list[list[Extraction] | InputError]:
    """The facts stated in each text."""
    return [
        parsed
        if isinstance(parsed, InputError)
        else [f for piece, p in parsed for f in extractions(p, piece.text)]
        for parsed in _parsed(texts)
    ]
