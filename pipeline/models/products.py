"""The encoders' matrix products, which are nearly all of a model's time."""

import torch
from torch import Tensor, nn

# With fewer rows or longer sums, MKL adds in another order, so that a score's last decimals would depend on its
# batch and on the number of threads.
_FEWEST_ROWS, _LONGEST_SUM = 16, 768
_ROW_STEP = 32


def padded(states: Tensor) -> Tensor:
    """With rows of zeros added. oneDNN, which does GELU and bfloat16, holds memory for each shape that it meets."""
    missing = -len(states) % _ROW_STEP
    return nn.functional.pad(states, (0, 0, 0, missing)) if missing else states


def activated(layer: nn.Module, states: Tensor) -> Tensor:
    return nn.functional.gelu(layer(padded(states)))[: len(states)]


def product(left: Tensor, right: Tensor) -> Tensor:
    """left @ right, where right is a matrix."""
    if len(right) <= _LONGEST_SUM or not left.is_cpu:
        return left @ right
    parts = zip(
        torch.split(left.flatten(0, -2), _LONGEST_SUM, 1), torch.split(right, _LONGEST_SUM), strict=True
    )
    total = torch.mm(*next(parts))
    for part in parts:
        total.addmm_(*part)
    return total.view(*left.shape[:-1], -1)


class Dense(nn.Linear):
    def forward(self, states: Tensor) -> Tensor:
        if torch.is_grad_enabled() or not states.is_cpu or states.dim() != 2:
            return super().forward(states)
        # On one thread of an AMD processor without AVX-512, NumPy's OpenBLAS is a third faster than torch's MKL.
        if torch.get_num_threads() == 1 and torch.backends.cpu.get_cpu_capability() == "AVX2":
            return torch.from_numpy(states.detach().numpy() @ self.weight.detach().numpy().T).add_(self.bias)
        rows = states if len(states) >= _FEWEST_ROWS else padded(states)
        return product(rows, self.weight.T)[: len(states)].add_(self.bias)


class Halved(nn.Module):
    """A linear layer that multiplies in bfloat16, and gives float32.

    Rounding a result costs most where it is large, so the bias is added afterwards. Before a GELU it is the other
    way about: only the results near zero count, so the bias goes in first, and they stay in bfloat16.
    """

    def __init__(self, linear: nn.Linear, *, before_gelu: bool) -> None:
        super().__init__()
        self._weight, self._bias = linear.weight.detach().bfloat16(), linear.bias.detach()
        self._inner_bias = self._bias.bfloat16() if before_gelu else None

    def forward(self, states: Tensor) -> Tensor:
        rows = padded(states.bfloat16())
        found = nn.functional.linear(rows, self._weight, self._inner_bias)[: len(states)]
        return found.float().add_(self._bias) if self._inner_bias is None else found
