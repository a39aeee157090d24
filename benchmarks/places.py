"""How often "fits better after" is right, in texts as written and with one sentence moved.

    python benchmarks/places.py ../shared/data                       # rewrites the table in docs/explain.md
    python benchmarks/places.py ../shared/data --split dev --rules   # tries other thresholds

An offer is right if taking it restores the author's order exactly, so every offer in a text as written is wrong.
The default model is slow, so it reads only the texts in which the fast one finds a place by the loosest rule.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from workspace import Workspace, arguments, publish

from coherence.explain import trials
from coherence.explain.analysis import tried
from coherence.graph import DocumentGraph
from coherence.models.base import Method
from coherence.models.load import choose
from coherence.models.orders import moved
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
RULES = [trials.Rule(*numbers) for numbers in product((4, 6, 8, 10), (1.5, 3), (2,))]


class Text(NamedTuple):
    graph: DocumentGraph
    order: list[int]  # the author's index of each sentence


class Offer(NamedTuple):
    move: trials.Move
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


def offers(method: Method, texts: Sequence[Text], rule: trials.Rule) -> Iterator[tuple[Text, list[Offer]]]:
    for text in texts:
        graph, order = text
        odds = method.quick.odds_of(graph)
        marks = method.score(graph).marks
        moves = {i: trials.best_move(odds, len(graph), i) for i in tried(marks, "order") + tried(marks, None)}
        found = [
            Offer(
                move,
                [order[k] for k in moved(len(graph), i, move.place)] == sorted(order),
                order == sorted(order),
            )
            for i, move in moves.items()
            if move.clear(rule)
        ]
        if found:
            yield text, found


def counts(found: Sequence[Offer]) -> list[object]:
    right, untouched = sum(o.right for o in found), sum(o.as_written for o in found)
    return [len(found) - untouched, untouched, f"{right} ({right / max(1, len(found)):.0%})"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--each", type=int, default=120, help="documents from each corpus")
    parser.add_argument("--rules", action="store_true")
    asked = parser.parse_args()
    texts, rows = list(texts_of(Workspace(asked.data, asked.work), asked.split, asked.each)), []
    for model, label in ("fast", "`fast`, if it made offers"), ("standard", "`standard`"):
        method = choose(MethodOptions(model=model)).method()
        offered = list(offers(method, texts, RULES[0]))
        found = [offer for _, some in offered for offer in some]
        rows.append([label, f"{len(texts):,}", *counts([o for o in found if o.move.clear()])])
        for rule in RULES if asked.rules else [trials.RULE]:
            print(model, len(texts), rule, counts([o for o in found if o.move.clear(rule)]), flush=True)
        texts = [text for text, _ in offered]
    if asked.split == "test" and not asked.rules:
        header = ["Model", "Texts read", "Offers, with a sentence moved", "Offers, as written", "Right"]
        publish("explain.md", "places", header, rows)


if __name__ == "__main__":
    main()
