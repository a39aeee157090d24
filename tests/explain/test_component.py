import json
import pickle
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc

import coherence

TEXT = "  Ana bought a boat.\n\nThe boat left\nthe harbour. Taxes rose. Ana sold the boat."

# The parent scores first, with several threads: a fork has none of them, and torch would wait for ever.
FORKED = """
import json, sys, spacy, torch
torch.set_num_threads(2)
nlp = spacy.blank("en")
nlp.add_pipe("coherence", config={"knowledge": False})
runs = [nlp.pipe(sys.argv[1:], n_process=count, batch_size=1) for count in (1, 2)]
print(json.dumps([[doc._.coherence_score for doc in docs] for docs in runs]))
"""


def pipeline(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("coherence", config={"knowledge": False, **config})
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return pipeline(model="fast")


def test_a_blank_pipeline_gives_the_numbers_of_the_api(nlp):
    doc, [expected] = nlp(TEXT), coherence.explain(texts=TEXT, model="fast", knowledge=False)
    assert (doc._.coherence_score, doc._.coherence_weakest) == (expected.score, expected.weakest)
    assert doc._.coherence_signature == expected.signature
    spans = [doc.char_span(sentence.start, sentence.end) for sentence in expected.sentences]
    assert [span._.coherence_strength for span in spans] == [s.strength for s in expected.sentences]
    assert [span._.coherence_is_weakest for span in spans] == [i == expected.weakest for i in range(4)]
    assert doc[:]._.coherence_strength == min(s.strength for s in expected.sentences)


def test_results_survive_serialising(nlp):
    doc = nlp(TEXT)
    restored = Doc(nlp.vocab).from_bytes(doc.to_bytes())
    assert restored.user_data == doc.user_data
    assert restored[1:3]._.coherence_strength == doc._.coherence_sentences[0]["strength"]


def test_texts_that_cannot_be_scored_say_why(nlp):
    empty, short, endless, good = nlp.pipe(["", "Alone.", "word " * 5_000, TEXT])
    assert [doc._.coherence_score for doc in (empty, short, endless)] == [None] * 3
    assert short._.coherence_reason == "1 sentence: coherence needs at least two."
    assert "tokens" in endless._.coherence_reason
    assert good._.coherence_reason is None


def test_the_method_is_kept_on_disk_and_in_a_pickle(tmp_path):
    nlp = pipeline(method="entity-graph")
    nlp.to_disk(tmp_path)
    docs = [nlp(TEXT), spacy.load(tmp_path)(TEXT), pickle.loads(pickle.dumps(nlp))(TEXT)]
    assert [doc._.coherence_score for doc in docs] == pytest.approx([10 / 3] * 3)
    assert docs[0][:]._.coherence_strength is None


@pytest.mark.slow
def test_two_processes_give_the_scores_of_one():
    line = [sys.executable, "-c", FORKED, TEXT, TEXT.replace("Taxes rose. ", "")]
    one, two = json.loads(subprocess.run(line, stdout=subprocess.PIPE, timeout=300, check=True).stdout)
    assert None not in one and two == pytest.approx(one, abs=1e-3)


def test_a_wrong_setting_fails_when_the_pipe_is_added():
    with pytest.raises(coherence.UsageError, match="method is 'magic'"):
        pipeline(method="magic")
