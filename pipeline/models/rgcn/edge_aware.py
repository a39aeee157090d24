"""The network of `fast`: an RGCN whose messages see both sentences, and which scores every sentence."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...graph import DocumentGraph, Floats, Sentence
from ..base import Mark, Order, Score, shares, sigmoid, weakest
from ..examples import Examples
from ..model_file import ModelFile
from ..orders import generator
from ..pretrained import HEADS, MINILM, Layer
from ..products import Dense, product
from . import faults, features
from .arrangement import Arrangement, Relation
from .calibration import platt
from .encoder import Encoder
from .messages import convolve
from .network import Network
from .trimming import trim
from .word_vectors import WordVectors

# How many sentences back a sentence's strength can depend on.
HORIZON = 32
_WIDTH = MINILM.width
_SENTENCE = 192
_PAIR = 192
_MESSAGE = 96
# Word matching: heads, their width, what is read from each, and how many pieces of a sentence take part.
_HEADS, _KEY, _READINGS, _MATCHED = 3, 48, 6, 64
_MATCH = _HEADS * _READINGS
_SHARPNESS = 12.0
_QUERIES = {"cpu": 128, "cuda": 1 << 20}
# Strengths are calibrated probabilities: below this, the model puts the odds of a fault at over 3 to 1.
_WEAK = 0.25
_RELATION_COUNT = {"adjacent": 4, "entity": 1, "knowledge": 1}


class Encoded(NamedTuple):
    vector: Tensor  # [_SENTENCE]
    pieces: Tensor  # [pieces, _HEADS, query + key + readings]


class EdgeAwareNetwork(Network):
    """z_j = MLP(W_0 s_j + given_j + sum over r, and i in N_r(j), of w_ij W_r m(s_i, s_j, features_ij))

    z_j is the log-odds that sentence j follows soundly from what precedes it. A document's raw score is the
    weighted mean of z.
    """

    architecture = "edge-aware"
    margin = 1.0
    schedule = (2, 4, 2e-3)
    by_sentence = True
    calibration: Tensor

    def __init__(
        self, relations: Sequence[str], layers: int = 3, inner: int = 512, heads: int = HEADS
    ) -> None:
        super().__init__(relations)
        self.shape = {"layers": layers, "inner": inner, "heads": heads}
        self.encoder = Encoder(Layer(MINILM, heads, inner) for _ in range(layers))
        self.pool = nn.Sequential(nn.LayerNorm(3 * _WIDTH), Dense(3 * _WIDTH, _SENTENCE))
        self.pieces = Dense(_WIDTH, _HEADS * (2 * _KEY + _READINGS))
        with torch.no_grad():
            # Queries start equal to keys, so that a word matches itself and its neighbours in meaning.
            rows = self.pieces.weight.view(_HEADS, -1, _WIDTH)
            rows[:, _KEY : 2 * _KEY] = rows[:, :_KEY]
            self.pieces.bias.zero_()
        self.ends = Dense(_SENTENCE, 2 * _PAIR)
        self.pair = Dense(_SENTENCE + features.COUNT + 2 * _MATCH + 1, _PAIR)
        self.messages = Dense(_PAIR, _MESSAGE * max(1, sum(_RELATION_COUNT[r] for r in self.relations)))
        # One root weight each for an opening, a middle and a closing sentence.
        self.root = Dense(_SENTENCE, 3 * _MESSAGE)
        self.given = Dense(3 * _MATCH, _MESSAGE)
        self.output = nn.Sequential(
            nn.GELU(), nn.Linear(_MESSAGE, _MESSAGE), nn.GELU(), nn.Linear(_MESSAGE, 1)
        )
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    @classmethod
    def shaped_as(cls, model: ModelFile) -> Self:
        return cls(model.settings["relations"], **model.settings["shape"])

    @classmethod
    def untrained(
        cls, relations: Sequence[str], train: Examples, words: Callable[[], WordVectors], seed: int
    ) -> Self:
        network = cls(relations)
        trim(network.encoder, MINILM.layers(network.shape["layers"]), train, seed)
        return network

    def encode(self, sentences: Sequence[Sentence]) -> list[Encoded]:
        states, sizes = self.encoder([sentence.text for sentence in sentences])
        counts = self.tensor(sizes)
        starts = counts.cumsum(0) - counts
        owner = torch.repeat_interleave(counts)
        mean = states.new_zeros(len(sizes), _WIDTH).index_add(0, owner, states) / counts[:, None]
        # The first word is where pronouns and connectives are.
        opening = states.index_select(0, torch.stack([starts, starts + 1], 1).flatten()).view(len(sizes), -1)
        vectors = self.pool(torch.cat([mean, opening], 1))
        queries, keys, readings = (
            self.pieces(states).view(len(states), _HEADS, -1).split([_KEY, _KEY, _READINGS], 2)
        )
        unit = nn.functional.normalize
        pieces = torch.split(torch.cat([unit(queries, dim=2), unit(keys, dim=2), readings], 2), sizes)
        return [Encoded(v, p[:_MATCHED]) for v, p in zip(vectors.unbind(), pieces, strict=True)]

    def _matches(self, encoded: Sequence[Encoded], layout: Arrangement) -> tuple[Tensor, Tensor]:
        """How well the words of a sentence are matched in others: a soft maximum of their cosines.

        Returns [later, earlier, _MATCH] for each pair, and [nodes, 3 * _MATCH] for the last two sentences,
        the last five, and all that precede.
        """
        count, sizes = len(encoded), self.tensor([len(sentence.pieces) for sentence in encoded])
        pieces = torch.cat([sentence.pieces for sentence in encoded]).transpose(0, 1)
        queries, keys, readings = torch.split(pieces, [_KEY, _KEY, _READINGS], 2)
        owner = torch.repeat_interleave(sizes)
        member = nn.functional.one_hot(owner, count).to(pieces.dtype)
        # A few queries at a time stay in a CPU's cache, and a power of 2 takes half the time of one of e.
        blocks = torch.split(queries * (_SHARPNESS / math.log(2)), _QUERIES[self.device.type], 1)
        keys = keys.transpose(1, 2).contiguous()
        found = torch.cat(
            [product((block @ keys).exp2_(), member) for block in blocks], 1
        )  # [heads, pieces, sentences]

        steps = torch.arange(int(sizes.max()), device=self.device)
        real = steps < sizes[:, None]
        places = ((sizes.cumsum(0) - sizes)[:, None] + steps * real).flatten()
        found = found.index_select(1, places).view(_HEADS, count, len(steps), count)
        readings = readings.index_select(1, places).view(_HEADS, count, len(steps), _READINGS)
        readings = readings * (real / sizes[:, None].sqrt())[:, :, None]

        # Contexts: each single sentence, and then the three spans before each node.
        node, step = np.nonzero(layout.before >= 0)
        spans = np.zeros((count, count, len(layout.sizes), 3), np.float32)
        within = step[:, None] < np.array([2, 5, HORIZON])
        spans[layout.sentence[node], layout.before[node, step], layout.order[node]] = within
        totals = torch.cat([found, found @ self.tensor(spans).flatten(2)], 3)
        read = ((totals + 1).log() * (3 / _SHARPNESS) - 1.5).transpose(2, 3) @ readings
        read = read.permute(1, 2, 0, 3).flatten(2)  # [sentences, contexts, _MATCH]
        given = read[:, count:].reshape(count * len(layout.sizes), -1)
        return read[:, :count], given.index_select(
            0, self.tensor(layout.sentence * len(layout.sizes) + layout.order)
        )

    def _relations(self, graph: DocumentGraph, layout: Arrangement) -> list[Relation]:
        nearness = (layout.before >= 0) / layout.distance
        shared = np.sign(layout.values(graph.adjacency.shared))
        knowledge = np.log1p(layout.values(graph.adjacency.knowledge) / layout.distance)
        relations = {
            "adjacent": [layout.back(1), layout.back(2), layout.back(3), layout.averaged(np.sign(nearness))],
            "entity": [layout.relation(shared * nearness / 2)],
            "knowledge": [layout.relation(knowledge / (1 + knowledge.sum(1, keepdims=True)))],
        }
        return [relation for name in self.relations for relation in relations[name]]

    def logits(self, graph: DocumentGraph, encoded: Sequence[Encoded], orders: Sequence[Order]) -> Tensor:
        """[nodes]: z for each sentence of each order, end to end. No order may hold a sentence twice."""
        layout, count = Arrangement.of(orders, HORIZON), len(graph)
        vectors = torch.stack([sentence.vector for sentence in encoded])
        matched, given = self._matches(encoded, layout)
        last = layout.position == np.array(layout.sizes)[layout.order] - 1
        place = np.where(layout.position == 0, 0, np.where(last, 2, 1))
        nodes = (
            self.root(vectors).view(-1, _MESSAGE).index_select(0, self.tensor(layout.sentence * 3 + place))
        )
        nodes = nodes + self.given(given)

        relations = self._relations(graph, layout)
        # Each pair's message is made once, however many orders and relations carry it.
        keys = [relation.sentence * count + layout.sentence[relation.node] for relation in relations]
        pairs = np.unique(np.concatenate([np.zeros(0, np.int64), *keys]))
        if len(pairs):
            counted = self.tensor(
                features.pair_features(graph).reshape(count * count, -1)[pairs], vectors.dtype
            )
            messages = self._messages(vectors, matched, counted, *map(self.tensor, np.divmod(pairs, count)))
            rows = [np.searchsorted(pairs, key) for key in keys]
            nodes = nodes + convolve(messages, rows, relations, len(layout), self.backend)
        logits: Tensor = self.output(nodes)[:, 0]
        return logits

    def _messages(
        self, vectors: Tensor, matched: Tensor, counted: Tensor, earlier: Tensor, later: Tensor
    ) -> Tensor:
        """[pairs, relations, _MESSAGE]"""
        first, second = vectors.index_select(0, earlier), vectors.index_select(0, later)
        as_earlier, as_later = self.ends(vectors).chunk(2, 1)
        both_ways = torch.cat([matched, matched.transpose(0, 1)], 2).flatten(0, 1)
        unit = nn.functional.normalize(vectors, dim=1)
        joint = [
            first * second,
            counted,
            both_ways.index_select(0, later * len(vectors) + earlier),
            3 * (unit @ unit.T)[earlier, later, None],
        ]
        hidden = (
            self.pair(torch.cat(joint, 1))
            + as_earlier.index_select(0, earlier)
            + as_later.index_select(0, later)
        )
        messages: Tensor = self.messages(nn.functional.gelu(hidden))
        return messages.view(len(earlier), -1, _MESSAGE)

    def sentence_logits(
        self, graph: DocumentGraph, encoded: Sequence[Encoded], orders: Sequence[Order]
    ) -> Tensor:
        """[orders, sentences]. A long document is taken a stretch at a time, which gives the same numbers."""
        if len(graph) <= 2 * HORIZON + 1:
            return self.logits(graph, encoded, orders).view(len(orders), -1)
        return torch.stack([self._in_stretches(graph, encoded, order) for order in orders])

    def _in_stretches(self, graph: DocumentGraph, encoded: Sequence[Encoded], order: Order) -> Tensor:
        found = []
        for start in range(0, len(order), HORIZON):
            # One sentence past the end keeps the stretch's last from being taken for the document's.
            first = max(0, start - HORIZON)
            stretch = order[first : start + HORIZON + 1]
            logits = self.logits(
                graph.reordered(stretch), [encoded[i] for i in stretch], [range(len(stretch))]
            )
            found.append(logits[start - first :][:HORIZON])
        return torch.cat(found)

    def forward(self, graph: DocumentGraph, encoded: Sequence[Encoded], orders: Sequence[Order]) -> Tensor:
        return self.sentence_logits(graph, encoded, orders) @ self.tensor(
            shares(len(orders[0])), torch.float32
        )

    def log_odds(self, graph: DocumentGraph, encoded: Sequence[Encoded], orders: Sequence[Order]) -> Floats:
        scale, shift = self.calibration.tolist()
        logits = np.asarray(self.sentence_logits(graph, encoded, orders).cpu(), float)
        return np.asarray(logits * scale + shift)

    def values(self, graph: DocumentGraph, encoded: Sequence[Encoded], orders: Sequence[Order]) -> Floats:
        return sigmoid(self.log_odds(graph, encoded, orders) @ shares(len(orders[0])))

    def score(self, graph: DocumentGraph, encoded: Sequence[Encoded]) -> Score:
        [odds] = self.log_odds(graph, encoded, [range(len(graph))])
        strengths, value = sigmoid(odds), float(sigmoid(odds @ shares(len(odds))))
        marks = tuple(
            Mark(int(i))
            for i in np.argsort(strengths, kind="stable")
            if strengths[i] < _WEAK * self.strictness
        )
        return Score(value, weakest(odds), tuple(strengths.tolist()), marks)

    @torch.no_grad()
    def calibrate(self, dev: Examples, seed: int) -> None:
        """On held-out documents and their faulty versions."""
        rng = generator(seed, "calibration")
        batches = (dev.documents[i : i + 4] for i in range(0, len(dev.documents), 4))
        if rows := [(z, *self.targets(made)) for batch in batches for made, z in self.versions(batch, rng)]:
            self.calibration.copy_(platt(*(torch.cat(column) for column in zip(*rows, strict=True))))

    def versions(
        self, graphs: Sequence[DocumentGraph], rng: random.Random
    ) -> list[tuple[faults.Versions, Tensor]]:
        """Faulty versions of each document, with z for all their sentences."""
        made = faults.of_batch(graphs, rng)
        encoded = self.encode_all([variants.pool for variants in made])
        return [
            (variants, self.logits(variants.pool, e, variants.orders))
            for variants, e in zip(made, encoded, strict=True)
        ]

    def targets(self, made: faults.Versions) -> tuple[Tensor, Tensor]:
        """For each sentence of each version: whether it is sound, and its weight. Sound ones weigh half."""
        marks = np.concatenate(made.marks)
        weights = np.zeros(len(marks))
        for mark, share in (faults.SOUND, 0.15), (faults.MISPLACED, 0.25), (faults.FAULTY, 0.25):
            weights[marks == mark] = share / max(1, int((marks == mark).sum()))
        true = np.flatnonzero(marks[: len(made.marks[0])] == faults.SOUND)
        weights[true] += 0.35 / len(true)
        return self.tensor(marks == faults.SOUND, torch.float32), self.tensor(weights, torch.float32)

    def document_loss(self, made: faults.Versions, logits: Tensor) -> Tensor:
        """Softmax over each true order and its rivals, and cross-entropy on each sentence's soundness."""
        sound, weights = self.targets(made)
        marked = nn.functional.binary_cross_entropy_with_logits(logits, sound, weights, reduction="sum")
        owner = torch.repeat_interleave(self.tensor([len(order) for order in made.orders]))
        totals = logits.new_zeros(len(made.orders)).index_add(0, owner, logits) / 2
        lost = [-totals[contest].log_softmax(0)[0] for contest in made.contests]
        return 4 * marked + lost[0] / 2 + sum(lost[1:]) / 4

    def loss(self, graphs: Sequence[DocumentGraph], rng: random.Random) -> Tensor:
        return torch.stack([self.document_loss(*version) for version in self.versions(graphs, rng)]).mean()

    def optimiser(self, learning_rate: float) -> torch.optim.Optimizer:
        rest = [p for name, p in self.named_parameters() if not name.startswith("encoder.")]
        groups: list[dict[str, Any]] = [
            {"params": list(self.encoder.parameters()), "lr": learning_rate / 8},
            {"params": rest},
        ]
        return torch.optim.AdamW(groups, learning_rate, betas=(0.9, 0.99), weight_decay=0.05, fused=True)

    def rate(self, progress: float) -> float:
        return min(progress / 0.03, 1 - progress)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"shape": self.shape}

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: value.astype(np.float16) for name, value in super().arrays().items()}
