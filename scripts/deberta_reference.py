# /// script
# dependencies = ["torch", "transformers>=5,<6"]
# ///
"""Record what `transformers` gives, to test our DeBERTa against: uv run scripts/deberta_reference.py

It has an environment of its own, since transformers needs an older `tokenizers` than most users get.
"""

import json
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

ROOT = Path(__file__).parent.parent
NAME = "cross-encoder/nli-deberta-v3-base"

# Long enough for the logarithmic buckets of distance.
text = " ".join(
    " ".join((ROOT / "examples" / name).read_text().split())
    for name in ("evolution.txt", "lighthouse.txt", "bread-interrupted.txt")
)
tokens = AutoTokenizer.from_pretrained(NAME)(text)["input_ids"]
with torch.no_grad():
    states = AutoModel.from_pretrained(NAME).eval()(torch.tensor([tokens])).last_hidden_state[0, ::10, ::96]
record = {"text": text, "tokens": tokens, "states": states.double().round(decimals=5).tolist()}
(ROOT / "tests" / "models" / "deberta.json").write_text(json.dumps(record) + "\n")
