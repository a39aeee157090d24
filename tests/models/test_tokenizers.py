"""The ids that the shipped models were trained on, under any `tokenizers`. `.ci/run` runs this under two."""

import json
from pathlib import Path

import pytest

from coherence.models.pretrained import DEBERTA_BASE, MINILM, ROBERTA

TEXT = " Zoë’s 🚤 sank.\n[SEP] </s> <mask>"


@pytest.mark.parametrize(("base", "ids"), [(MINILM, [11199, 1521, 1055, 100, 7569, 1012, 1031, 19802, 1033, 1026, 1013, 1055, 1028, 1026, 7308, 1028]), (ROBERTA, [25391, 105, 17, 27, 29, 8103, 15113, 10470, 14501, 4, 50118, 10975, 3388, 510, 742, 49703, 29, 15698, 28696, 43776, 15698])], ids=["MiniLM", "RoBERTa"])  # fmt: skip
def test_text_is_neither_padded_nor_cut_and_has_no_special_tokens(base, ids):
    tokenize = base.tokenizer()
    assert tokenize(TEXT) == ids
    assert len(tokenize(" boat" * 1000)) == 1000


def test_debertas_ids_are_those_of_transformers():
    reference, tokenize = (
        json.loads(Path(__file__).with_name("deberta.json").read_text()),
        DEBERTA_BASE.tokenizer(),
    )
    assert tokenize(reference["text"]) == reference["tokens"][1:-1]
    assert len(tokenize(" boat" * 1000)) == 1000
