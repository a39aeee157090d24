"""Passages to Documents, with spaCy."""

import json
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from importlib.metadata import version
from typing import Any, NamedTuple

from ..errors import InputError
from ..graph import Document, Sentence
from ..readers import Passage
from ..readers.text import Block, blocks, clean
from ..runtime import cancellation, process
from ..runtime.lazy import Lazy
from . import syntax
from .annotator import Annotator
from .breaks import breaks
from .extraction import Extraction, extractions
from .sentences import CITATION_SUFFIX
from .spacy_model import model_path

MOST_TOKENS = 2_000
# Longer paragraphs are parsed in pieces, since the parser's memory grows with what it is given at once.
_PIECE_CHARACTERS = 20_000
_BATCH_CHARACTERS = 100_000
_SENTENCE_END = re.compile(r"[a-z]{3}[.?!] (?=[A-Z])")
_PLAIN_END = re.compile(r"[a-z]{3}[.?!](?: [A-Z]|$)")
_WORD = re.compile(r"\w")
# spaCy keeps every word it has met; a fresh model now and then keeps memory flat on a large corpus.
_MOST_STRINGS = 400_000


class _Piece(NamedTuple):
    """What spaCy is given: part of a paragraph, or one given sentence (which has no block)."""

    text: str
    start: int
    end: int
    block: Block | None


_Parsed = list[tuple[_Piece, syntax.Parse]]
Lemma = Callable[[str], str]


class Limit(NamedTuple):
    """The most sentences that a document may have, and what to tell whoever gives more."""

    sentences: int
    advice: str

    def passed(self, id: str, count: str) -> InputError:
        return InputError(f"{id}: {count} sentences, and {self.advice.format(self.sentences)}")


LIMIT = Limit(20_000, "the limit is {:,}. Split it, by chapter for example.")


def _name() -> str:
    """What the signature calls the parser."""
    meta = json.loads((model_path() / "meta.json").read_text(encoding="utf-8"))
    return f"{meta['lang']}_{meta['name']}-{meta['version']}+spacy-{version('spacy')}"


def _load() -> Annotator:
    """The pipeline, without the parts whose output is not used."""
    with process.hiding("torch"):
        import spacy
        from thinc.api import use_ops

    with use_ops("numpy"):
        nlp: Any = spacy.load(model_path(), exclude=["ner", "senter", "attribute_ruler"])
    # The lemmatizer would search a list of 55,000 nouns for each word.
    known = nlp.get_pipe("lemmatizer").lookups.get_table("lemma_index")
    known["noun"] = set(known["noun"])
    suffixes = [CITATION_SUFFIX, *nlp.Defaults.suffixes]
    nlp.tokenizer.suffix_search = spacy.util.compile_suffix_regex(suffixes).search
    # By default only 10,000 words are remembered, and each gets many attributes that no layer reads.
    nlp.tokenizer.max_cache_size = _MOST_STRINGS
    read = map(
        import_module("spacy.attrs").IDS.get, ("LANG", "NORM", "PREFIX", "SUFFIX", "SHAPE", "IS_SPACE")
    )
    nlp.vocab.lex_attr_getters = {key: nlp.vocab.lex_attr_getters[key] for key in read}
    return Annotator(nlp)


def _pieces(text: Passage) -> Iterator[_Piece]:
    if text.sentences is not None:
        start = 0
        for given in text.sentences:
            if cleaned := clean(given):
                yield _Piece(cleaned, start, start + len(given), None)
            start += len(given) + 1
        return
    for block in blocks(text.content):
        start = 0
        while start < len(block.text):
            cut = _SENTENCE_END.search(block.text, start + _PIECE_CHARACTERS)
            end = cut.end() if cut else len(block.text)
            yield _Piece(block.text[start:end].rstrip(), start, end, block)
            start = end


def _sentences(piece: _Piece, parse: syntax.Parse, lemma: Lemma) -> Iterator[Sentence]:
    if piece.block is None:
        yield syntax.sentence(parse, piece.text, (0, len(parse.words)), (piece.start, piece.end), lemma)
        return
    for first, last in parse.sentence_spans():
        start, end = parse.starts[first], parse.ends[last - 1]
        if _WORD.search(piece.text, start, end):
            source = piece.block.source_offset(piece.start + start), piece.block.source_end(piece.start + end)
            yield syntax.sentence(parse, piece.text, (first, last), source, lemma)


def _overlong(text: Passage, start: str) -> InputError:
    return InputError(
        f"{text.id}: the sentence that starts {start[:40]!r} has more than {MOST_TOKENS:,} tokens. "
        "Restore its punctuation, or put each sentence on a line and use --sentence-per-line."
    )


def _document(passage: Passage, parsed: _Parsed, lemma: Lemma, limit: Limit) -> Document | InputError:
    sentences: list[Sentence] = []
    blocks = set()
    for piece, parse in parsed:
        cancellation.checkpoint()
        if piece.block and piece.start == 0:
            blocks.add(len(sentences))
        sentences += _sentences(piece, parse, lemma)
    if len(sentences) > limit.sentences:
        return limit.passed(passage.id, f"{len(sentences):,}")
    for sentence in sentences:
        if len(sentence.tokens) > MOST_TOKENS:
            return _overlong(passage, sentence.text)
    return Document(passage.id, tuple(sentences), breaks(passage, sentences, blocks - {len(sentences)}))


def _refusal(passage: Passage, pieces: Sequence[_Piece], limit: Limit | None) -> InputError | None:
    """What can be told without parsing."""
    for piece in pieces:
        if len(piece.text) > _PIECE_CHARACTERS:
            longest = piece.text if piece.block is None else max(re.split(r"[.?!] ", piece.text), key=len)
            if len(longest) > _PIECE_CHARACTERS:
                return _overlong(passage, longest)
    if limit and passage.sentences is not None:
        return limit.passed(passage.id, f"{len(pieces):,}") if len(pieces) > limit.sentences else None
    # A few of these stops may end abbreviations.
    if limit and sum(len(_PLAIN_END.findall(piece.text)) for piece in pieces) > 1.1 * limit.sentences + 20:
        return limit.passed(passage.id, f"more than {limit.sentences:,}")
    return None


class Parser:
    """Loads spaCy when it is first used. Threads take turns with it, and a worker gets one of its own."""

    def __init__(self) -> None:
        self.annotator, self.name, self._turn = Lazy(_load), Lazy(_name), threading.Lock()
        self._lemmas: dict[str, str] = {}

    def __reduce__(self) -> tuple[type["Parser"], tuple[()]]:
        return Parser, ()

    def lemma(self, plural: str) -> str:
        if plural not in self._lemmas:
            from spacy.tokens import Doc

            nlp = self.annotator().nlp
            doc = Doc(nlp.vocab, words=[plural], pos=["NOUN"], morphs=["Number=Plur"])
            self._lemmas[plural] = nlp.get_pipe("lemmatizer")(doc)[0].lemma_
        return self._lemmas[plural]

    def _parses(self, pieces: Sequence[_Piece]) -> Iterator[syntax.Parse]:
        if len(self.annotator().nlp.vocab.strings) > _MOST_STRINGS:
            self.annotator.forget()
            self._lemmas.clear()
        batch: list[str] = []
        size = 0
        for i, piece in enumerate(pieces, 1):
            cancellation.checkpoint()
            batch.append(piece.text)
            size += len(piece.text)
            if size >= _BATCH_CHARACTERS or i == len(pieces):
                yield from map(syntax.Parse, self.annotator()(batch))
                batch, size = [], 0

    def _parsed(self, passages: Sequence[Passage], limit: Limit | None) -> Iterator[_Parsed | InputError]:
        split = [(passage, list(_pieces(passage))) for passage in passages]
        checked = [_refusal(passage, pieces, limit) or pieces for passage, pieces in split]
        parses = self._parses([piece for pieces in checked if isinstance(pieces, list) for piece in pieces])
        for pieces in checked:
            yield [(piece, next(parses)) for piece in pieces] if isinstance(pieces, list) else pieces

    def parse(self, passages: Sequence[Passage], limit: Limit = LIMIT) -> list[Document | InputError]:
        """Parse the passages together. One that is past a limit gives its error in place of a Document."""
        with self._turn:
            return [
                parsed if isinstance(parsed, InputError) else _document(passage, parsed, self.lemma, limit)
                for passage, parsed in zip(passages, self._parsed(passages, limit), strict=True)
            ]

    def extract(self, passages: Sequence[Passage]) -> list[list[Extraction] | InputError]:
        """The facts stated in each passage."""
        with self._turn:
            return [
                parsed
                if isinstance(parsed, InputError)
                else [fact for piece, parse in parsed for fact in extractions(parse, piece.text)]
                for parsed in self._parsed(passages, None)
            ]
