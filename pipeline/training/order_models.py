"""Training the fast model and the paper's, which learn to rank a text above its shuffles or a worse text."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from ..graph import DocumentGraph, Sentence
from ..models.base import moved, seeded_rng, shuffles
from ..models.encoders import Packing, SentenceEncoder
from ..models.fast import FastModel
from ..models.paper import PaperModel
from ..models.pretrained import MINILM
from ..models.rgcn import OrderModel
from ..models.torch_state import float32
from .corruptions import Example, corrupt, loop, select
from .datasets import SHUFFLES, Dataset, Pair
from .trainer import Schedule, Trainer

log = logging.getLogger("coherence")
# A sentence's label in a variant.
SOUND, MISPLACED, FAULTY, UNKNOWN = range(4)
_MAX_SENTENCES = 26
_PRUNING_SENTENCES = 800


class Variants:
    """Shuffles and corruptions of one document, as orders over a pool, so that each sentence is encoded once."""

    def __init__(self, graph: DocumentGraph, opens: bool, foreign: Sequence[Sentence], rng: Random) -> None:
        """`opens` says that the graph begins where its document does."""
        self.orders: list[list[int]] = []
        self.labels: list[list[int]] = []
        self.rankings: list[list[int]] = []  # Each lists a true order, and then shuffles of it.
        self._sentences, self._foreign, self._opens = list(graph.sentences), foreign, opens
        size, whole = len(graph), list(range(len(graph)))

        moves = [moved(size, *rng.sample(whole, 2)) for _ in range(14)]
        self._add_ranking(whole, shuffles(size, 6, rng) + shuffles(size, 6, rng, fix_first=True) + moves)
        # A short text has only a few transitions to go by, so short spans are ranked on their own.
        for start in (0, *(rng.randrange(size) for _ in range(3))):
            if (count := len(span := whole[start : start + rng.randint(3, 8)])) > 2:
                self._add_ranking(span, shuffles(count, 4, rng) + shuffles(count, 5, rng, fix_first=True))

        sound = Example.of(graph.document)
        for fault in *["stray"] * 5, *["gap", "repeat"] * 2, rng.choice(["garbled", "reference"]):
            if corrupt(example := sound.copy(), fault, foreign, rng):
                self._add_corrupted(example, rng)
        for _ in range(2 if size > 3 else 0):
            self._add_corrupted(select(sound, whole[rng.randint(1, size - 2) :], "gap"), rng)
        if rng.random() < 0.4:
            self._add_corrupted(loop(sound, rng), rng)
        self.pool = replace(graph, document=replace(graph.document, sentences=tuple(self._sentences)))

    def _add(self, order: list[int], labels: list[int]) -> int:
        if order[0] == 0 and not self._opens:
            labels[0] = UNKNOWN
        self.orders.append(order)
        self.labels.append(labels)
        return len(self.orders) - 1

    def _add_ranking(self, true: list[int], wrong: list[list[int]]) -> None:
        ranking = []
        for order in true, *([true[i] for i in order] for order in wrong):
            labels = [
                SOUND if i == before + 1 else MISPLACED
                for before, i in zip([-1, *order], order, strict=False)
            ]
            if order is true and true[0]:
                labels[0] = UNKNOWN
            ranking.append(self._add(order, labels))
        self.rankings.append(ranking)

    def _add_corrupted(self, example: Example, rng: Random) -> None:
        """It ends a few sentences after its first fault."""
        first = next(i for i, line in enumerate(example.lines) if line.fault)
        lines, order = example.lines[: first + rng.randint(1, 8)], list[int]()
        for line in lines:
            unused = (i for i, s in enumerate(self._sentences) if s.text == line.text and i not in order)
            order.append(next(unused, len(self._sentences)))
            if order[-1] == len(self._sentences):
                self._sentences.append(self._unparsed(line.text))
        self._add(order, [FAULTY if line.fault else SOUND for line in lines])

    def _unparsed(self, text: str) -> Sentence:
        """Training needs no parser: a corrupted sentence keeps those nouns of its sources that it still has."""
        if known := [s for s in (*self._sentences, *self._foreign) if s.text == text]:
            return known[0]
        tokens = tuple(word for part in text.split() if (word := part.strip(".,;:\"'()")))
        sources = sorted(self._sentences, key=lambda s: len(set(s.tokens).intersection(tokens)))[-2:]
        mentions = tuple(m for s in sources for m in s.mentions if s.text[m.start : m.end] in tokens)
        phrases = tuple(p for s in sources for p in s.phrases if s.text[p.start : p.end] in text)
        return Sentence(text, 0, len(text), tokens, mentions, phrases)

    def targets(self, model: FastModel) -> tuple[Tensor, Tensor]:
        """For each sentence of each order: whether it is sound, and its weight. Sound ones weigh half in all."""
        labels = np.concatenate(self.labels)
        weights = np.zeros(len(labels))
        for label, share in (SOUND, 0.15), (MISPLACED, 0.25), (FAULTY, 0.25):
            weights[labels == label] = share / max(1, int((labels == label).sum()))
        true = np.flatnonzero(labels[: len(self.labels[0])] == SOUND)
        weights[true] += 0.35 / len(true)
        return model.tensor(labels == SOUND, torch.float32), model.tensor(weights, torch.float32)

    def loss(self, model: FastModel, logits: Tensor) -> Tensor:
        """Softmax over each ranking, and cross-entropy on each sentence's soundness."""
        labelled = binary_cross_entropy_with_logits(logits, *self.targets(model), reduction="sum")
        owner = torch.repeat_interleave(model.tensor([len(order) for order in self.orders]))
        totals = logits.new_zeros(len(self.orders)).index_add(0, owner, logits) / 2
        ranked = [-totals[ranking].log_softmax(0)[0] for ranking in self.rankings]
        return 4 * labelled + ranked[0] / 2 + sum(ranked[1:]) / 4


def make_variants(graphs: Sequence[DocumentGraph], rng: Random) -> list[Variants]:
    """Of a span of each document, with strays from the others."""
    spans = []
    for graph in graphs:
        spare = len(graph) - _MAX_SENTENCES
        start = rng.randint(0, spare) if spare > 0 and rng.random() < 0.6 else 0
        document = replace(graph.document.selected(range(len(graph))[start:][:_MAX_SENTENCES]), breaks=())
        # Users load all sorts of facts, or none, so the links are dropped and rescaled at random.
        share, scale = rng.choice([0.0, rng.random(), 1.0]), 2 ** rng.uniform(-2, 1)
        kept = (link for link in graph.links if rng.random() < share)
        links = tuple(link._replace(relatedness=link.relatedness * scale) for link in kept)
        spans.append((replace(graph, document=document, links=links), start == 0))
    return [
        Variants(span, opens, [s for other, _ in spans if other is not span for s in other.sentences], rng)
        for span, opens in spans
    ]


def _variant_logits(
    model: FastModel, graphs: Sequence[DocumentGraph], rng: Random
) -> list[tuple[Variants, Tensor]]:
    batch = make_variants(graphs, rng)
    encoded = model.encode_graphs([variants.pool for variants in batch])
    return [(v, model.logits(v.pool, e, v.orders)) for v, e in zip(batch, encoded, strict=True)]


def _fast_loss(model: FastModel, graphs: Sequence[DocumentGraph], rng: Random) -> Tensor:
    return torch.stack([v.loss(model, logits) for v, logits in _variant_logits(model, graphs, rng)]).mean()


def _paper_loss(model: PaperModel, graphs: Sequence[DocumentGraph], rng: Random) -> Tensor:
    """The margin ranking loss of each document against its shuffles."""
    losses = []
    for graph, encoded in zip(graphs, model.encode_graphs(graphs), strict=True):
        scores = model(graph, encoded, [range(len(graph)), *shuffles(len(graph), SHUFFLES, rng)])
        losses.append((PAPER_RECIPE.margin - scores[0] + scores[1:]).relu())
    return torch.cat(losses).mean()


def _pair_loss(model: OrderModel, margin: float, pairs: Sequence[Pair], _: Random) -> Tensor:
    graphs = [graph for pair in pairs for graph in pair]
    encoded = model.encode_graphs(graphs)
    scores = torch.cat([model(g, e, [range(len(g))]) for g, e in zip(graphs, encoded, strict=True)])
    return (margin - scores[0::2] + scores[1::2]).relu().mean()


def _fast_optimizer(model: FastModel, rate: float) -> torch.optim.Optimizer:
    rest = [p for name, p in model.named_parameters() if not name.startswith("encoder.")]
    encoder: dict[str, Any] = {"params": model.encoder.layers.parameters(), "lr": rate / 8}
    return torch.optim.AdamW(
        [encoder, {"params": rest}], rate, betas=(0.9, 0.99), weight_decay=0.05, fused=True
    )


def _calibrate(model: FastModel, dev: Dataset, seed: int) -> None:
    """Platt scaling, on held-out documents and their variants."""
    rng, batches = seeded_rng(seed, "calibration"), (dev.documents[i : i + 4] for i in range(0, len(dev), 4))
    with torch.no_grad():
        rows = [(z, *v.targets(model)) for batch in batches for v, z in _variant_logits(model, batch, rng)]
    logits, sound, weights = (torch.cat(column) for column in zip(*rows, strict=True))
    line = torch.zeros(2, device=logits.device, requires_grad=True)
    optimizer = torch.optim.LBFGS([line], max_iter=50, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimizer.zero_grad()
        # The slope stays positive, so that calibration cannot change a ranking; the penalty is for tiny sets.
        scaled = logits * line[0].exp() + line[1]
        loss = binary_cross_entropy_with_logits(scaled, sound, weights, reduction="sum")
        loss = loss + line.square().sum() / 2
        loss.backward()  # type: ignore[no-untyped-call]
        return loss

    optimizer.step(closure)  # type: ignore[no-untyped-call]
    model.calibration = torch.stack([line[0].exp(), line[1]]).detach()


class Recipe(NamedTuple):
    schedule: Schedule
    margin: float  # of the ranking loss
    loss: Callable[[Any, Sequence[DocumentGraph], Random], Tensor]  # on coherent documents
    optimizer: Callable[[Any, float], torch.optim.Optimizer]
    decay: Callable[[float], float]


FAST_RECIPE = Recipe(
    Schedule(epochs=2, batch_size=4, learning_rate=2e-3),
    margin=1.0,
    loss=_fast_loss,
    optimizer=_fast_optimizer,
    decay=lambda done: min(done / 0.03, 1 - done),
)
PAPER_RECIPE = Recipe(
    Schedule(epochs=5, batch_size=5, learning_rate=1e-4),
    margin=5.0,
    loss=_paper_loss,
    optimizer=lambda model, rate: torch.optim.Adam(model.parameters(), rate, weight_decay=1e-5, fused=True),
    # The paper's rate is constant. Easing off in the second half makes a short run end at its best.
    decay=lambda done: min(1.0, 2 * (1 - done)),
)
RECIPES = {"edge-aware": FAST_RECIPE, "paper": PAPER_RECIPE}


@float32()
def fit(
    model: OrderModel, recipe: Recipe, train: Dataset, dev: Dataset, checkpoint: Path, fingerprint: str
) -> list[float]:
    """Leave the model at its best epoch, and return each epoch's dev accuracy."""

    def validate(epoch: int) -> float:
        log.info("Epoch %d: dev accuracy %.1f", epoch, accuracy := dev.accuracy(model))
        return accuracy

    optimizer = recipe.optimizer(model, recipe.schedule.learning_rate)
    fingerprint = f"{train.digest()} {dev.digest()} {model.relations} {fingerprint}"
    trainer = Trainer(model, optimizer, recipe.schedule, recipe.decay, checkpoint, fingerprint)
    if train.pairs:
        accuracies = trainer.fit(train.pairs, partial(_pair_loss, model, recipe.margin), validate)
    else:
        accuracies = trainer.fit(train.documents, partial(recipe.loss, model), validate)
    if isinstance(model, FastModel) and dev.documents:
        _calibrate(model, dev, recipe.schedule.seed)
    return accuracies


def new_paper_model(relations: Sequence[str], rows: Mapping[str, int], vectors: NDArray[Any]) -> PaperModel:
    with_unknown = np.vstack([np.zeros((1, vectors.shape[1])), vectors], dtype=np.float16)
    return PaperModel(relations, {word: row + 1 for word, row in rows.items()}, with_unknown)


@torch.no_grad()
def new_fast_model(relations: Sequence[str], train: Dataset, seed: int) -> FastModel:
    model = FastModel(relations)
    # Queries start equal to keys, so that a token matches itself and its neighbours in meaning.
    queries, keys, _ = model.split_matching(model.matching.weight.T)
    keys.copy_(queries)
    model.matching.bias.zero_()
    whole = SentenceEncoder(len(model.encoder.layers))
    whole.load_state_dict(MINILM.state_dict(len(whole.layers)), assign=True)
    states, packing = start_pruning(model.encoder, whole, train, seed)
    for layer, full in zip(model.encoder.layers, whole.layers, strict=True):
        states = prune_units(layer, full, states, packing)
    return model


def start_pruning(
    encoder: SentenceEncoder, whole: SentenceEncoder, dataset: Dataset, seed: int
) -> tuple[Tensor, Packing]:
    """Copy the weights that keep their shape into a narrower encoder, and embed a sample to prune on."""
    own = encoder.state_dict()
    same = {name: tensor for name, tensor in whole.state_dict().items() if tensor.shape == own[name].shape}
    encoder.load_state_dict(same, strict=False)
    texts = [sentence.text for graph in dataset.graphs() for sentence in graph.sentences]
    return whole.pack(seeded_rng(seed, "sample").sample(texts, min(len(texts), _PRUNING_SENTENCES)))[:2]


def prune_units(layer: Any, full: Any, states: Tensor, packing: Packing) -> Any:
    """Give `layer` the feed-forward units of `full` that matter most, and return its output."""
    attended = layer.norm1(layer.out_proj(layer.attention(states, packing)) + states)
    units = nn.functional.gelu(full.up(attended))
    kept = (units.std(0) * full.down.weight.norm(dim=0)).topk(layer.up.out_features).indices
    layer.up.load_state_dict({name: tensor[kept] for name, tensor in full.up.state_dict().items()})
    refit(layer.down, full.down, units, kept)
    return layer(states, packing)


def refit(pruned: nn.Linear, whole: nn.Linear, inputs: Tensor, kept: Tensor) -> None:
    """Least squares for a linear layer that is left with only some of its inputs."""
    mean = inputs.mean(0)
    centred = (inputs - mean).double()
    # The ridge pulls towards the present weights, for inputs that the sample hardly moves.
    gram = centred.T @ centred + torch.eye(inputs.shape[1])
    pruned.weight.copy_(torch.linalg.solve(gram[kept][:, kept], (gram @ whole.weight.T.double())[kept]).T)
    pruned.bias.copy_(whole(mean) - pruned.weight @ mean[kept])
