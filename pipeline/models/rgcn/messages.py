"""Message passing, through DGL or on plain torch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ...graph import Floats, Ints
from ..dgl_import import dgl
from .arrangement import Relation


def propagate(messages: Tensor, rows: Ints, nodes: Ints, weights: Floats, size: int, backend: str) -> Tensor:
    """[size, width]: for each node, the weighted sum of the rows of `messages` that its edges carry."""
    source, target = (torch.as_tensor(ends, device=messages.device) for ends in (rows, nodes))
    weight = torch.as_tensor(weights, dtype=messages.dtype, device=messages.device)
    if backend == "dgl":
        library = dgl()
        sizes = {"message": len(messages), "sentence": size}
        graph = library.heterograph({("message", "to", "sentence"): (source, target)}, sizes)
        summed: Tensor = library.ops.u_mul_e_sum(graph, messages, weight[:, None])
        return summed
    order = torch.argsort(target, stable=True)
    starts = torch.searchsorted(target[order], torch.arange(size, device=messages.device))
    return nn.functional.embedding_bag(
        source[order], messages, starts, mode="sum", per_sample_weights=weight[order]
    )


def convolve(
    messages: Tensor, rows: Sequence[Ints], relations: Sequence[Relation], size: int, backend: str
) -> Tensor:
    """Sum over all relations. `messages` is [rows, relations, width]; `rows` gives each edge's row."""
    count = len(relations)
    return propagate(
        messages.flatten(0, 1),
        np.concatenate([row * count + r for r, row in enumerate(rows)]),
        np.concatenate([relation.node for relation in relations]),
        np.concatenate([relation.weight for relation in relations]),
        size,
        backend,
    )


class RelationalConvolution(nn.Module):
    """Equation 2 of Mesgar et al. (2021), with the root weight and the bias of the authors' code:

    v_i = relu(s_i W_0 + b + sum over r, and j in N_r(i), of w_ij s_j W_r)
    """

    def __init__(self, width: int, relations: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(relations, width, width))
        self.root = nn.Parameter(torch.empty(width, width))
        self.bias = nn.Parameter(torch.zeros(width))
        for matrix in (*self.weight.data, self.root.data):
            nn.init.xavier_uniform_(matrix)

    def forward(self, sentences: Tensor, nodes: Ints, relations: Sequence[Relation], backend: str) -> Tensor:
        """[nodes, width] from [sentences, width]. `nodes` gives the sentence of each node."""
        summed = (sentences @ self.root + self.bias).index_select(
            0, torch.as_tensor(nodes, device=self.bias.device)
        )
        if relations:
            messages = (sentences @ self.weight).transpose(0, 1)
            summed = summed + convolve(
                messages, [r.sentence for r in relations], relations, len(nodes), backend
            )
        return summed.relu()
