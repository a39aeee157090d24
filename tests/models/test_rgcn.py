import gzip
import random
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from handmade import NOUNS, random_graph

import coherence
from coherence.graph import WINDOW, DocumentGraph
from coherence.models.devices import choose_device
from coherence.models.dgl_import import dgl
from coherence.models.model_file import read_model
from coherence.models.rgcn import faults
from coherence.models.rgcn.arrangement import Arrangement
from coherence.models.rgcn.edge_aware import HORIZON
from coherence.models.rgcn.method import Rgcn, load_network
from coherence.models.rgcn.network import RELATIONS
from coherence.models.rgcn.paper import PaperNetwork
from coherence.models.rgcn.word_vectors import WordVectors, read_word2vec

needs_dgl = pytest.mark.skipif(not find_spec("dgl"), reason="DGL has no build for this Python")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU here")


def paper_network(relations=RELATIONS):
    torch.manual_seed(0)
    vectors = np.random.default_rng(0).normal(size=(len(NOUNS), 300))
    return PaperNetwork(relations, WordVectors.of({noun: i for i, noun in enumerate(NOUNS)}, vectors))


def fast_network():
    return load_network(read_model(Path(coherence.__file__).parent / "data" / "fast.safetensors"))


@pytest.fixture(params=[paper_network, fast_network])
def network(request):
    return request.param()


@needs_dgl
@pytest.mark.parametrize("backend", ["torch", "dgl"])
def test_the_layer_equals_dgls_relgraphconv(backend):
    network, graph = paper_network(), random_graph(3, 9)
    layout, layer = Arrangement.of([range(9)], WINDOW), network.convolution
    relations = network.edges(graph, layout)
    assert all(len(relation.node) for relation in relations)
    source, target, norm = (torch.tensor(np.concatenate(column)) for column in zip(*relations, strict=True))
    kinds = torch.tensor([r for r, relation in enumerate(relations) for _ in relation.node])
    theirs = dgl().nn.RelGraphConv(512, 512, 3, activation=torch.relu)
    with torch.no_grad():
        layer.bias.normal_()
        theirs.linear_r.W.copy_(layer.weight)
        theirs.loop_weight.copy_(layer.root)
        theirs.h_bias.copy_(layer.bias)
        sentences = torch.randn(9, 512)
        expected = theirs(dgl().graph((source, target), num_nodes=9), sentences, kinds, norm.float()[:, None])
        torch.testing.assert_close(
            layer(sentences, layout.sentence, relations, backend), expected, atol=1e-5, rtol=0
        )


@torch.no_grad()
def test_the_papers_equations_written_out():
    network, graph = paper_network(), random_graph(4, 6)
    both = torch.nn.LSTM(300, 256, bidirectional=True)
    both.load_state_dict(
        network.rightward.state_dict() | {f"{k}_reverse": v for k, v in network.leftward.state_dict().items()}
    )
    sentences = torch.stack(
        [both(network.vectors[network.words.rows(s.tokens)])[1][0].flatten() for s in graph.sentences]
    )
    layout = Arrangement.of([range(6)], WINDOW)
    nodes = network.convolution(sentences, layout.sentence, network.edges(graph, layout), "torch")
    attention = (network.query(nodes) @ network.key(nodes).T / 512).softmax(1)
    expected = network.output(network.combine(attention @ network.value(nodes)).mean(0))
    assert Rgcn(network).value(graph) == pytest.approx(expected.item(), abs=1e-5)


@needs_dgl
def test_the_back_ends_agree_on_scores_and_gradients(network):
    graphs, found = [random_graph(seed, 7) for seed in range(2)], []
    for network.backend in "torch", "dgl":
        network.zero_grad()
        network.loss(graphs, random.Random(0)).backward()
        found.append(
            ([s.value for s in Rgcn(network).score_all(graphs)], next(network.parameters()).grad.clone())
        )
    assert found[0][0] == pytest.approx(found[1][0], abs=1e-5)
    torch.testing.assert_close(found[0][1], found[1][1], atol=1e-4, rtol=1e-3)


def test_a_score_does_not_depend_on_its_batch(network):
    graphs, scorer = [random_graph(seed, size) for seed, size in enumerate([2, 30, 5, 80])], Rgcn(network)
    assert [s.value for s in scorer.score_all(graphs)] == pytest.approx(
        [scorer.value(g) for g in graphs], abs=1e-5
    )


@pytest.mark.parametrize("size", [8, 70, 2 * WINDOW + 5])
def test_scoring_an_order_equals_scoring_the_reordered_document(network, size):
    graph, scorer = random_graph(5, size), Rgcn(network)
    orders = [random.Random(seed).sample(range(size), size) for seed in range(2)]
    afresh = [scorer.value(DocumentGraph(graph.reordered(order).document, graph.links)) for order in orders]
    assert scorer.values(graph, orders) == pytest.approx(afresh, abs=1e-5)


@torch.no_grad()
def test_stretches_of_a_long_document_give_the_same_strengths():
    network, graph = fast_network(), random_graph(6, 3 * HORIZON + 7)
    arguments = graph, network.encode(graph.sentences), [range(len(graph))]
    torch.testing.assert_close(
        network.sentence_logits(*arguments)[0], network.logits(*arguments), atol=1e-4, rtol=0
    )


def test_the_end_of_a_very_long_sentence_counts():
    encoder = fast_network().encoder
    (first, sizes), (second, _) = (encoder([f"{'the river ' * 400}{end}"]) for end in ("froze", "burned"))
    assert sizes[0] > 800
    assert not torch.allclose(first.mean(0), second.mean(0))


@pytest.mark.parametrize(
    ("relations", "sees_order", "sees_facts"),
    [((), False, False), (("adjacent",), True, False), (("knowledge",), True, True)],
)
def test_a_relation_that_is_off_is_not_seen(relations, sees_order, sees_facts):
    scorer, graph = Rgcn(paper_network(relations)), random_graph(3, 9)
    assert (abs(scorer.value(graph) - scorer.value(graph.reordered(range(8, -1, -1)))) > 1e-6) == sees_order
    assert (abs(scorer.value(graph) - scorer.value(graph.without_knowledge())) > 1e-6) == sees_facts


@pytest.mark.parametrize("seed", range(30))
def test_faulty_versions_are_marked_where_they_break(seed):
    rng, graph = random.Random(seed), random_graph(seed, 2 + seed % 9)
    made = faults.versions(graph, True, random_graph(99, 6).sentences, rng)
    assert made.marks[0] == [faults.SOUND] * len(graph)
    for order, marks in zip(made.orders, made.marks, strict=True):
        assert len(set(order)) == len(order) == len(marks)
        assert all(mark == faults.FAULTY for i, mark in zip(order, marks, strict=True) if i >= len(graph))
    for true, *rivals in made.contests:
        assert all(sorted(made.orders[i]) == made.orders[true] != made.orders[i] for i in rivals)


@pytest.mark.parametrize("binary", [False, True])
def test_word2vec_files(tmp_path, binary):
    vectors = {"boat": [1, 2.5, -3], "café": [0, 0.125, 32]}
    rows = [
        word.encode() + b" " + (np.float32(v).tobytes() if binary else " ".join(map(str, v)).encode())
        for word, v in vectors.items()
    ]
    (path := tmp_path / "v.gz").write_bytes(gzip.compress(b"2 3\n" + b"\n".join(rows) + b"\n"))
    words = read_word2vec(path, set())
    assert words.vectors[words.rows(["Boat", "café", "other"])].tolist() == [*vectors.values(), [0, 0, 0]]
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
def test_the_gpu_agrees_with_the_cpu_and_trains(network):
    graphs = [random_graph(seed, 12) for seed in range(4)]
    on_cpu = [score.value for score in Rgcn(network).score_all(graphs)]
    network.to(choose_device("auto"))
    assert [score.value for score in Rgcn(network).score_all(graphs)] == pytest.approx(on_cpu, abs=1e-5)
    network.train().loss(graphs, random.Random(0)).backward()
    assert next(network.parameters()).grad.is_cuda
