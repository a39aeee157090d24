"""The default model: an RGCN that corrects a context encoder's logits, and another that finds wrong names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..graph import DocumentGraph, Floats
from ..runtime import cancellation, process
from .base import Order, Score, sigmoid
from .encoders import ContextEncoder, SentenceEncoder, Window
from .fast import FastModel
from .features import NAME_CONTEXT, NAME_FEATURES, SENTENCE_FEATURES, NameGraph, SentenceFeatures, name_graph
from .model_file import ModelFile
from .pretrained import MINILM, ROBERTA
from .rgcn import LRUCache, RGCNLayer, RGCNModel, batch_by_length
from .torch_state import inference
from .verdicts import CLASSES, Misfit, SectionLogits, Thresholds, decode, split_sections

# Encoded at once: what stays in a CPU's cache, and what fills a GPU.
_BATCH_TOKENS = {"cpu": 1_000, "cuda": 20_000}
_BATCH_CHARACTERS = 6_000
_CACHED_WINDOWS = 500
# In a window with fewer sentences, bfloat16's errors are too few to cancel, and could move a score by 0.01.
_MIN_BFLOAT16_SENTENCES = 6


class SentenceRGCN(nn.Module):
    """logits = the context encoder's logits + W h, where h is a sentence's node after two RGCN layers."""

    def __init__(self, relations: int, width: int = 48) -> None:
        super().__init__()
        self._relations = relations  # 10, or 8 in a model without coreference
        self.nodes = nn.Linear(2 + len(CLASSES) + SENTENCE_FEATURES, width)
        self.layers = nn.ModuleList(RGCNLayer(width, relations) for _ in range(2))
        self.dropout = nn.Dropout(0.1)
        self.output = nn.Linear(width, 1 + len(CLASSES))

    def forward(self, logits: Tensor, features: SentenceFeatures) -> Tensor:
        """[sentences, 1 + classes], from the context encoder's logits of that shape."""
        sound = logits[:, :1]
        faults = 3 * logits[:, 1:].softmax(1) * (-sound).sigmoid()
        given = logits.new_tensor(np.hstack([features.similarity, features.other]))
        nodes = nn.functional.gelu(self.nodes(torch.cat([sound / 2, sound.tanh(), faults, given], 1)))
        for layer in self.layers:
            nodes = nodes + layer(self.dropout(nodes), features.relations[: self._relations])
        corrected: Tensor = logits + self.output(nodes)
        return corrected


class NameRGCN(nn.Module):
    """The log-odds that each name was put in by mistake, less those at which it is marked."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.nodes = nn.Linear(NAME_FEATURES, width)
        self.convolution = RGCNLayer(width, 3)
        self.output = nn.Sequential(nn.Dropout(0.1), nn.Linear(width, width), nn.GELU(), nn.Linear(width, 1))

    def forward(self, names: NameGraph) -> Tensor:
        """[names]"""
        nodes = nn.functional.gelu(self.nodes(self.nodes.weight.new_tensor(names.features)))
        logits: Tensor = self.output(nodes + self.convolution(nodes, names.relations))
        return logits[:, 0]

    def misfits(self, graph: DocumentGraph) -> dict[int, Misfit]:
        """For each sentence that has one, its most suspect name. A long text is taken a span at a time."""
        worst: dict[int, Misfit] = {}
        for start in range(0, len(graph) if graph.known_names else 0, 3 * NAME_CONTEXT):
            cancellation.checkpoint()
            end = start + 3 * NAME_CONTEXT
            span = range(len(graph))[max(0, start - NAME_CONTEXT) : end + NAME_CONTEXT]
            names = name_graph(graph, span)
            if not names.suspect.any():
                continue
            odds = self(names).clip(max=5).exp().tolist()
            for i in sorted(np.flatnonzero(names.suspect), key=odds.__getitem__):
                if start <= names.places[i] < end:
                    worst[names.places[i]] = Misfit(names.keys[i], odds[i])
        return worst


class Section(NamedTuple):
    """What the frozen encoders make of some of a document's sentences."""

    indices: list[int]
    states: Tensor  # [sentences, ContextEncoder.STATE]
    features: SentenceFeatures


def rating_features(value: float, sections: Sequence[Section]) -> Floats:
    """[1 + STATE]: the score's log-odds, and the mean state."""
    states = torch.cat([section.states for section in sections]).mean(0).cpu()
    return np.append(np.log(value / max(1 - value, 1e-6)), np.asarray(states, float))


class StandardModel(RGCNModel):
    rating_head: Tensor | None  # [2 + STATE]: the bias and the weights, in a model adapted to ratings

    def __init__(
        self, fast: FastModel, rgcn: SentenceRGCN, names: NameRGCN | None, thresholds: Thresholds
    ) -> None:
        super().__init__()
        self.context_encoder, self.sentence_encoder = ContextEncoder(), SentenceEncoder()
        self.fast, self.rgcn, self.names, self.thresholds = fast, rgcn, names, thresholds
        self.register_buffer("rating_head", None)
        self.window_cache: LRUCache[Window, Tensor] = LRUCache()
        self.vector_cache: LRUCache[str, Floats] = LRUCache()

    @classmethod
    def from_settings(cls, file: ModelFile) -> Self:
        model = cls(
            FastModel.from_settings(ModelFile(file.settings["order"], {})),
            SentenceRGCN(len(file.arrays["rgcn.layers.0.weight"])),
            NameRGCN() if "names.nodes.weight" in file.arrays else None,
            Thresholds(**file.settings["thresholds"]),
        )
        if "rating_head" in file.arrays:
            model.rating_head = torch.empty(2 + ContextEncoder.STATE)
        return model

    def full_state(self, stored: dict[str, Tensor]) -> dict[str, Tensor]:
        """The LoRA updates are merged into RoBERTa's weights, so that they cost nothing."""
        state = ROBERTA.state_dict(ContextEncoder.LAYERS, "context_encoder.")
        state |= MINILM.state_dict(len(self.sentence_encoder.layers), "sentence_encoder.")
        state |= MINILM.state_dict(0, "fast.encoder.") | stored
        for number in range(ContextEncoder.FROZEN_LAYERS, ContextEncoder.LAYERS):
            for part in ContextEncoder.LORA_TARGETS:
                name = f"context_encoder.layers.{number}.{part}"
                up, down = state.pop(f"{name}.up.weight"), state.pop(f"{name}.down.weight")
                state[f"{name}.weight"].addmm_(up, down)
        return state

    @property
    def order_model(self) -> FastModel:
        return self.fast

    def remember(self) -> None:
        self.window_cache.size, self.vector_cache.size = _CACHED_WINDOWS, 10 * _CACHED_WINDOWS
        self.fast.remember()

    def _encode_windows(self, windows: Sequence[Window]) -> Iterator[tuple[Window, Tensor]]:
        reduced = {w for w in windows if self.use_bfloat16 and w.scored >= _MIN_BFLOAT16_SENTENCES}
        rest = [window for window in windows if window not in reduced]
        # In bfloat16, one at a time: rounding would magnify the least dependence on a batch.
        batches = [[window] for window in reduced]
        batches += batch_by_length(rest, lambda window: window.size, _BATCH_TOKENS[self.device.type])
        for number, batch in enumerate(batches, 1):
            if number % 4 == 0:  # Not for a single edit, which would only fault the same memory in again.
                process.release_memory()
            states = self.context_encoder(batch, bfloat16=batch[0] in reduced)
            yield from zip(batch, states.split([window.scored for window in batch]), strict=True)

    def _encode_sentences(self, texts: Sequence[str]) -> Iterator[tuple[str, Floats]]:
        """A unit vector for each text."""
        for batch in batch_by_length(texts, len, _BATCH_CHARACTERS):
            states, sizes = self.sentence_encoder(batch)
            means = nn.functional.normalize(torch.stack([tokens.mean(0) for tokens in states.split(sizes)]))
            yield from zip(batch, np.asarray(means.cpu(), float), strict=True)

    @inference()
    def features(self, graphs: Sequence[DocumentGraph]) -> list[SentenceFeatures]:
        texts = [[sentence.text for sentence in graph.sentences] for graph in graphs]
        vectors = self.vector_cache.get((text for some in texts for text in some), self._encode_sentences)
        return [
            SentenceFeatures.of(graph, np.array([vectors[text] for text in some]), odds)
            for graph, some, odds in zip(graphs, texts, self.fast.odds_as_written(graphs), strict=True)
        ]

    @inference()
    def encode(self, graphs: Sequence[DocumentGraph]) -> list[list[Section]]:
        """Each document's sections. This is the costly half of scoring, which adapting leaves as it is."""
        spans = [split_sections(graph.document) for graph in graphs]
        parts = [
            graph if len(indices) == len(graph) else graph.reordered(indices)
            for graph, some in zip(graphs, spans, strict=True)
            for indices in some
        ]
        windows = [
            self.context_encoder.windows([s.text for s in part.sentences], part.document.layout())
            for part in parts
        ]
        encoded = self.window_cache.get((window for some in windows for window in some), self._encode_windows)
        states = (torch.cat([encoded[window] for window in some]) for some in windows)
        sections = map(Section, (indices for some in spans for indices in some), states, self.features(parts))
        return [list(islice(sections, len(some))) for some in spans]

    def forward(self, states: Tensor, features: SentenceFeatures) -> Tensor:
        """[sentences, 1 + classes] from [sentences, STATE]"""
        logits: Tensor = self.rgcn(self.context_encoder.head(states), features)
        return logits

    @inference()
    def predict(self, graph: DocumentGraph, sections: Sequence[Section]) -> Score:
        """A rating head moves the score, and leaves the marks and the verdict."""
        logits = [
            SectionLogits(indices, np.asarray(self(states, features).cpu(), float), features.most_similar)
            for indices, states, features in sections
        ]
        thresholds = replace(self.thresholds, weak=self.thresholds.weak * self.strictness)
        score = decode(graph.document, logits, thresholds, self.names.misfits(graph) if self.names else None)
        if self.rating_head is None:
            return score
        head = self.rating_head.cpu().numpy()
        odds = rating_features(score.value, sections) @ head[1:] + head[0]
        return replace(score, value=float(sigmoid(odds)))

    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return list(map(self.predict, graphs, self.encode(graphs)))

    def values(self, graph: DocumentGraph, orders: Sequence[Order]) -> Floats:
        scores = self.score_all([graph.reordered(order) for order in orders])
        return np.array([score.value for score in scores])
