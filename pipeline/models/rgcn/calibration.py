"""From logits to calibrated log-odds."""

import torch
from torch import Tensor


def platt(logits: Tensor, sound: Tensor, weights: Tensor) -> Tensor:
    """[scale, shift], by Platt scaling."""
    line = torch.zeros(2, device=logits.device, requires_grad=True)
    optimiser = torch.optim.LBFGS([line], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        # The slope stays positive, so that calibration cannot change a ranking; the penalty is for tiny sets.
        odds = logits * line[0].exp() + line[1]
        lost = torch.nn.functional.binary_cross_entropy_with_logits(odds, sound, weights, reduction="sum")
        lost = lost + line.square().sum() / 2
        lost.backward()  # type: ignore[no-untyped-call]
        return lost

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return torch.stack([line[0].exp(), line[1]]).detach()
