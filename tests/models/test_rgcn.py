import gzip
import random
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from handmade import NOUNS, random_graph
from safetensors.numpy import load_file

import coherence
from coherence.graph import WINDOW, DocumentGraph
from coherence.models.devices import choose_device, import_dgl
from coherence.models.fast import FastModel
from coherence.models.model_file import read_model, write_model
from coherence.models.rgcn import HORIZON, RELATIONS, OrderBatch
from coherence.training.datasets import read_word2vec
from coherence.training.order_models import RECIPES, new_paper_model

DATA = Path(coherence.__file__).parent / "data"
needs_dgl = pytest.mark.skipif(not find_spec("dgl"), reason="DGL has no build for this Python")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU here")


def paper_model(relations=RELATIONS):
    torch.manual_seed(0)
    vectors = np.random.default_rng(0).normal(size=(len(NOUNS), 300))
    return new_paper_model(relations, {noun: i for i, noun in enumerate(NOUNS)}, vectors)


def fast_model():
    return FastModel.from_file(read_model(DATA / "fast.safetensors"))


@pytest.fixture(params=[paper_model, fast_model])
def model(request):
    return request.param()


def first_gradient(model, graphs):
    recipe = RECIPES[model.to_file().settings["architecture"]]
    recipe.loss(model.train(), graphs, random.Random(0)).backward()
    return next(weight for weight in model.parameters() if weight.requires_grad).grad.clone()


def test_a_saved_model_gives_the_same_scores(model, tmp_path):
    write_model(tmp_path / "m", model.to_file())
    loaded, graph = type(model).from_file(read_model(tmp_path / "m")), random_graph(1, 7)
    assert loaded.value(graph) == model.value(graph)


def test_tensors_are_stored_under_the_names_that_earlier_releases_read(tmp_path):
    write_model(tmp_path / "m", read_model(shipped := DATA / "careful.safetensors"))
    assert load_file(tmp_path / "m").keys() == load_file(shipped).keys()


@needs_dgl
@pytest.mark.parametrize("backend", ["torch", "dgl"])
@pytest.mark.slow
def test_the_layer_equals_dgls_relgraphconv(backend):
    model, graph = paper_model().use_backend(backend), random_graph(3, 9)
    batch, layer = OrderBatch([range(9)], WINDOW), model.convolution
    relations = model.edges(graph, batch)
    assert all(len(relation.target) for relation in relations)
    source, target, norm = (torch.tensor(np.concatenate(column)) for column in zip(*relations, strict=True))
    kinds = torch.tensor([r for r, relation in enumerate(relations) for _ in relation.target])
    theirs = import_dgl().nn.RelGraphConv(512, 512, 3, activation=torch.relu)
    with torch.no_grad():
        layer.bias.normal_()
        theirs.linear_r.W.copy_(layer.weight)
        theirs.loop_weight.copy_(layer.root)
        theirs.h_bias.copy_(layer.bias)
        sentences = torch.randn(9, 512)
        expected = theirs(
            import_dgl().graph((source, target), num_nodes=9), sentences, kinds, norm.float()[:, None]
        )
        torch.testing.assert_close(layer(sentences, relations), expected, atol=1e-5, rtol=0)


@torch.no_grad()
def test_the_papers_equations_written_out():
    model, graph = paper_model(), random_graph(4, 6)
    both = torch.nn.LSTM(300, 256, bidirectional=True)
    both.load_state_dict(
        model.rightward.state_dict() | {f"{k}_reverse": v for k, v in model.leftward.state_dict().items()}
    )
    sentences = torch.stack(
        [both(model.vectors[model.word_ids(s.tokens)])[1][0].flatten() for s in graph.sentences]
    )
    batch = OrderBatch([range(6)], WINDOW)
    nodes = model.convolution(sentences, model.edges(graph, batch))
    attention = (model.q_proj(nodes) @ model.k_proj(nodes).T / 512).softmax(1)
    expected = model.output(model.o_proj(attention @ model.v_proj(nodes)).mean(0))
    assert model.value(graph) == pytest.approx(expected.item(), abs=1e-5)


@needs_dgl
@pytest.mark.slow
def test_the_back_ends_agree_on_scores_and_gradients(model):
    graphs, found = [random_graph(seed, 7) for seed in range(2)], []
    for backend in "torch", "dgl":
        model.use_backend(backend).zero_grad()
        gradient = first_gradient(model, graphs)
        found.append(([s.value for s in model.score_all(graphs)], gradient))
    assert found[0][0] == pytest.approx(found[1][0], abs=1e-5)
    torch.testing.assert_close(found[0][1], found[1][1], atol=1e-4, rtol=1e-3)


def test_a_score_does_not_depend_on_its_batch(model):
    graphs, scorer = [random_graph(seed, size) for seed, size in enumerate([2, 30, 5, 80])], model
    assert [s.value for s in scorer.score_all(graphs)] == pytest.approx(
        [scorer.value(g) for g in graphs], abs=1e-5
    )


@pytest.mark.parametrize("size", [8, 70, 2 * WINDOW + 5])
def test_scoring_an_order_equals_scoring_the_reordered_document(model, size):
    graph, scorer = random_graph(5, size), model
    orders = [random.Random(seed).sample(range(size), size) for seed in range(2)]
    afresh = [scorer.value(DocumentGraph(graph.reordered(order).document, graph.links)) for order in orders]
    assert scorer.values(graph, orders) == pytest.approx(afresh, abs=1e-5)


@torch.no_grad()
def test_chunks_of_a_long_document_give_the_same_strengths():
    model, graph = fast_model(), random_graph(6, 3 * HORIZON + 7)
    arguments = graph, model.encode(graph.sentences), [range(len(graph))]
    torch.testing.assert_close(
        model.sentence_logits(*arguments)[0], model.logits(*arguments), atol=1e-4, rtol=0
    )


def test_the_end_of_a_very_long_sentence_counts():
    encoder = fast_model().encoder
    (first, sizes), (second, _) = (encoder([f"{'the river ' * 400}{end}"]) for end in ("froze", "burned"))
    assert sizes[0] > 800
    assert not torch.allclose(first.mean(0), second.mean(0))


@pytest.mark.parametrize(
    ("relations", "sees_order", "sees_facts"),
    [((), False, False), (("adjacent",), True, False), (("knowledge",), True, True)],
)
def test_a_relation_that_is_off_is_not_seen(relations, sees_order, sees_facts):
    scorer, graph = paper_model(relations), random_graph(3, 9)
    assert (abs(scorer.value(graph) - scorer.value(graph.reordered(range(8, -1, -1)))) > 1e-6) == sees_order
    assert (abs(scorer.value(graph) - scorer.value(graph.without_knowledge())) > 1e-6) == sees_facts


@pytest.mark.parametrize("binary", [False, True])
def test_word2vec_files(tmp_path, binary):
    vectors = {"boat": [1, 2.5, -3], "café": [0, 0.125, 32]}
    rows = [
        word.encode() + b" " + (np.float32(v).tobytes() if binary else " ".join(map(str, v)).encode())
        for word, v in vectors.items()
    ]
    (path := tmp_path / "v.gz").write_bytes(gzip.compress(b"2 3\n" + b"\n".join(rows) + b"\n"))
    model = new_paper_model((), *read_word2vec(path, set()))
    assert model.vectors[model.word_ids(["Boat", "café", "other"])].tolist() == [*vectors.values(), [0, 0, 0]]
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(coherence.InputError, match=r"v\.gz cannot be read as word2vec"):
        read_word2vec(path, set())


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU here")
def test_asking_for_an_absent_gpu_is_a_clear_error(run):
    assert choose_device("auto").type == "cpu"
    result = run("score", "-", "--device", "cuda", input="One. Two.")
    assert (result.exit_code, result.stderr) == (
        1,
        "Error: --device cuda: torch finds no CUDA GPU here. Use --device cpu or auto.\n",
    )


@needs_gpu
def test_the_gpu_agrees_with_the_cpu_and_trains(model):
    graphs = [random_graph(seed, 12) for seed in range(4)]
    on_cpu = [score.value for score in model.score_all(graphs)]
    model.to(choose_device("auto"))
    assert [score.value for score in model.score_all(graphs)] == pytest.approx(on_cpu, abs=1e-5)
    assert first_gradient(model, graphs).is_cuda
