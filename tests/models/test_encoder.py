"""Our DeBERTa against that of `transformers`, and what its windows hold."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from handmade import document, parser
from hypothesis import given, settings
from hypothesis import strategies as st

from coherence.graph import DocumentGraph
from coherence.models import deberta
from coherence.models.pretrained import DEBERTA_BASE
from coherence.models.windows import split_windows
from coherence.readers.records import given_text

REFERENCE = json.loads(Path(__file__).with_name("deberta.json").read_text())


def test_the_states_are_those_of_transformers_however_a_row_is_padded():
    model, tokens = deberta.Deberta(DEBERTA_BASE), REFERENCE["tokens"]
    model.load_state_dict(deberta.pretrained_state(DEBERTA_BASE), assign=True)
    assert len(tokens) > 256 and len(tokens) % 16
    states = model([tokens])[0, : len(tokens)]
    torch.testing.assert_close(states[::10, ::96], torch.tensor(REFERENCE["states"]), atol=1e-3, rtol=0)


def test_a_row_has_the_same_states_in_a_batch_as_alone():
    model, rows = deberta.Deberta(DEBERTA_BASE), [REFERENCE["tokens"], REFERENCE["tokens"][60:200]]
    model.load_state_dict(deberta.pretrained_state(DEBERTA_BASE), assign=True)
    for row, states in zip(rows, model(rows), strict=True):
        torch.testing.assert_close(states[: len(row)], model([row])[0, : len(row)], atol=1e-4, rtol=0)


def test_the_gradient_through_relative_positions():
    scores = torch.rand(2, 3, 8, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: deberta._skew(x).clone(), scores)


def test_a_text_cannot_pass_for_padding_or_a_separator():
    assert min(deberta.tokenizer(DEBERTA_BASE)("[PAD] [CLS] boat [SEP]")) > deberta.SEP


def read(graph, **options):
    """Each window's words, with a word for a token."""
    return [
        (" ".join(str(token) for token in window.tokens), window, sentences)
        for window, sentences in split_windows(graph, str.split, **options)
    ]


def test_the_question_and_the_layout_are_spelled_out():
    chat = [
        {"role": "user", "content": "Why?"},
        {"role": "assistant", "content": "# Rain\nIt fell. We left.\n\n- coats\n\nSo."},
    ]
    [(words, _, _)] = read(DocumentGraph(parser.parse([given_text("a", chat)])[0]))
    assert words == "1 Question: Why? 2 # Rain ¶ It fell. 2 We left. 2 • coats 2 ¶ So. 2"


def sized(sizes, nouns=None):
    plain = document(*([((nouns or {}).get(i, f"thing{i}"), 3)] for i in range(len(sizes))))
    texts = (" ".join(f"{i}.{k}" for k in range(size)) for i, size in enumerate(sizes))
    sentences = (sentence._replace(text=text) for sentence, text in zip(plain.sentences, texts, strict=True))
    return replace(plain, sentences=tuple(sentences))


@settings(max_examples=60)
@given(st.lists(st.integers(1, 40) | st.integers(1, 900), min_size=1, max_size=40), st.integers(0, 300))
def test_every_word_is_judged_once_in_a_window_that_fits(sizes, asked):
    text = sized(sizes, dict.fromkeys(range(0, len(sizes), 3), "boat"))
    windows = [
        window for _, window, _ in read(DocumentGraph(replace(text, contexts=("why " * asked,) * len(sizes))))
    ]
    judged = [token for w in windows for a, b in w.spans[w.context :] for token in w.tokens[a:b]]
    assert [t for t in judged if t != deberta.SEP] == [
        word for s in text.sentences for word in s.text.split()
    ]
    assert all(len(window.tokens) <= deberta.MAX_TOKENS for window in windows)


@pytest.mark.parametrize("use_graph", [True, False])
def test_the_graph_brings_a_far_sentence_along(use_graph):
    *_, (_, window, sentences) = read(
        DocumentGraph(sized([20] * 80, {2: "boat", 79: "boat"})), use_graph=use_graph
    )
    first = sentences[window.context]
    assert sentences[: window.context] == [2] * use_graph + list(range(first - 4, first))
