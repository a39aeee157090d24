"""The default model's quick arithmetic. A processor without bfloat16 emulates it."""

import pytest
import torch
from handmade import BOAT, has_steady_digits, parser

import coherence
from coherence.graph import DocumentGraph
from coherence.methods.products import Dense, has_bfloat16, padded
from coherence.methods.randomness import seeded
from coherence.options import MethodOptions
from coherence.run.choosing import choose
from coherence.text.readers import Passage

SHORT_SENTENCES = "It rained. Ana stayed in. She read. The lamp went out. She lit a candle. Then she slept."


@pytest.fixture(scope="module")
def graphs():
    texts = [SHORT_SENTENCES, BOAT]
    return [DocumentGraph(document) for document in parser.parse([Passage("t", "", text) for text in texts])]


def test_bfloat16_is_near_float32_in_any_batch_and_leaves_short_texts_alone(graphs, monkeypatch):
    monkeypatch.setenv("COHERENCE_PRECISION", "auto")
    method = choose(MethodOptions()).method()
    assert method.may_halve == has_bfloat16()
    method.may_halve = True
    halved, alone = method.score_all(graphs), method.score(graphs[0])
    method.keep_float32()
    full = method.score_all(graphs)
    assert 1e-6 < abs(halved[0].value - full[0].value) < 0.01
    assert halved[0].value == pytest.approx(alone.value, abs=1e-6)
    assert halved[1].value == pytest.approx(full[1].value, abs=1e-6)


def test_asking_for_float32_is_in_the_signature_of_reader_models_alone(monkeypatch):
    monkeypatch.setenv("COHERENCE_PRECISION", "float32")
    assert choose(MethodOptions()).described["precision"] == "float32"
    assert "precision" not in choose(MethodOptions(model="fast")).described
    monkeypatch.delenv("COHERENCE_PRECISION")
    assert "precision" not in choose(MethodOptions()).described


def test_an_unknown_precision_is_refused(monkeypatch):
    monkeypatch.setenv("COHERENCE_PRECISION", "int8")
    with pytest.raises(coherence.UsageError, match="Set it to auto or float32"):
        coherence.score(texts=BOAT, knowledge=False, store=False)


def test_padding_leaves_few_shapes_and_keeps_the_rows():
    made = [padded(torch.ones(rows, 2)) for rows in range(1, 513)]
    assert len({len(states) for states in made}) == 16
    assert all(states[:rows].all() and not states[rows:].any() for rows, states in enumerate(made, 1))


@pytest.mark.parametrize("rows", [1, 15, 60, 200])
@pytest.mark.parametrize("shape", [(3072, 768), (1152, 192), (384, 306)])
def test_a_product_is_the_same_in_any_batch_and_on_any_number_of_threads(rows, shape):
    with seeded():
        layer, states = Dense(*shape), torch.randn(500, shape[0])
    before, found = torch.get_num_threads(), []
    try:
        for threads, count in (1, 500), (1, rows), (2, rows):
            torch.set_num_threads(threads)
            with torch.no_grad():
                found.append(layer(states[:count])[:rows])
    finally:
        torch.set_num_threads(before)
    assert all(torch.allclose(product, layer(states)[:rows], atol=1e-4) for product in found)
    if has_steady_digits():
        assert all(torch.equal(product, found[0]) for product in found)


@pytest.mark.parametrize("shape", [(1000,), (2, 3, 1000)])
@torch.no_grad()
def test_a_layer_takes_any_shape_that_a_linear_one_does(shape):
    layer, states = Dense(1000, 4), torch.ones(shape)
    assert torch.allclose(layer(states), states @ layer.weight.T + layer.bias, atol=1e-5)
