"""How often "fits better after" is right, in texts as written and with one sentence moved.

    python benchmarks places DATA

An offer is right if taking it restores the author's order exactly, so every offer in a text as written is wrong.
The default model is slow, so it reads only the texts in which the fast one finds a place by looser thresholds.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from workspace import Workspace, arguments, publish

from coherence.explain.run import MAX_PROBED, better_position
from coherence.graph import DocumentGraph
from coherence.models.base import Mark, Method, moved
from coherence.models.load import load_model
from coherence.options import MethodOptions
from coherence.readers import Passage, read_texts

PROSE = (
    "blog",
    "essays",
    "fiction",
    "health_qa",
    "short_stories",
    "speeches",
    "summaries",
    "technical",
    "textbook",
)
CORPORA = ("wikipedia_leads", "wikipedia_sections", "wikinews", *(f"prose/{name}" for name in PROSE))
SHORTEST, LONGEST = 4, 14
LOOSER = {"min_gain": 4, "min_margin": 1.5}


class Text(NamedTuple):
    graph: DocumentGraph
    order: list[int]  # the author's index of each sentence


class Offer(NamedTuple):
    right: bool
    as_written: bool


def texts_of(space: Workspace, split: str, each: int) -> Iterator[Text]:
    rng, link = random.Random(0), space.link("starter")
    for name in CORPORA:
        passages = list(read_texts([space.corpus(f"{name}/{split}")]))
        rng.shuffle(passages)
        for document in space.parser.parse(list(islice(passages, each))):
            texts = [sentence.text for sentence in document.sentences[:LONGEST]]
            if len(texts) < SHORTEST:
                continue
            for order in list(range(len(texts))), moved(len(texts), *rng.sample(range(len(texts)), 2)):
                given = tuple(texts[i] for i in order)
                [parsed] = space.parser.parse([Passage(document.id, name, "\n".join(given), given)])
                if len(parsed.sentences) == len(order):
                    yield Text(link(parsed), list(order))


def offers(method: Method, text: Text, marks: Sequence[Mark], **thresholds: float) -> Iterator[Offer]:
    graph, order = text
    odds = method.order_model.odds_of(graph)
    for i in [mark.index for mark in marks if mark.fault in ("order", None)][:MAX_PROBED]:
        if (position := better_position(odds, len(graph), i, **thresholds)) is not None:
            yield Offer(
                [order[k] for k in moved(len(graph), i, position)] == sorted(order), order == sorted(order)
            )


def counts(found: Sequence[Offer]) -> list[object]:
    right, untouched = sum(o.right for o in found), sum(o.as_written for o in found)
    return [len(found) - untouched, untouched, f"{right} ({right / max(1, len(found)):.0%})"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--each", type=int, default=120, help="documents from each corpus")
    asked = parser.parse_args()
    texts, rows = list(texts_of(Workspace(asked.data, asked.work), asked.split, asked.each)), []
    for model, label in ("fast", "`fast`, if it made offers"), ("standard", "`standard`"):
        method = load_model(MethodOptions(model=model)).method()
        marked = [(text, method.score(text.graph).marks) for text in texts]
        found = [offer for text, marks in marked for offer in offers(method, text, marks)]
        rows.append([label, f"{len(texts):,}", *counts(found)])
        print(*rows[-1], flush=True)
        texts = [text for text, marks in marked if list(offers(method, text, marks, **LOOSER))]
    if asked.split == "test":
        header = ["Model", "Texts read", "Offers, with a sentence moved", "Offers, as written", "Right"]
        publish("places", header, rows)
