"""Making a small encoder from larger layers: keep the heads and units that matter most, and refit them."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..examples import Examples
from ..orders import generator
from ..pretrained import Layer
from .encoder import Encoder

_SAMPLE_SENTENCES = 800


class _Refit:
    """Least squares for a linear layer that is left with only some of its inputs."""

    def __init__(self, whole: nn.Linear, inputs: Tensor) -> None:
        self._whole, self._mean = whole, inputs.mean(0)
        centred = (inputs - self._mean).double()
        # The ridge pulls towards the present weights, for inputs that the sample hardly moves.
        self._gram = centred.T @ centred + torch.eye(inputs.shape[1])
        self._moments = self._gram @ whole.weight.T.double()

    def _weight(self, kept: Tensor) -> Tensor:
        solved: Tensor = torch.linalg.solve(self._gram[kept][:, kept], self._moments[kept])
        return solved

    def explained(self, kept: Tensor) -> float:
        return float((self._weight(kept) * self._moments[kept]).sum())

    def fill(self, part: nn.Linear, kept: Tensor) -> None:
        part.weight.copy_(self._weight(kept).T)
        part.bias.copy_(self._whole(self._mean) - part.weight @ self._mean[kept])


def _keep_heads(layer: Layer, whole: Layer, heads: Tensor) -> None:
    """Drop one head at a time: the one that the others can best stand in for."""
    refit, kept = _Refit(whole.mix, heads), torch.arange(heads.shape[1])
    while len(kept) > layer.mix.in_features:
        width = layer.head_width
        fewer = [torch.cat([kept[:i], kept[i + width :]]) for i in range(0, len(kept), width)]
        kept = max(fewer, key=refit.explained)
    refit.fill(layer.mix, kept)
    _keep_rows(layer.attention, whole.attention, torch.cat([kept + i * heads.shape[1] for i in range(3)]))


def _keep_units(layer: Layer, whole: Layer, units: Tensor) -> None:
    kept = (units.std(0) * whole.down.weight.norm(dim=0)).topk(layer.up.out_features).indices
    _Refit(whole.down, units).fill(layer.down, kept)
    _keep_rows(layer.up, whole.up, kept)


def _keep_rows(part: nn.Linear, whole: nn.Linear, kept: Tensor) -> None:
    part.weight.copy_(whole.weight[kept])
    part.bias.copy_(whole.bias[kept])


@torch.no_grad()
def trim(encoder: Encoder, layers: Sequence[Layer], examples: Examples, seed: int) -> None:
    """Set the encoder, on the CPU, to give as nearly as it can what these layers give on the examples."""
    texts = [sentence.text for graph in examples.graphs() for sentence in graph.sentences]
    sample = generator(seed, "sample").sample(texts, min(len(texts), _SAMPLE_SENTENCES))
    states, groups, *_ = encoder.embedded(sample)
    for layer, whole in zip(encoder.stack(), layers, strict=True):
        layer.first_norm.load_state_dict(whole.first_norm.state_dict())
        layer.second_norm.load_state_dict(whole.second_norm.state_dict())
        _keep_heads(layer, whole, whole.heads(states, groups))
        states = layer.attend(states, groups)
        _keep_units(layer, whole, whole.units(states))
        states = layer.feed(states)
