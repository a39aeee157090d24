"""An RGCN corrects the context encoder's logits, given MiniLM's similarities and the fast model's logits."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from ...graph import Document, DocumentGraph, Floats, Ints
from ..base import Score
from ..encoders import SentenceEncoder
from ..fast import FastModel
from ..features import positions, relations, word_overlap
from ..model_file import ModelFile
from ..names import NameRGCN
from ..pretrained import MINILM, ROBERTA
from ..rgcn import HORIZON, RGCNLayer, RGCNModel
from ..standard import rated
from ..torch_state import inference
from .encoder import ContextEncoder
from .verdicts import CLASSES, SectionLogits, Thresholds, decode, split_sections

_FEATURES = 28
# A sentence this many places away counts 1/e as much as a neighbour.
_DECAY = 5


def _cosines(vectors: Floats, others: Floats) -> Floats:
    return np.asarray((vectors * others).sum(1) / np.linalg.norm(others, axis=1).clip(1e-6))


def _similarity(document: Document, vectors: Floats) -> tuple[Floats, Ints]:
    """[sentences, 21] cosines and overlaps with the context, or 0; and the most similar earlier sentence."""
    size = len(vectors)
    back, ahead = np.zeros((2, size, HORIZON))
    before, after = np.zeros((2, *vectors.shape))
    for step in range(1, min(HORIZON, size - 1) + 1):
        back[step:, step - 1] = ahead[:-step, step - 1] = (vectors[step:] * vectors[:-step]).sum(1)
        before[step:] += np.exp(-step / _DECAY) * vectors[:-step]
        after[:-step] += np.exp(-step / _DECAY) * vectors[step:]
    paragraphs = np.array(document.paragraphs())
    totals = np.zeros((paragraphs[-1] + 1, vectors.shape[1]))
    np.add.at(totals, paragraphs, vectors)
    near = _cosines(vectors, before + after)
    usual = (near.sum() - near) / max(1, size - 1)
    cosines = [
        _cosines(vectors, vectors.sum(0) - vectors),
        _cosines(vectors, totals[paragraphs] - vectors),
        *(_cosines(vectors, side) for side in (before, after)),
        *(near, usual, near - usual),
        *(back[:, 0], back[:, 1], back.max(1), ahead[:, 0], ahead[:, 1], ahead.max(1)),
        # How well its neighbours would join without it, and how alike are the two halves that it stands between.
        np.append(back[1:, 1], 0),
        _cosines(before / np.linalg.norm(before, axis=1, keepdims=True).clip(1e-6), after),
        (back.max(1) - 0.6).clip(0) * 2,
        np.maximum(back.max(1), ahead.max(1)),
    ]
    most_similar = (np.arange(size) - 1 - back.argmax(1)).clip(0)
    return np.column_stack([4 * np.array(cosines).T, word_overlap(document)]), most_similar


class SentenceRGCN(nn.Module):
    """logits = the context encoder's logits + W h, where h is a sentence's node after two RGCN layers."""

    def __init__(self, relations: int, width: int = 48) -> None:
        super().__init__()
        self._relations = relations  # 10, or 8 in a model without coreference
        self.nodes = nn.Linear(2 + len(CLASSES) + _FEATURES, width)
        self.layers = nn.ModuleList(RGCNLayer(width, relations) for _ in range(2))
        self.output = nn.Linear(width, 1 + len(CLASSES))

    def forward(self, logits: Tensor, features: Floats, graph: DocumentGraph) -> Tensor:
        """[sentences, 1 + classes], from the context encoder's logits of that shape."""
        sound, edges = logits[:, :1], relations(graph)[: self._relations]
        faults = 3 * logits[:, 1:].softmax(1) * (-sound).sigmoid()
        given = torch.cat([sound / 2, sound.tanh(), faults, logits.new_tensor(features)], 1)
        nodes = nn.functional.gelu(self.nodes(given))
        for layer in self.layers:
            nodes = nodes + layer(nodes, edges)
        corrected: Tensor = logits + self.output(nodes)
        return corrected


class RobertaModel(RGCNModel):
    rating_head: Tensor | None

    def __init__(self, file: ModelFile) -> None:
        super().__init__()
        self.context_encoder, self.sentence_encoder = ContextEncoder(), SentenceEncoder()
        self.fast = FastModel.from_settings(ModelFile(file.settings["order"], {}))
        self.rgcn = SentenceRGCN(len(file.arrays["rgcn.layers.0.weight"]))
        self.names = NameRGCN() if "names.nodes.weight" in file.arrays else None
        self.thresholds = Thresholds(**file.settings["thresholds"])
        is_rated = "rating_head" in file.arrays
        self.register_buffer("rating_head", torch.empty(2 + ContextEncoder.STATE) if is_rated else None)

    @classmethod
    def from_settings(cls, file: ModelFile) -> Self:
        return cls(file)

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

    def _sentence_vector(self, text: str) -> Floats:
        states, _ = self.sentence_encoder([text])
        return np.asarray(nn.functional.normalize(states.mean(0), dim=0).cpu(), float)

    def _section(self, graph: DocumentGraph, indices: list[int]) -> tuple[Tensor, SectionLogits]:
        part = graph.reordered(indices)
        texts = [sentence.text for sentence in part.sentences]
        windows = self.context_encoder.windows(texts, part.document.layout())
        states = torch.cat([self.context_encoder([window]) for window in windows])
        similarity, most_similar = _similarity(
            part.document, np.array(list(map(self._sentence_vector, texts)))
        )
        odds = self.fast.odds_as_written([part])[0].clip(-8, 8)
        features = np.column_stack([similarity, odds / 2, np.tanh(odds), positions(part.document)])
        logits = self.rgcn(self.context_encoder.head(states), features, part)
        return states, SectionLogits(indices, np.asarray(logits.cpu(), float), most_similar)

    @inference()
    def _score(self, graph: DocumentGraph) -> Score:
        sections = [self._section(graph, indices) for indices in split_sections(graph.document)]
        thresholds = self.thresholds._replace(weak=self.thresholds.weak * self.strictness)
        misfits = self.names.misfits(graph) if self.names else {}
        score = decode(graph.document, [logits for _, logits in sections], thresholds, misfits)
        return rated(score, torch.cat([states for states, _ in sections]), self.rating_head)

    def score_all(self, graphs: Sequence[DocumentGraph]) -> list[Score]:
        return list(map(self._score, graphs))
