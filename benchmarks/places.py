"""How often "fits better after" is right, in texts that have had one sentence moved.

    python benchmarks/places.py ../shared/data --split dev --rules

An offer is right if taking it restores the author's order exactly. `--rules` tries other thresholds.
The default model is slow, so it reads only the texts in which the fast one offered a place.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import islice, product

from workspace import Workspace, arguments

from coherence.explanation import trials
from coherence.explanation.analysis import MOST_REMEDIES
from coherence.graph import DocumentGraph
from coherence.methods.base import Method
from coherence.methods.orders import moved
from coherence.options import MethodOptions
from coherence.run.choosing import choose
from coherence.text.readers import Passage, read_texts

PROSE = ("blog", "essays", "fiction", "health_qa", "short_stories", "speeches", "summaries", "technical")
CORPORA = (
    "wikipedia_leads",
    "wikipedia_sections",
    "wikinews",
    "prose/textbook",
    *(f"prose/{n}" for n in PROSE),
)
SHORTEST, LONGEST = 4, 14
Spoilt = tuple[DocumentGraph, list[int]]


def spoilt(space: Workspace, split: str, each: int) -> Iterator[Spoilt]:
    """Graphs of the texts as moved, each with the author's index of every sentence."""
    rng, link = random.Random(0), space.link("starter")
    for name in CORPORA:
        passages = list(read_texts([space.corpus(f"{name}/{split}")]))
        rng.shuffle(passages)
        for document in space.parser.parse(list(islice(passages, each))):
            texts = [sentence.text for sentence in document.sentences[:LONGEST]]
            if len(texts) >= SHORTEST:
                order = moved(len(texts), *rng.sample(range(len(texts)), 2))
                given = tuple(texts[i] for i in order)
                [parsed] = space.parser.parse([Passage(document.id, name, "\n".join(given), given)])
                if len(parsed.sentences) == len(order):
                    yield link(parsed), order


def moves(method: Method, texts: Sequence[Spoilt]) -> Iterator[tuple[Spoilt, trials.Move, bool, bool]]:
    """For each mark that `explain` would try elsewhere: its best move, whether that is offered, and right."""
    for text, score in zip(texts, method.score_all([graph for graph, _ in texts]), strict=True):
        graph, order = text
        odds = method.quick.odds_of(graph)
        for i in [mark.index for mark in score.marks if mark.fault in (None, "order")][:MOST_REMEDIES]:
            move = trials.best_move(odds, len(graph), i)
            restored = [order[k] for k in moved(len(graph), i, move.place)]
            yield text, move, move.clear, restored == sorted(order)


def share(right: Sequence[bool]) -> str:
    return f"{sum(right)} of {len(right)}"


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--each", type=int, default=150, help="documents from each corpus")
    parser.add_argument("--rules", action="store_true")
    asked = parser.parse_args()
    texts = list(spoilt(Workspace(asked.data, asked.work), asked.split, asked.each))
    for model in "fast", "standard":
        found = list(moves(choose(MethodOptions(model=model)).method(), texts))
        print(
            f"{model}, {len(texts)} texts: the best place is right for {share([f[3] for f in found])} marks,"
        )
        print(
            f"  and the offered place in {share([right for *_, offered, right in found if offered])} offers"
        )
        for gain, margin, sound in product((2, 4, 6, 8), (0, 1.5), (0, 2)) if asked.rules else ():
            kept = [
                r for _, m, _, r in found if m.gain >= gain and m.margin >= margin and m.soundness > sound
            ]
            print(f"  gain {gain}, margin {margin}, soundness {sound}: {share(kept)}", flush=True)
        texts = list({id(text): text for text, _, offered, _ in found if offered}.values())


if __name__ == "__main__":
    main()
