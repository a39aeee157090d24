"""The transfer set (Hinton et al., 2015): endless edits of real texts, for a teacher to label.

An edit need not be a fault, nor a sound text stay sound. It works on tokens, so that drawing keeps up with a GPU.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, pairwise
from random import Random
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from coherence.models.deberta import MAX_TOKENS, SEP
from coherence.models.windows import Window

Tokens = tuple[int, ...]
# The commonest tokens count as function words, and are not swapped for their neighbours.
_COMMON, _NEIGHBOURS = 60, 12
_ENCYCLOPEDIC, NEWS = ("wikipedia_leads", "wikipedia_sections"), ("wikinews", "onestop")


class Text(NamedTuple):
    """A window, taken apart."""

    opening: Tokens
    layouts: list[Tokens]
    sentences: list[Tokens]

    @classmethod
    def of(cls, window: Window) -> "Text":
        tokens, spans = window.tokens, window.spans
        layouts = [(), *(tokens[end:start] for (_, end), (start, _) in pairwise(spans))]
        return cls(tokens[: spans[0][0]], layouts, [tokens[start:end] for start, end in spans])

    def select(self, order: Sequence[int]) -> "Text":
        layouts = [(), *(self.layouts[i] for i in sorted(order)[1:])]
        return Text(self.opening, layouts, [self.sentences[i] for i in order])

    def insert(self, at: int, sentence: Tokens) -> None:
        self.layouts.insert(max(at, 1), ())
        self.sentences.insert(at, sentence)

    def window(self) -> Window:
        tokens, spans = self.opening, []
        for layout, sentence in zip(self.layouts, self.sentences, strict=True):
            if (end := len(tokens) + len(layout) + len(sentence)) > MAX_TOKENS:
                break
            tokens += layout + sentence
            spans.append((end - len(sentence), end))
        return Window(tokens, tuple(spans), 0)


class Variants(NamedTuple):
    """Sentences about one fact, any of which could follow the context. Two of them may agree or conflict."""

    context: Window
    sentences: Window


def _nearest(embeddings: Tensor, tokens: np.ndarray) -> dict[int, list[int]]:
    """They are other numbers, other names, synonyms and antonyms."""
    vectors = embeddings[tokens.tolist()].float()
    vectors = nn.functional.normalize(vectors - vectors.mean(0))
    found = [(some @ vectors.T).topk(_NEIGHBOURS + 1).indices[:, 1:].cpu() for some in vectors.split(1_000)]
    return dict(zip(tokens.tolist(), tokens[np.concatenate(found)].tolist(), strict=True))


class Transfer:
    def __init__(
        self,
        examples: Sequence[Window],
        genres: Mapping[str, Sequence[Window]],
        variants: Sequence[Variants],
        embeddings: Tensor,
    ) -> None:
        """From what the teacher was trained on, from sound texts by genre, and from written variants."""
        self.examples = list(map(Text.of, examples))
        self.variants = [(Text.of(context), Text.of(some).sentences) for context, some in variants]
        self._variant_weights = list(accumulate(len(some) ** 2 for _, some in self.variants))
        self.genres = {genre: list(map(Text.of, windows)) for genre, windows in genres.items()}
        self.texts = list(chain(*self.genres.values()))
        self.facts, self.news = (
            [text for genre, texts in self.genres.items() if genre.startswith(some) for text in texts]
            for some in (_ENCYCLOPEDIC, NEWS)
        )
        # Most pairs that repeat or contradict in other words are this short.
        self.short = [text for text in self.examples if len(text.sentences) <= 4]
        windows = chain(examples, *genres.values(), *variants)
        counts = np.bincount([token for window in windows for token in window.tokens])
        self.neighbours = _nearest(embeddings, np.argsort(-counts)[_COMMON : np.count_nonzero(counts)])
        self.bigrams = defaultdict(list)
        for sentence in dict.fromkeys(s for text in self.facts + self.short for s in text.sentences):
            for bigram in pairwise(sentence[:-2]):
                self.bigrams[bigram].append(sentence)

    def draw(self, rng: Random) -> Window:
        ways = self._example, self._retold, self._varied, self._passage, self._restated, self._extract
        [way] = rng.choices(ways, (18, 6, 34, 15, 14, 13))
        return way(rng).window()

    def _example(self, rng: Random) -> Text:
        return self._edited(self._renamed(rng.choice(self.examples), rng), rng.random() < 0.25, rng)

    def _retold(self, rng: Random) -> Text:
        text = self._renamed(rng.choice(self.short), rng)
        if rng.random() < 0.5:
            at = -1 if rng.random() < 0.7 else rng.randrange(len(text.sentences))
            text.sentences[at] = self._altered(text.sentences[at], rng)
        return text

    def _varied(self, rng: Random) -> Text:
        """Two variants end the text. Much may come before them, which makes them harder to compare."""
        [(context, variants)] = rng.choices(self.variants, cum_weights=self._variant_weights)
        sentences = rng.sample(variants, min(len(variants), rng.choice((2, 2, 2, 2, 3, 4))))
        if rng.random() < 0.2:
            sentences[-1] = self._altered(rng.choice(sentences[-2:]), rng)
        sentences[:0] = context.sentences * (rng.random() < 0.85)
        if rng.random() < 0.35:
            words = {token for sentence in sentences for token in sentence if token in self.neighbours}
            texts = (text.sentences[1 : rng.randint(3, 11)] for text in rng.choices(self.facts, k=25))
            sentences[1:1] = max(
                texts, key=lambda some: len(words.intersection(chain(*some))) / (len(some) + 3)
            )
        return self._renamed(Text(context.opening, [()] * len(sentences), sentences), rng)

    def _passage(self, rng: Random) -> Text:
        text = self._span(rng.choice(self.texts), rng.choice((3, 5, 7, 10, 14, 50, 50)), rng)
        return self._edited(text, rng.choice((0, 0, 1, 1, 1, 2, 3)), rng)

    def _restated(self, rng: Random) -> Text:
        """The last sentence is much like one before it, and may repeat it, contradict it or do neither."""
        text = self._span(rng.choice(self.facts), rng.choice((1, 2, 3, 4, 6, 9)), rng)
        at = -1 if rng.random() < 0.8 else rng.randrange(len(text.sentences))
        versions = [text.sentences[at], self._altered(text.sentences[at], rng)]
        if rng.random() < 0.4:
            versions = [self._altered(sentence, rng) for sentence in versions]
        text.sentences[at], last = rng.sample(versions, 2)
        text.insert(len(text.sentences), last)
        return text

    def _extract(self, rng: Random) -> Text:
        """As a summariser might make it, for the score."""
        text = rng.choice(self.news if rng.random() < 0.7 else self.texts)
        size = min(len(text.sentences), rng.choice((5, 8, 16)))
        order = rng.sample(range(size), min(size, rng.randint(2, 5)))
        text = text.select(sorted(order) if rng.random() < 0.7 else order)
        return self._edited(text._replace(layouts=[()] * len(order)), rng.random() < 0.3, rng)

    @staticmethod
    def _span(text: Text, size: int, rng: Random) -> Text:
        start = 0 if rng.random() < 0.5 else rng.randint(0, max(0, len(text.sentences) - size))
        return text.select(range(len(text.sentences))[start : start + size])

    def _renamed(self, text: Text, rng: Random) -> Text:
        """A few words are changed throughout, so that an example cannot be learned by heart."""
        words = [token for sentence in text.sentences for token in sentence if token in self.neighbours]
        chosen = rng.sample(words, min(len(words), rng.choice((0, 0, 1, 2, 3))))
        new = {token: rng.choice(self.neighbours[token]) for token in chosen}
        sentences = [tuple(new.get(token, token) for token in sentence) for sentence in text.sentences]
        return Text(text.opening, list(text.layouts), sentences)

    def _altered(self, sentence: Tokens, rng: Random) -> Tokens:
        """With one word changed, or crossed with a sentence much like it where the two have a bigram in common."""
        words = [i for i, token in enumerate(sentence) if token in self.neighbours]
        shared = [pair for pair in pairwise(sentence) if len(self.bigrams.get(pair, ())) > 1]
        if shared and rng.random() < 0.65:
            bigram, own = rng.choice(shared), {sentence[i] for i in words}
            others = [other for other in rng.choices(self.bigrams[bigram], k=30) if other != sentence]
            other = max(others, key=lambda s: len(own.intersection(s)) / (len(s) + 10), default=sentence)
            ours, theirs = (list(pairwise(tokens)).index(bigram) for tokens in (sentence, other))
            crossed = sentence[:ours] + other[theirs:], other[:theirs] + sentence[ours:], other
            return rng.choices(crossed, (6, 2, 1))[0]
        if not words:
            return sentence
        at = rng.choice(words)
        return (*sentence[:at], rng.choice(self.neighbours[sentence[at]]), *sentence[at + 1 :])

    def _edited(self, text: Text, edits: int, rng: Random) -> Text:
        ways = "stray", "echo", "altered", "moved", "dropped", "shuffled", "cut", "scrambled"
        for way in rng.choices(ways, (6, 4, 2, 3, 3, 2, 1, 1), k=edits):
            order = list(range(len(text.sentences)))
            sentence = text.sentences[at := rng.choice(order)]
            middle = rng.randint(1, max(1, len(sentence) - 2))
            match way:
                case "stray":
                    donors = rng.choice([self.facts, self.texts, self.examples])
                    text.insert(at + 1, rng.choice(rng.choice(donors).sentences))
                case "echo":
                    text.insert(rng.randint(at + 1, len(order)), self._altered(sentence, rng))
                case "altered":
                    text.sentences[at] = self._altered(sentence, rng)
                case "moved":
                    order.insert(rng.choice(order), order.pop(at))
                    text = text.select(order)
                case "dropped":
                    text = text.select(order[:at] + order[at + rng.randint(1, 3) :] or order)
                case "shuffled":
                    text = text.select(rng.sample(order, len(order)))
                case "cut":
                    text = text.select(order[: at + 1])
                    text.sentences[at] = (*sentence[:middle], SEP)
                case "scrambled":
                    salad = sentence[middle:-1][:8]
                    salad = tuple(rng.sample(salad, len(salad)))
                    text.sentences[at] = sentence[:middle] + salad + sentence[middle + len(salad) :]
        return text
