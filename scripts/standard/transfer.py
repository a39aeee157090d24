"""The transfer set (Hinton et al., 2015): texts with no labels, on which a student follows its teacher."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from random import Random

import numpy as np
import written
from corpus import Corpus
from sampler import Draw, Drawn, augmented
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import CountVectorizer

from coherence.graph import SUBJECT, Sentence
from coherence.training.corruptions import Example, Line, corrupt, select

_ENCYCLOPEDIC = "wikipedia_leads", "wikipedia_sections"
_SHARED = 4  # content words
_NUMBER = re.compile(r"\b[0-9]{1,4}\b")


def _unlabelled(examples: Sequence[Example], rng: Random) -> Drawn:
    bare = [replace(e, lines=[line.labelled(None, 0) for line in e.lines]) for e in examples]
    return augmented(bare, rng, twins=False)


def _subject(sentence: Sentence) -> tuple[str, str] | None:
    """The text to the end of a subject that opens it, and the rest."""
    if found := re.match(r"(He|She|It|They)( .*)", sentence.text):
        return found[1], found[2]
    ends = (p.end for p in sentence.phrases if p.role == SUBJECT and p.start <= len("The "))
    return next(((sentence.text[:end], sentence.text[end:]) for end in ends), None)


def _altered(sentence: Sentence, donors: Sequence[Sentence], rng: Random) -> str:
    """With another number, or with a donor's name in place of one of its own."""
    text = sentence.text
    ways = [
        (*found.span(), str(abs(int(found[0]) + rng.choice((-9, -4, -2, -1, 1, 2, 3, 7)))))
        for found in _NUMBER.finditer(text)
    ]
    if names := [d.text[p.start : p.end] for d in donors for p in d.phrases if p.proper]:
        ways += [(p.start, p.end, rng.choice(names)) for p in sentence.phrases if p.proper]
    start, end, new = rng.choice(ways or [(0, 0, "")])
    return text[:start] + new + text[end:]


class Transfer:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    def epoch(self) -> dict[str, list[Draw]]:
        return {
            "summaries": [self._summaries] * 8000,
            "lookalikes": [self._lookalikes] * 10000,
            "altered": [partial(self._retold, record) for record in written.lines_of("retold") * 2],
        }

    @cached_property
    def _index(self) -> tuple[list[Sentence], CountVectorizer, csr_matrix, np.ndarray]:
        rows = (row for genre in _ENCYCLOPEDIC for row in self.corpus.genres[genre])
        sentences = [s for row in rows for s in self.corpus.parsed(row["text"]).sentences]
        words = CountVectorizer(stop_words="english", binary=True, dtype=np.float32)
        table = words.fit_transform(sentence.text for sentence in sentences)
        return sentences, words, table.T.tocsr(), table.getnnz(1)

    def _likest(self, own: Sequence[Sentence]) -> list[tuple[int, Sentence]]:
        """Sentences of other texts that share many words with one of these, and its place. The likest are first."""
        sentences, words, index, sizes = self._index
        texts, queries = {s.text for s in own}, words.transform(s.text for s in own)
        shared = (queries @ index).tocoo()
        rows, columns, counts = (
            part[shared.data >= _SHARED] for part in (shared.row, shared.col, shared.data)
        )
        best = np.argsort(-(counts**2) / (queries.getnnz(1)[rows] + sizes[columns]))[: len(own) + 4]
        return [(int(rows[k]), other) for k in best if (other := sentences[columns[k]]).text not in texts][:4]

    def _lookalikes(self, rng: Random) -> Drawn:
        """A sentence is followed by one much like it, which may repeat it, contradict it or do neither.

        The likest is often from the same article, since a lead retells its sections.
        """
        found = []
        while not found:
            document = self.corpus.draw(rng.choice(_ENCYCLOPEDIC), rng)[1]
            found = self._likest(document.sentences)
        at, other = rng.choice(found[:1] + found)
        said, first, end = (
            document.sentences[at],
            max(0, at - rng.randint(0, 2)),
            at + rng.choice((1, 1, 1, 2, 3)),
        )
        ours, theirs = _subject(said), _subject(other)
        moved = ours[0] + theirs[1] if ours and theirs and rng.random() < 0.7 else other.text
        altered = _altered(rng.choice((other, other, said)), document.sentences, rng)
        examples = [Example.of(document, first, end) for _ in range(2)]
        for example, text in zip(examples, (moved, altered), strict=True):
            example.insert(len(example.lines), Line(text))
        return _unlabelled(examples, rng)

    def _retold(self, record: str, rng: Random) -> Drawn:
        """A written text in which one thing has changed, in the last sentence or in an earlier one."""
        examples = written.retellings(self.corpus, record)[: rng.choice((2, 3))][-2:]
        donors = self.corpus.draw("wikipedia_leads", rng)[1].sentences
        for example in examples:
            sentences = self.corpus.documents([example])[0].sentences
            at = -1 if rng.random() < 0.7 else rng.randrange(len(sentences))
            example.lines[at] = Line(_altered(sentences[at], rng.choice((donors, sentences)), rng))
        return _unlabelled(examples, rng)

    def _summaries(self, rng: Random) -> Drawn:
        """Extracts of one article, for the score."""
        genre = rng.choice(("wikinews", "wikinews", "onestop", "wikipedia_leads"))
        document, examples, lower = self.corpus.draw(genre, rng, 6)[1], [], rng.random() < 0.5
        for _ in range(2):
            order = rng.sample(range(min(len(document.sentences), rng.choice((5, 8, 16)))), rng.randint(2, 5))
            example = select(Example.of(document), sorted(order) if rng.random() < 0.75 else order, "gap")
            if rng.random() < 0.3:
                example.lines = [
                    Line(document.sentences[i].text, document.sentences[i]) for i in sorted(order)
                ]
                corrupt(example, rng.choice(("garbled", "repeat", "reference")), [], rng)
            texts = (line.text.capitalize() if lower else line.text for line in example.lines)
            examples.append(Example([Line(text, weight=0) for text in texts], example.breaks))
        return Drawn(examples)
