"""Passages to Documents, with spaCy."""

import json
import re
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple, TypeVar

from ..errors import InputError
from ..graph import Break, Document, Sentence
from ..readers import Passage
from ..readers.punctuation import CITATION_SUFFIX
from ..readers.text import Block, blocks, clean
from ..runtime import cancellation, process
from ..runtime.lazy import Lazy
from . import syntax
from .annotator import Annotator
from .extraction import Extraction, extractions
from .sentences import by_sentence, paragraph_breaks
from .spacy_model import model_path

MAX_TOKENS = 2_000
# Longer paragraphs are parsed in segments, since the parser's memory grows with what it is given at once.
_SEGMENT_CHARACTERS = 20_000
_BATCH_CHARACTERS = 100_000
_SENTENCE_END = re.compile(r"[a-z]{3}[.?!] (?=[A-Z])")
_PLAIN_END = re.compile(r"[a-z]{3}[.?!](?: [A-Z]|$)")
_WORD = re.compile(r"\w")
# spaCy keeps every word it has met; a fresh model now and then keeps memory flat on a large corpus.
_MAX_STRINGS = 400_000


class _Segment(NamedTuple):
    """What spaCy is given: part of a paragraph, or one given sentence (which has no block)."""

    text: str
    start: int
    end: int
    block: Block | None


_Parsed = list[tuple[_Segment, syntax.Parse]]
Lemmatizer = Callable[[str], str]
Result = TypeVar("Result")


class Limit(NamedTuple):
    """The most sentences that a document may have, and what to tell whoever gives more."""

    sentences: int
    advice: str

    def passed(self, id: str, count: str) -> InputError:
        return InputError(f"{id}: {count} sentences, and {self.advice.format(self.sentences)}")


LIMIT = Limit(20_000, "the limit is {:,}. Split it, by chapter for example.")
_NO_LIMIT = Limit(sys.maxsize, "")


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
    return Annotator(nlp)


def _segments(passage: Passage) -> Iterator[_Segment]:
    if passage.sentences is not None:
        start = 0
        for given in passage.sentences:
            if cleaned := clean(given):
                yield _Segment(cleaned, start, start + len(given), None)
            start += len(given) + 1
        return
    for block in blocks(passage.content):
        start = 0
        while start < len(block.text):
            cut = _SENTENCE_END.search(block.text, start + _SEGMENT_CHARACTERS)
            end = cut.end() if cut else len(block.text)
            yield _Segment(block.text[start:end].rstrip(), start, end, block)
            start = end


def _sentences(segment: _Segment, parse: syntax.Parse, lemma: Lemmatizer) -> Iterator[Sentence]:
    if (block := segment.block) is None:
        yield syntax.sentence(parse, segment.text, (0, len(parse.words)), (segment.start, segment.end), lemma)
        return
    for first, last in parse.sentence_spans():
        start, end = parse.starts[first], parse.ends[last - 1]
        if _WORD.search(segment.text, start, end):
            source = block.source_offset(segment.start + start), block.source_end(segment.start + end)
            yield syntax.sentence(parse, segment.text, (first, last), source, lemma)


def _too_long(passage: Passage, start: str) -> InputError:
    return InputError(
        f"{passage.id}: the sentence that starts {start[:40]!r} has more than {MAX_TOKENS:,} tokens. "
        "Restore its punctuation, or put each sentence on a line and use --sentence-per-line."
    )


def _document(passage: Passage, parsed: _Parsed, lemma: Lemmatizer, limit: Limit) -> Document | InputError:
    sentences: list[Sentence] = []
    blocks: dict[int, Break] = {}
    items = set(passage.items)
    for segment, parse in parsed:
        cancellation.checkpoint()
        if segment.block and segment.start == 0:
            is_item = segment.block.is_item or segment.block.start in items
            blocks[len(sentences)] = Break.ITEM if is_item else Break.PARAGRAPH
        sentences += _sentences(segment, parse, lemma)
    if len(sentences) > limit.sentences:
        return limit.passed(passage.id, f"{len(sentences):,}")
    for sentence in sentences:
        if len(sentence.tokens) > MAX_TOKENS:
            return _too_long(passage, sentence.text)
    blocks.pop(len(sentences), None)
    return Document(
        passage.id,
        tuple(sentences),
        paragraph_breaks(passage, sentences, blocks),
        headings=by_sentence((heading[:2] for heading in passage.headings), sentences),
        contexts=by_sentence(passage.contexts, sentences),
        skipped=passage.skipped,
    )


def _facts(_: Passage, parsed: _Parsed) -> list[Extraction]:
    return [fact for segment, parse in parsed for fact in extractions(parse, segment.text)]


def _early_error(passage: Passage, segments: Sequence[_Segment], limit: Limit) -> InputError | None:
    """The error for a passage that is plainly past a limit, which spares parsing it."""
    for segment in segments:
        if len(segment.text) > _SEGMENT_CHARACTERS:
            longest = max(re.split(r"[.?!] ", segment.text), key=len) if segment.block else segment.text
            if len(longest) > _SEGMENT_CHARACTERS:
                return _too_long(passage, longest)
    if passage.sentences is not None:
        return limit.passed(passage.id, f"{len(segments):,}") if len(segments) > limit.sentences else None
    # A few of these stops may end abbreviations.
    if sum(len(_PLAIN_END.findall(segment.text)) for segment in segments) > 1.1 * limit.sentences + 20:
        return limit.passed(passage.id, f"more than {limit.sentences:,}")
    return None


class Parser:
    """Loads spaCy when it is first used. Threads share it under a lock, and a worker process loads its own."""

    def __init__(self) -> None:
        self.annotator, self.name, self._lock = Lazy(_load), Lazy(_name), threading.Lock()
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

    def _parses(self, segments: Sequence[_Segment]) -> Iterator[syntax.Parse]:
        if len(self.annotator().nlp.vocab.strings) > _MAX_STRINGS:
            self.annotator.forget()
            self._lemmas.clear()
        batch: list[str] = []
        size = 0
        for i, segment in enumerate(segments, 1):
            cancellation.checkpoint()
            batch.append(segment.text)
            size += len(segment.text)
            if size >= _BATCH_CHARACTERS or i == len(segments):
                yield from map(syntax.Parse, self.annotator()(batch))
                batch, size = [], 0

    def _map(
        self, build: Callable[[Passage, _Parsed], Result], passages: Sequence[Passage], limit: Limit
    ) -> list[Result | InputError]:
        split = [list(_segments(passage)) for passage in passages]
        checked = [(p, some, _early_error(p, some, limit)) for p, some in zip(passages, split, strict=True)]
        with self._lock:
            parses = self._parses([segment for _, some, error in checked if not error for segment in some])
            return [error or build(p, [(s, next(parses)) for s in some]) for p, some, error in checked]

    def parse(self, passages: Sequence[Passage], limit: Limit = LIMIT) -> list[Document | InputError]:
        """Parse the passages together. One that is past a limit gives its error in place of a Document."""
        return self._map(partial(_document, lemma=self.lemma, limit=limit), passages, limit)

    def extract(self, passages: Sequence[Passage]) -> list[list[Extraction] | InputError]:
        """The facts stated in each passage."""
        return self._map(_facts, passages, _NO_LIMIT)
