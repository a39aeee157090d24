"""The fast model: an edge-aware RGCN, whose messages see both sentences, and which scores every sentence."""

import math
import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..graph import OBJECT, OTHER, SUBJECT, DocumentGraph, Floats, Sentence
from ..graph.sentence_graph import incidence
from .base import Mark, Odds, Order, Score, sentence_weights, sigmoid, weakest
from .encoders import HEADS, SentenceEncoder
from .model_file import ModelFile
from .pretrained import MINILM
from .rgcn import HORIZON, MessagePassing, OrderBatch, OrderModel, Relation, batch_orders
from .torch_state import inference

# The widths of a token's state, a sentence's vector, a pair's hidden layer and a message.
_WIDTH, _SENTENCE, _PAIR, _MESSAGE = MINILM.width, 192, 192, 96
_PAIR_FEATURES = 26
# Token matching: its heads, the widths of a key and a value, and how many tokens of a sentence take part.
_HEADS, _KEY, _VALUE, _MATCHED = 3, 48, 6, 64
_MATCH = _HEADS * _VALUE
_SHARPNESS = 12.0
_BATCH_QUERIES = {"cpu": 128, "cuda": 1 << 20}
# Strengths are calibrated probabilities: below this, the model puts the odds of a fault at over 3 to 1.
_WEAK = 0.25
_RELATION_COUNT = {"adjacent": 4, "entity": 1, "knowledge": 1}
_YEAR = re.compile(r"\b(1\d{3}|20\d\d)s?\b")


class Encoded(NamedTuple):
    vector: Tensor  # [_SENTENCE]
    tokens: Tensor  # [tokens, _HEADS, query + key + value]


class FastModel(OrderModel):
    """z_j = MLP(W_0 s_j + given_j + sum over r, and i in N_r(j), of w_ij W_r m(s_i, s_j, features_ij))

    z_j is the log-odds that sentence j follows soundly from what precedes it. A document's raw score is the
    weighted mean of z.
    """

    architecture = "edge-aware"
    calibration: Tensor  # [2]: the scale and the shift of Platt scaling

    def __init__(
        self, relations: Sequence[str], layers: int = 3, inner: int = 512, heads: int = HEADS
    ) -> None:
        super().__init__(relations)
        self.shape = {"layers": layers, "inner": inner, "heads": heads}
        self.encoder = SentenceEncoder(layers, heads, inner)
        self.pool = nn.Sequential(nn.LayerNorm(3 * _WIDTH), nn.Linear(3 * _WIDTH, _SENTENCE))
        self.matching = nn.Linear(_WIDTH, _HEADS * (2 * _KEY + _VALUE))
        self.ends = nn.Linear(_SENTENCE, 2 * _PAIR)
        self.pair = nn.Linear(_SENTENCE + _PAIR_FEATURES + 2 * _MATCH + 1, _PAIR)
        self.messages = nn.Linear(_PAIR, _MESSAGE * max(1, sum(_RELATION_COUNT[r] for r in self.relations)))
        # One root weight each for an opening, a middle and a closing sentence.
        self.root = nn.Linear(_SENTENCE, 3 * _MESSAGE)
        self.given = nn.Linear(3 * _MATCH, _MESSAGE)
        self.output = nn.Sequential(
            nn.GELU(), nn.Linear(_MESSAGE, _MESSAGE), nn.GELU(), nn.Linear(_MESSAGE, 1)
        )
        self.propagate = MessagePassing()
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    @classmethod
    def from_settings(cls, file: ModelFile) -> Self:
        return cls(file.settings["relations"], **file.settings["shape"])

    def full_state(self, stored: dict[str, Tensor]) -> dict[str, Tensor]:
        return MINILM.state_dict(0, "encoder.") | stored

    def to_file(self) -> ModelFile:
        own = {name: tensor for name, tensor in self.state_dict().items() if "embeddings" not in name}
        arrays = {name: tensor.half().cpu().numpy() for name, tensor in own.items()}
        return ModelFile(self.file_settings() | {"shape": self.shape}, arrays)

    @staticmethod
    def split_matching(projected: Tensor) -> tuple[Tensor, ...]:
        """Views of the queries, keys and values, each [rows, _HEADS, width]."""
        return torch.split(projected.view(len(projected), _HEADS, -1), [_KEY, _KEY, _VALUE], 2)

    def encode(self, sentences: Sequence[Sentence]) -> list[Encoded]:
        states, sizes = self.encoder([sentence.text for sentence in sentences])
        counts = self.tensor(sizes)
        starts = counts.cumsum(0) - counts
        owner = torch.repeat_interleave(counts)
        mean = states.new_zeros(len(sizes), _WIDTH).index_add(0, owner, states) / counts[:, None]
        # The first word is where pronouns and connectives are.
        opening = states.index_select(0, torch.stack([starts, starts + 1], 1).flatten()).view(len(sizes), -1)
        vectors = self.pool(torch.cat([mean, opening], 1))
        queries, keys, values = self.split_matching(self.matching(states))
        unit = nn.functional.normalize
        tokens = torch.split(torch.cat([unit(queries, dim=2), unit(keys, dim=2), values], 2), sizes)
        return [Encoded(v, p[:_MATCHED]) for v, p in zip(vectors.unbind(), tokens, strict=True)]

    def _matches(self, encoded: Sequence[Encoded], batch: OrderBatch) -> tuple[Tensor, Tensor]:
        """How well the tokens of a sentence are matched in others: a soft maximum of their cosines.

        Returns [later, earlier, _MATCH] for each pair, and [nodes, 3 * _MATCH] for the last two sentences,
        the last five, and all that precede.
        """
        count, sizes = len(encoded), self.tensor([len(sentence.tokens) for sentence in encoded])
        tokens = torch.cat([sentence.tokens for sentence in encoded]).transpose(0, 1)
        queries, keys, values = torch.split(tokens, [_KEY, _KEY, _VALUE], 2)
        owner = torch.repeat_interleave(sizes)
        member = nn.functional.one_hot(owner, count).to(tokens.dtype)
        # In blocks, since the whole [heads, tokens, tokens] matrix could take 200 MB.
        blocks = torch.split(queries * (_SHARPNESS / math.log(2)), _BATCH_QUERIES[self.device.type], 1)
        keys = keys.transpose(1, 2).contiguous()
        # [heads, tokens, sentences]
        found = torch.cat([(block @ keys).exp2_() @ member for block in blocks], 1)

        steps = torch.arange(int(sizes.max()), device=self.device)
        real = steps < sizes[:, None]
        places = ((sizes.cumsum(0) - sizes)[:, None] + steps * real).flatten()
        found = found.index_select(1, places).view(_HEADS, count, len(steps), count)
        values = values.index_select(1, places).view(_HEADS, count, len(steps), _VALUE)
        values = values * (real / sizes[:, None].sqrt())[:, :, None]

        # Contexts: each single sentence, and then the three spans before each node.
        node, step = np.nonzero(batch.before >= 0)
        spans = np.zeros((count, count, len(batch.sizes), 3), np.float32)
        within = step[:, None] < np.array([2, 5, HORIZON])
        spans[batch.sentence[node], batch.before[node, step], batch.order[node]] = within
        totals = torch.cat([found, found @ self.tensor(spans).flatten(2)], 3)
        read = ((totals + 1).log() * (3 / _SHARPNESS) - 1.5).transpose(2, 3) @ values
        read = read.permute(1, 2, 0, 3).flatten(2)  # [sentences, contexts, _MATCH]
        given = read[:, count:].reshape(count * len(batch.sizes), -1)
        rows = self.tensor(batch.sentence * len(batch.sizes) + batch.order)
        return read[:, :count], given.index_select(0, rows)

    def _relations(self, graph: DocumentGraph, batch: OrderBatch) -> list[Relation]:
        nearness = (batch.before >= 0) / batch.distance
        shared = np.sign(batch.gather(graph.adjacency.shared))
        knowledge = np.log1p(batch.gather(graph.adjacency.knowledge) / batch.distance)
        relations = {
            "adjacent": [batch.back(1), batch.back(2), batch.back(3), batch.averaged(np.sign(nearness))],
            "entity": [batch.relation(shared * nearness / 2)],
            "knowledge": [batch.relation(knowledge / (1 + knowledge.sum(1, keepdims=True)))],
        }
        return [relation for name in self.relations for relation in relations[name]]

    def logits(self, graph: DocumentGraph, encoded: Sequence[Encoded], orders: Sequence[Order]) -> Tensor:
        """[nodes]: z for each sentence of each order, end to end. No order may hold a sentence twice."""
        batch, count = OrderBatch(orders, HORIZON), len(graph)
        vectors = torch.stack([sentence.vector for sentence in encoded])
        matched, given = self._matches(encoded, batch)
        last = batch.position == np.array(batch.sizes)[batch.order] - 1
        place = np.where(batch.position == 0, 0, np.where(last, 2, 1))
        roots = self.root(vectors).view(-1, _MESSAGE)  # [sentences * 3, _MESSAGE]
        nodes = roots.index_select(0, self.tensor(batch.sentence * 3 + place)) + self.given(given)

        relations = self._relations(graph, batch)
        # Each pair's message is made once, however many orders and relations carry it.
        keys = [relation.source * count + batch.sentence[relation.target] for relation in relations]
        pairs = np.unique(np.concatenate([np.zeros(0, np.int64), *keys]))
        if len(pairs):
            features = self.tensor(_pair_features(graph).reshape(count * count, -1)[pairs], vectors.dtype)
            messages = self._messages(vectors, matched, features, *map(self.tensor, np.divmod(pairs, count)))
            by_pair = [
                r._replace(source=np.searchsorted(pairs, key)) for r, key in zip(relations, keys, strict=True)
            ]
            nodes = nodes + self.propagate(messages, by_pair, len(nodes))
        logits: Tensor = self.output(nodes)[:, 0]
        return logits

    def _messages(
        self, vectors: Tensor, matched: Tensor, features: Tensor, earlier: Tensor, later: Tensor
    ) -> Tensor:
        """[pairs, relations, _MESSAGE]"""
        first, second = vectors.index_select(0, earlier), vectors.index_select(0, later)
        as_earlier, as_later = self.ends(vectors).chunk(2, 1)
        both_ways = torch.cat([matched, matched.transpose(0, 1)], 2).flatten(0, 1)
        unit = nn.functional.normalize(vectors, dim=1)
        joint = [
            first * second,
            features,
            both_ways.index_select(0, later * len(vectors) + earlier),
            3 * (unit @ unit.T)[earlier, later, None],
        ]
        hidden = self.pair(torch.cat(joint, 1)) + as_earlier.index_select(0, earlier)
        hidden = hidden + as_later.index_select(0, later)
        messages: Tensor = self.messages(nn.functional.gelu(hidden))
        return messages.view(len(earlier), -1, _MESSAGE)

    def sentence_logits(
        self, graph: DocumentGraph, encoded: Sequence[Encoded], orders: Sequence[Order]
    ) -> Tensor:
        """[orders, sentences]. A long document is taken a chunk at a time, which gives the same numbers."""
        if len(graph) <= 2 * HORIZON + 1:
            return self.logits(graph, encoded, orders).view(len(orders), -1)
        return torch.stack([self._in_chunks(graph, encoded, order) for order in orders])

    def _in_chunks(self, graph: DocumentGraph, encoded: Sequence[Encoded], order: Order) -> Tensor:
        found = []
        for start in range(0, len(order), HORIZON):
            # One sentence past the end keeps the chunk's last from being taken for the document's.
            first = max(0, start - HORIZON)
            chunk = order[first : start + HORIZON + 1]
            logits = self.logits(graph.reordered(chunk), [encoded[i] for i in chunk], [range(len(chunk))])
            found.append(logits[start - first :][:HORIZON])
        return torch.cat(found)

    def forward(self, graph: DocumentGraph, encoded: Sequence[Encoded], orders: Sequence[Order]) -> Tensor:
        weights = self.tensor(sentence_weights(len(orders[0])), torch.float32)
        return self.sentence_logits(graph, encoded, orders) @ weights

    def log_odds(self, graph: DocumentGraph, encoded: Sequence[Encoded], orders: Sequence[Order]) -> Floats:
        """[orders, sentences]: z, calibrated."""
        scale, shift = self.calibration.tolist()
        logits = np.asarray(self.sentence_logits(graph, encoded, orders).cpu(), float)
        return np.asarray(logits * scale + shift)

    def predict(self, graph: DocumentGraph, encoded: Sequence[Encoded], orders: Sequence[Order]) -> Floats:
        return sigmoid(self.log_odds(graph, encoded, orders) @ sentence_weights(len(orders[0])))

    @inference()
    def odds_as_written(self, graphs: Sequence[DocumentGraph]) -> list[Floats]:
        pairs = zip(graphs, self.encode_graphs(graphs), strict=True)
        return [self.log_odds(graph, encoded, [range(len(graph))])[0] for graph, encoded in pairs]

    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        scores = []
        for odds in self.odds_as_written(graphs):
            strengths, value = sigmoid(odds), float(sigmoid(odds @ sentence_weights(len(odds))))
            ranked = np.argsort(strengths, kind="stable").tolist()
            marks = tuple(Mark(i) for i in ranked if strengths[i] < _WEAK * self.strictness)
            scores.append(Score(value, weakest(odds), tuple(strengths.tolist()), marks))
        return scores

    def odds_of(self, graph: DocumentGraph) -> Odds:
        """A sentence is encoded when it is first asked about."""
        encoded: dict[int, Encoded] = {}

        @inference()
        def odds(orders: Sequence[Order]) -> Floats:
            used = sorted(orders[0])
            if new := [i for i in used if i not in encoded]:
                encoded.update(zip(new, self.encode_graphs([graph.reordered(new)])[0], strict=True))
            part, states = graph.reordered(used), [encoded[i] for i in used]
            batches = batch_orders(np.searchsorted(used, orders).tolist())
            return np.concatenate([self.log_odds(part, states, batch) for batch in batches])

        return odds


def _shared_items(sets: Sequence[Collection[object]]) -> Floats:
    """[sentences, items], for the items that are in more than one sentence."""
    column: dict[object, int] = {}
    columns = [column.setdefault(item, len(column)) for items in sets for item in items]
    matrix = np.zeros((len(sets), len(column)), np.float32)
    matrix[np.repeat(np.arange(len(sets)), [len(items) for items in sets]), columns] = 1
    return matrix[:, matrix.sum(0) > 1].astype(float)


def _overlap(sets: Sequence[Collection[object]]) -> list[Floats]:
    """What two sentences share: as a count, and as a share of the earlier and of the later."""
    matrix = _shared_items(sets)
    shared = matrix @ matrix.T
    sizes = np.array([max(len(items), 1) for items in sets])
    return [np.log1p(shared), 2 * shared / sizes[:, None], 2 * shared / sizes]


def _pair_features(graph: DocumentGraph) -> Floats:
    """[earlier, later, _PAIR_FEATURES]. Nothing here depends on the order, on case, or on other sentences."""
    sentences = graph.sentences
    words = [[token.lower() for token in s.tokens if token[0].isalnum()] for s in sentences]
    features = [
        *_overlap([{mention.entity for mention in s.mentions} for s in sentences]),
        *_overlap([set(row) for row in words]),
        # Five letters make a crude stem that joins "invaded" to "invasion" and leaves out most function words.
        *_overlap([{word[:5] for word in row if len(word) > 4} for row in words]),
        *_overlap([set(pairwise(row)) for row in words]),
    ]

    grid, _ = incidence([s.entity_roles() for s in sentences])
    roles = [(grid == role).astype(float) for role in (SUBJECT, OBJECT, OTHER)]
    features += [np.log1p(earlier @ later.T) for earlier in roles for later in roles]

    years = [[float(year) for year in _YEAR.findall(s.text)] or [np.nan] for s in sentences]
    gap = np.array([named[0] for named in years]) - np.array([named[-1] for named in years])[:, None]
    features += [gap > 0, gap == 0, gap < 0, np.nan_to_num(1 / np.sqrt(1 + np.abs(gap)))]

    texts = np.unique([" ".join(row) for row in words], return_inverse=True)[1]
    features.append(2.0 * (texts[:, None] == texts))
    return np.stack(features, axis=2)
