"""TextDescriptives 2.8.4, the tool that users would otherwise pick. This runs in the peer's own environment.

peer.py MODEL score CORPUS PROCESSES     its coherence of each text, as a user would get it
peer.py MODEL similarities               for each list of sentences on stdin, the similarity of each two
"""

import gzip
import json
import sys

import numpy as np
import spacy
import textdescriptives  # noqa: F401
from spacy.tokens import Doc


def score(model: str, corpus: str, processes: str) -> None:
    nlp = spacy.load(model)
    nlp.add_pipe("textdescriptives/coherence")
    with (gzip.open if corpus.endswith(".gz") else open)(corpus, "rt", encoding="utf-8") as file:
        texts = (json.loads(line)["text"] for line in file)
        # The default batch of 256 would leave a core idle for much of a corpus of this size.
        for doc in nlp.pipe(texts, n_process=int(processes), batch_size=32):
            print(doc._.coherence["first_order_coherence"])


def similarities(model: str) -> None:
    """Its score is the mean similarity of neighbours, so these give its score of any order. That is checked."""
    nlp = spacy.load(
        model, exclude=["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer", "ner"]
    )
    component = nlp.add_pipe("textdescriptives/coherence")
    for number, line in enumerate(sys.stdin):
        sentences = json.loads(line)
        starts = [i == 0 for tokens in sentences for i in range(len(tokens))]
        doc = Doc(nlp.vocab, words=[token for tokens in sentences for token in tokens], sent_starts=starts)
        vectors = np.array([sentence.vector / (sentence.vector_norm or 1) for sentence in doc.sents], float)
        matrix = vectors @ vectors.T
        if number % 25 == 0 and len(sentences) > 1:
            assert (
                abs(np.diagonal(matrix, 1).mean() - component(doc)._.coherence["first_order_coherence"])
                < 1e-4
            )
        print(json.dumps(matrix.tolist()))


if __name__ == "__main__":
    {"score": score, "similarities": similarities}[sys.argv[2]](sys.argv[1], *sys.argv[3:])
