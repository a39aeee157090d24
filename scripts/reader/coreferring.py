"""Give a trained judge its coreference relation. A text with no pronoun scores as before."""

from dataclasses import replace
from random import Random

import torch
from corpus import GENRES
from curriculum import begins
from held_out import parsed, records
from judging import balanced
from workspace import Workspace

from coherence.graph import DocumentGraph
from coherence.models.reading import lessons
from coherence.models.reading.adapting import Lesson, Schedule, learn, lessons_of
from coherence.models.reading.judge import Judge
from coherence.models.reading.method import Reading
from coherence.models.reading.planting import Draft
from coherence.nlp.coreference import coreference_edges
from coherence.training import planted

DOCUMENTS, DRAFTS = 30, 170
SCHEDULE = Schedule(epochs=6, batch_size=32, learning_rate=1e-3)


def _lessons(scorer: Reading, space: Workspace, genre: str) -> list[Lesson]:
    """Only stretches in which a pronoun joins two sentences can teach it anything."""
    rng = Random(genre)
    rows = rng.sample(records(space.corpus(f"{genre}/train")), DOCUMENTS)
    documents = [
        d for d in parsed([row | {"text": row["text"][:3000]} for row in rows]) if len(d.sentences) > 4
    ]
    drafts: list[Draft] = []
    for document in rng.choices(documents, k=DRAFTS):
        foreign = [s for other in rng.sample(documents, 8) if other is not document for s in other.sentences]
        whole = replace(
            document, sentences=document.sentences[:-1], breaks=document.breaks[:-1]
        )  # The last is cut.
        drafts.append(lessons.lesson(whole, rng.choice((4, 5, 6, 8)), foreign, rng, begins=begins(document)))
    graphs: list[DocumentGraph] = planted.graphs(drafts, space.parser, space.link("starter"))
    useful = [i for i, graph in enumerate(graphs) if len(coreference_edges(graph).source)]
    return lessons_of(scorer, [drafts[i] for i in useful], lambda _: [graphs[i] for i in useful])


@torch.no_grad()
def _widened(judge: Judge) -> Judge:
    wider, weights = Judge().requires_grad_(False), judge.state_dict()
    for name in (f"layers.{number}.weight" for number in range(len(judge.layers))):
        weights[name] = torch.cat([weights[name], torch.zeros_like(weights[name][:2])])
    wider.load_state_dict(weights)
    return wider


def trained(scorer: Reading, space: Workspace) -> Judge:
    """`scorer` has the judge without the relation. The last lessons of each genre choose the epoch."""
    by_genre = [_lessons(scorer, space, genre) for genre in GENRES]
    with torch.no_grad():
        train, dev = (
            balanced([lesson._replace(read=scorer.reader.head(lesson.read)) for lesson in part])
            for part in (
                [lesson for genre in by_genre for lesson in genre[: -len(genre) // 6]],
                [lesson for genre in by_genre for lesson in genre[-len(genre) // 6 :]],
            )
        )
    judge = _widened(scorer.judge)
    for layer in judge.layers:
        layer.weight.requires_grad_().register_hook(
            lambda slope: slope * (torch.arange(len(slope)) >= len(slope) - 2)[:, None, None]
        )
    epoch = learn(judge, judge, train, dev, SCHEDULE)
    print(f"{len(train)} lessons. Epoch {epoch} was the best.")
    weights = _widened(scorer.judge).state_dict()
    for number, layer in enumerate(judge.layers):  # Weight decay has shrunk the old ones.
        weights[f"layers.{number}.weight"][-2:] = layer.weight.detach()[-2:]
    judge.load_state_dict(weights)
    return judge.eval()
