"""Give a trained RGCN its coreference relation. A text with no pronoun scores as before."""

from dataclasses import replace
from random import Random

import torch
from corpus import GENRES
from held_out import parsed, records
from sampler import begins
from sentence_rgcn import WITH_COREFERENCE, balanced
from workspace import Workspace

from coherence.graph import DocumentGraph
from coherence.models.standard import SentenceRGCN, StandardModel
from coherence.nlp.coreference import coreference_edges
from coherence.training.adapt import Batch, encode_examples, fine_tune, sample_example
from coherence.training.corruptions import Example, to_graphs
from coherence.training.trainer import Schedule

DOCUMENTS, EXAMPLES = 30, 170
SCHEDULE = Schedule(epochs=6, batch_size=32, learning_rate=1e-3)


def _examples(model: StandardModel, space: Workspace, genre: str) -> list[Batch]:
    """Only spans in which a pronoun joins two sentences can teach it anything."""
    rng = Random(genre)
    rows = rng.sample(records(space.corpus(f"{genre}/train")), DOCUMENTS)
    documents = [
        d for d in parsed([row | {"text": row["text"][:3000]} for row in rows]) if len(d.sentences) > 4
    ]
    texts: list[Example] = []
    for document in rng.choices(documents, k=EXAMPLES):
        foreign = [s for other in rng.sample(documents, 8) if other is not document for s in other.sentences]
        # The last sentence was cut off.
        whole = replace(document, sentences=document.sentences[:-1], breaks=document.breaks[:-1])
        texts.append(sample_example(whole, rng.choice((4, 5, 6, 8)), foreign, rng, begins=begins(document)))
    graphs: list[DocumentGraph] = to_graphs(texts, space.parser, space.link("starter"))
    useful = [i for i, graph in enumerate(graphs) if len(coreference_edges(graph).source)]
    return encode_examples(model, [texts[i] for i in useful], [graphs[i] for i in useful])


@torch.no_grad()
def _widened(rgcn: SentenceRGCN) -> SentenceRGCN:
    wider, weights = SentenceRGCN(WITH_COREFERENCE).requires_grad_(False), rgcn.state_dict()
    for name in (f"layers.{number}.weight" for number in range(len(rgcn.layers))):
        weights[name] = torch.cat([weights[name], torch.zeros_like(weights[name][:2])])
    wider.load_state_dict(weights)
    return wider


def trained(model: StandardModel, space: Workspace) -> SentenceRGCN:
    """`model` has the RGCN without the relation. The last examples of each genre choose the epoch."""
    by_genre = [_examples(model, space, genre) for genre in GENRES]
    with torch.no_grad():
        head = model.context_encoder.head
        by_genre = [
            [example._replace(inputs=head(example.inputs)) for example in genre] for genre in by_genre
        ]
    train = balanced([example for genre in by_genre for example in genre[: -len(genre) // 6]])
    dev = balanced([example for genre in by_genre for example in genre[-len(genre) // 6 :]])
    rgcn = _widened(model.rgcn)
    for layer in rgcn.layers:
        layer.weight.requires_grad_().register_hook(
            lambda gradient: gradient * (torch.arange(len(gradient)) >= len(gradient) - 2)[:, None, None]
        )
    epoch = fine_tune(rgcn, rgcn, train, dev, SCHEDULE)
    print(f"{len(train)} examples. Epoch {epoch} was the best.")
    weights = _widened(model.rgcn).state_dict()
    for number, layer in enumerate(rgcn.layers):  # Weight decay has shrunk the old ones.
        weights[f"layers.{number}.weight"][-2:] = layer.weight.detach()[-2:]
    rgcn.load_state_dict(weights)
    return rgcn.eval()
