"""What the default model's encoder reads at once: a whole text, or part of one with context from the graph."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..graph import Break, DocumentGraph, Edges, Floats
from ..nlp.coreference import coreference_edges
from .deberta import CLS, MAX_TOKENS, SEP

Tokenize = Callable[[str], list[int]]
# The tokenizer drops line breaks, so layout is spelled out.
_MARKERS = {Break.NONE: "", Break.PARAGRAPH: "¶", Break.LABEL: "¶", Break.SECTION: "# ¶", Break.ITEM: "•"}
_QUESTION, _OMISSION = "Question:", "[...]"
# In tokens. A longer sentence is read in chunks, and a longer question by its start and its end.
_CHUNK, _HEADING, _CONTEXT = 150, 24, 96
# After a text's first window: the most that is judged, and the room for what comes just before it.
_JUDGED, _PRECEDING = 300, 64


class Chunk(NamedTuple):
    """A sentence, or a part of a long one."""

    sentence: int
    layout: list[int]
    tokens: list[int]

    @property
    def size(self) -> int:
        return len(self.layout) + len(self.tokens)


class Window(NamedTuple):
    """`spans` locate each chunk in `tokens`. The first `context` of them are judged in another window."""

    tokens: tuple[int, ...]
    spans: tuple[tuple[int, int], ...]
    context: int


def _chunks(graph: DocumentGraph, tokenize: Tokenize) -> Iterator[Chunk]:
    document, markers = graph.document, {kind: tokenize(text) for kind, text in _MARKERS.items()}
    for i, (sentence, before) in enumerate(zip(document.sentences, document.layout(), strict=True)):
        layout = markers[before] if i or before == Break.ITEM else []
        if document.headings and document.headings[i]:
            layout = tokenize(f"# {document.headings[i]}")[:_HEADING] + markers[Break.PARAGRAPH]
        tokens = tokenize(sentence.text)
        size = math.ceil(len(tokens) / math.ceil(len(tokens) / _CHUNK)) if tokens else 1
        for start in range(0, len(tokens) or 1, size):
            end = [SEP] if start + size >= len(tokens) else []
            yield Chunk(i, [] if start else layout, tokens[start : start + size] + end)


def _question(text: str, tokenize: Tokenize) -> list[int]:
    if len(tokens := tokenize(text)) > _CONTEXT:
        tokens = tokens[: _CONTEXT // 2] + tokenize(_OMISSION) + tokens[-_CONTEXT // 2 :]
    return [*tokenize(_QUESTION), *tokens, SEP] if tokens else []


def _runs(chunks: Sequence[Chunk], room: int) -> Iterator[range]:
    """The chunks that each window judges. They end with a paragraph if they can, so that an edit moves few."""
    start = 0
    while start < len(chunks):
        end, left = start, min(room, _JUDGED) if start else room
        while end < len(chunks) and chunks[end].size <= left:
            end, left = end + 1, left - chunks[end].size
        if end < len(chunks):
            end = max((i for i in range((start + end) // 2 + 1, end + 1) if chunks[i].layout), default=end)
        yield range(start, end)
        start = end


def _relevance(edges: Sequence[Edges], judged: range, sentences: int) -> Floats:
    """[sentences]: how closely the graph ties each to any one of the judged ones. A nearer one wins a tie."""
    found = np.zeros(sentences)
    for source, target, weight in edges:
        into, best = slice(*np.searchsorted(target, [judged.start, judged.stop])), np.zeros(sentences)
        np.maximum.at(best, source[into], weight[into])
        found += best
    return found


def split_windows(
    graph: DocumentGraph, tokenize: Tokenize, *, use_graph: bool = True
) -> Iterator[tuple[Window, list[int]]]:
    """Windows that judge each chunk once, each with the sentence of each of its spans."""
    chunks, omission = list(_chunks(graph, tokenize)), tokenize(_OMISSION)
    opening = [CLS, *_question(graph.document.context(), tokenize)]
    owners, edges = np.array([chunk.sentence for chunk in chunks]), list[Edges]()
    for run in _runs(chunks, MAX_TOKENS - len(opening)):
        room = MAX_TOKENS - len(opening) - len(omission) - sum(chunks[i].size for i in run)
        first, preceding = run.start, 0
        while first and preceding < _PRECEDING and preceding + chunks[first - 1].size <= room:
            first, preceding = first - 1, preceding + chunks[first - 1].size
        chosen, room = list(range(first, run.stop)), room - preceding
        if first and use_graph:
            edges = edges or _edges(graph)
            weights = _relevance(edges, range(owners[run.start], owners[run[-1]] + 1), len(graph))[
                owners[:first]
            ]
            for i in sorted(np.flatnonzero(weights).tolist(), key=lambda i: (-weights[i], -i)):
                if (size := chunks[i].size + len(omission)) <= room:
                    chosen, room = [*chosen, i], room - size
        tokens, spans, last = list(opening), [], -1
        for i in sorted(chosen):
            tokens += omission * (i > last + 1) + chunks[i].layout
            spans.append((len(tokens), len(tokens) + len(chunks[i].tokens)))
            tokens, last = tokens + chunks[i].tokens, i
        yield Window(tuple(tokens), tuple(spans), len(chosen) - len(run)), owners[sorted(chosen)].tolist()


def _edges(graph: DocumentGraph) -> list[Edges]:
    """Entity edges as the cosine of two sentences' entities; knowledge and coreference count for less."""
    source, target, shared = graph.entity_edges("weighted", distance=False)
    sizes = np.array([len(sentence.entity_roles()) for sentence in graph.sentences])
    weak = (
        Edges(a, b, weight.clip(max=1) / 4)
        for a, b, weight in (graph.knowledge_edges(), coreference_edges(graph))
    )
    return [Edges(source, target, shared / np.sqrt(sizes[source] * sizes[target])), *weak]
