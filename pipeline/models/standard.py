"""The default model: an entailment encoder reads the text, and an RGCN over its sentence graph corrects it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, islice
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..graph import DocumentGraph, Floats
from ..runtime import process
from ..runtime.lazy import Lazy
from .base import Method, Order, Score, sigmoid
from .deberta import Deberta, pretrained_state, tokenizer
from .devices import one_thread_with_amx
from .fast import FastModel
from .features import FEATURES, RELATIONS, Features
from .model_file import SHIPPED, ModelFile, read_model
from .names import NameRGCN
from .pretrained import DEBERTA_BASE, Pretrained
from .rgcn import LRUCache, RGCNLayer, RGCNModel, batch_by_length
from .torch_state import inference
from .verdicts import CLASSES, Prediction, Thresholds, decode
from .windows import Window, split_windows

ENCODERS = {DEBERTA_BASE.name: DEBERTA_BASE}
STATE, _POINTER = 2 * 256, 128
# Encoded at once. On a CPU it is one window: bfloat16's rounding would magnify the least dependence on a batch.
_BATCH_TOKENS = {"cpu": 0, "cuda": 20_000}
_CACHED_WINDOWS = 500


class Encoded(NamedTuple):
    """What the encoder makes of a document."""

    states: Tensor  # [sentences, STATE]
    # For each sentence, the logit of each sentence that it may repeat or contradict. Its own stands for none.
    candidates: list[tuple[list[int], Tensor]]
    features: Features

    @classmethod
    def join(cls, parts: Sequence["Encoded"]) -> "Encoded":
        starts = accumulate((len(part.states) for part in parts[:-1]), initial=0)
        candidates = [
            ([start + i for i in sentences], logits)
            for start, part in zip(starts, parts, strict=True)
            for sentences, logits in part.candidates
        ]
        return cls(
            torch.cat([part.states for part in parts]),
            candidates,
            Features.collate([part.features for part in parts]),
        )


class Heads(nn.Module):
    """For each sentence: the score's logit, the log-odds that it is sound, and a logit for each class of fault.

    Each is linear in the sentence's state and in its node after two RGCN layers.
    """

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.nodes = nn.Linear(STATE + FEATURES, width)
        self.layers = nn.ModuleList(RGCNLayer(width, RELATIONS) for _ in range(2))
        self.dropout = nn.Dropout(0.1)
        self.output = nn.Linear(STATE + width, 2 + len(CLASSES))

    def forward(self, states: Tensor, features: Features) -> Tensor:
        """[sentences, 2 + classes] from [sentences, STATE]"""
        nodes = nn.functional.gelu(self.nodes(torch.cat([states, states.new_tensor(features.nodes)], 1)))
        for layer in self.layers:
            nodes = nodes + layer(self.dropout(nodes), features.relations)
        logits: Tensor = self.output(torch.cat([states, nodes], 1))
        return logits

    def sentence_states(self, chunks: Tensor, counts: Tensor) -> Tensor:
        """[sentences, STATE] from their pooled chunks, of which each sentence has so many.

        The least sound chunk stands for its sentence. A mean would let a long one hide its fault.
        """
        states = chunks[:, :STATE]
        order = (states @ self.output.weight[1, :STATE]).argsort(stable=True)
        order = order[torch.repeat_interleave(counts)[order].argsort(stable=True)]
        return states[order[counts.cumsum(0) - counts]]


def pointer_logits(spans: Tensor, others: Tensor) -> Tensor:
    """[spans, others]: that each pooled span repeats or contradicts each of the others."""
    logits: Tensor = spans[:, STATE:-_POINTER] @ others[:, -_POINTER:].T / _POINTER**0.5
    return logits


def rating_features(value: float, states: Tensor) -> Floats:
    """The score's log-odds, and the mean state."""
    return np.append(np.log(value / max(1 - value, 1e-6)), np.asarray(states.mean(0).cpu(), float))


def rated(score: Score, states: Tensor, head: Tensor | None) -> Score:
    """A rating head, which is a bias and weights, moves the score. The marks and the verdict stay."""
    if head is None:
        return score
    bias, *weights = head.tolist()
    return replace(score, value=float(sigmoid(rating_features(score.value, states) @ weights + bias)))


class StandardModel(RGCNModel):
    rating_head: Tensor | None  # [2 + STATE], in a model adapted to ratings
    use_graph = True  # False is the ablation: adjacency is the only relation, and chooses the context.

    def __init__(self, base: Pretrained, thresholds: Thresholds) -> None:
        super().__init__()
        self.base, self.tokenize, self.thresholds = base, tokenizer(base), thresholds
        self.encoder, self.dense = Deberta(base), nn.Linear(base.width, STATE // 2)
        self.pointer = nn.Linear(base.width, 2 * _POINTER)
        self.heads, self.names = Heads(), NameRGCN()
        self.register_buffer("rating_head", None)
        self.window_cache: LRUCache[Window, Tensor] = LRUCache()
        self._reduced, self._order_model = Lazy(self.encoder.to_bfloat16), Lazy(self._load_order_model)

    @classmethod
    def from_settings(cls, file: ModelFile) -> Self:
        model = cls(ENCODERS[file.settings["encoder"]], Thresholds(**file.settings["thresholds"]))
        if "rating_head" in file.arrays:
            model.rating_head = torch.empty(2 + STATE)
        return model

    def full_state(self, stored: dict[str, Tensor]) -> dict[str, Tensor]:
        """The LoRA updates are merged into the pretrained weights, so that they cost nothing."""
        state = {f"encoder.{name}": tensor for name, tensor in pretrained_state(self.base).items()} | stored
        for name in (key.removesuffix(".lora_A.weight") for key in stored if key.endswith(".lora_A.weight")):
            state[f"{name}.weight"].addmm_(
                state.pop(f"{name}.lora_B.weight"), state.pop(f"{name}.lora_A.weight")
            )
        return state

    def _load_order_model(self) -> FastModel:
        model = FastModel.from_file(read_model(SHIPPED / "fast.safetensors"))
        model.remember()
        return model.to(self.device)

    @property
    def order_model(self) -> Method:
        return self._order_model()

    def remember(self) -> None:
        self.window_cache.size = _CACHED_WINDOWS

    def pool(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        """[spans, STATE + pointer] from the spans' [tokens, width], end to end."""
        units = nn.functional.gelu(self.dense(tokens))
        # The max keeps a fault of a few words in view.
        states = [torch.segment_reduce(units, how, lengths=lengths) for how in ("mean", "max")]
        return torch.cat([*states, self.pointer(torch.segment_reduce(tokens, "mean", lengths=lengths))], 1)

    def _encode_windows(self, windows: Sequence[Window]) -> Iterator[tuple[Window, Tensor]]:
        batches = batch_by_length(windows, lambda window: len(window.tokens), _BATCH_TOKENS[self.device.type])
        for number, batch in enumerate(batches, 1):
            if number % 4 == 0:  # Not for a single edit, which would only fault the same memory in again.
                process.release_memory()
            with one_thread_with_amx(self.use_bfloat16):
                encoder = self._reduced() if self.use_bfloat16 else self.encoder
                tokens = encoder([window.tokens for window in batch])
            for window, row in zip(batch, tokens, strict=True):
                spans = [row[start:end] for start, end in window.spans]
                yield window, self.pool(torch.cat(spans), self.tensor([len(span) for span in spans]))

    def _assemble(self, graph: DocumentGraph, windows: Sequence[tuple[Window, list[int], Tensor]]) -> Encoded:
        """From each window, the sentence of each of its spans, and their pooled states."""
        chunks, owners, candidates = [], [], dict[int, tuple[list[int], Tensor]]()
        for window, sentences, pooled in windows:
            chunks.append(pooled[window.context :])
            owners += sentences[window.context :]
            logits = pointer_logits(pooled, pooled)
            for row in range(window.context, len(sentences)):
                candidates.setdefault(sentences[row], (sentences[: row + 1], logits[row, : row + 1]))
        states = self.heads.sentence_states(torch.cat(chunks), self.tensor(np.bincount(owners)))
        features = Features.of(graph)
        if not self.use_graph:
            features = features.adjacent_only()
        return Encoded(states, list(candidates.values()), features)

    @inference()
    def encode(self, graphs: Sequence[DocumentGraph]) -> list[Encoded]:
        """The costly half of scoring, which adapting leaves as it is. Each answer of a chat is read alone."""
        answers = [[graph.reordered(span) for span in graph.document.answers()] for graph in graphs]
        parts = list(chain(*answers))
        windows = [list(split_windows(part, self.tokenize, use_graph=self.use_graph)) for part in parts]
        pooled = self.window_cache.get(
            (window for some in windows for window, _ in some), self._encode_windows
        )
        encoded = (
            self._assemble(part, [(window, sentences, pooled[window]) for window, sentences in some])
            for part, some in zip(parts, windows, strict=True)
        )
        return [Encoded.join(list(islice(encoded, len(some)))) for some in answers]

    @inference()
    def predict(self, encoded: Encoded) -> Prediction:
        logits = np.asarray(self.heads(encoded.states, encoded.features).cpu(), float)
        return Prediction(logits, [sentences[int(found.argmax())] for sentences, found in encoded.candidates])

    @inference()
    def decode(self, graph: DocumentGraph, encoded: Encoded) -> Score:
        misfits = self.names.misfits(graph)
        score = decode(graph.document, self.predict(encoded), self.thresholds, misfits, self.strictness)
        return rated(score, encoded.states, self.rating_head)

    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return list(map(self.decode, graphs, self.encode(graphs)))

    def values(self, graph: DocumentGraph, orders: Sequence[Order]) -> Floats:
        scores = self.score_all([graph.reordered(order) for order in orders])
        return np.array([score.value for score in scores])
