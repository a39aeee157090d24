"""Each sentence's log-odds in many orders, from the one kind of model that has them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..graph import DocumentGraph, Floats
from ..methods.base import Method, Order

# From orders of one set of sentences to [orders, sentences].
Odds = Callable[[Sequence[Order]], Floats]
_NODES = 2_500


def sentence_odds(scorer: Method, graph: DocumentGraph) -> Odds | None:
    """None for a method that scores only whole documents. A sentence is encoded when first asked about."""
    network: Any = getattr(scorer, "network", None)
    if not hasattr(network, "sentence_logits"):
        return None
    import torch

    scale, shift = network.calibration.tolist()
    encoded: dict[int, Any] = {}

    @torch.inference_mode()
    def odds(orders: Sequence[Order]) -> Floats:
        used = sorted(orders[0])
        if new := [i for i in used if i not in encoded]:
            encoded.update(zip(new, network.encode_all([graph.reordered(new)])[0], strict=True))
        part, own = graph.reordered(used), [encoded[i] for i in used]
        local, step = np.searchsorted(used, orders).tolist(), max(1, _NODES // len(used))
        logits = [network.sentence_logits(part, own, local[i : i + step]) for i in range(0, len(local), step)]
        return np.asarray(np.asarray(torch.cat(logits).cpu(), float) * scale + shift)

    return odds
