import random
from pathlib import Path

import pytest
import spacy
from handmade import parser
from threadpoolctl import threadpool_info, threadpool_limits

from coherence.nlp.spacy_model import model_path

PARAGRAPHS = [
    line
    for file in sorted((Path(__file__).parents[2] / "examples").iterdir())
    for line in file.read_text(encoding="utf-8").splitlines()
    if line
]


@pytest.fixture(scope="module")
def stock():
    return spacy.load(model_path(), exclude=["ner", "attribute_ruler", "lemmatizer"])


def annotations(doc):
    return [(token.text, token.tag_, token.dep_, token.head.i, token.is_sent_start) for token in doc]


@pytest.mark.parametrize("seed", range(3))
def test_the_parses_are_those_of_stock_spacy(stock, seed):
    rng = random.Random(seed)
    words = [*" ".join(PARAGRAPHS).split(), "don't", "U.S.", "(€3.50)", "naïve", "a@b.example", "\n", "—"]
    texts = [*PARAGRAPHS, "Go", *(" ".join(rng.choices(words, k=size)) for size in (1, 2, 9, 700))]
    rng.shuffle(texts)
    assert list(map(annotations, parser.annotator()(texts))) == list(map(annotations, stock.pipe(texts)))


def test_plurals_get_their_singulars():
    plurals = ["boats", "cities", "mice", "glasses", "zorks"]
    assert list(map(parser.lemma, plurals)) == ["boat", "city", "mouse", "glass", "zork"]


def test_parsing_leaves_the_callers_blas_threads_as_they_were():
    annotator = parser.annotator()
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        assert annotator(["The dam burst."])[0][2].dep_ == "ROOT"
        assert threadpool_info() == before
