"""One batch of documents, from text to rows: parse, link, score, store."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from ..errors import CoherenceError
from ..graph import Document, DocumentGraph, GraphWithMeta
from ..models.load import LazyModel
from ..nlp.aliases import resolve_aliases
from ..nlp.parser import LIMIT, Limit, Parser
from ..readers import Passage, Unreadable
from ..results import ScoreRow
from ..runtime import process
from ..runtime.lazy import Lazy
from .assessment import FEWEST_SENTENCES, Assessment, reason_for
from .inputs import Item
from .parallel import call_in_worker

if TYPE_CHECKING:
    from ..db.database import Database
    from ..linking.linker import Linker
    from .storage import Store

Member = TypeVar("Member")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Pipeline:
    """The parser, the facts and the model of one run. A worker gets a copy, and loads each on first use."""

    parser: Parser
    model: LazyModel
    knowledge: bool
    settings: Mapping[str, str] = field(default_factory=dict)  # what the graphs depend on
    linker: "Lazy[Linker] | None" = None
    database: "Database | None" = None
    limit: Limit = LIMIT
    as_written: bool = False  # The graphs will not be shuffled, which spares a long one most of its links.
    overlap_loading: bool = False

    def link(self, document: Document) -> DocumentGraph:
        document = resolve_aliases(document)
        if self.linker is None:
            return DocumentGraph(document)
        return self.linker().link(document, as_written=self.as_written)


def score_batch(
    pipeline: Pipeline, batch: Sequence[Item], *, keep: tuple[str, ...] = (), store: "Store | None" = None
) -> list[ScoreRow]:
    """A row for each document, in order. No row is returned before its document is stored."""
    stored = store.unchanged(batch) if store else {}
    changed = [item for i, item in enumerate(batch) if i not in stored]
    graphs = parse_and_link(pipeline, changed)
    assessments = score_graphs(pipeline, changed, graphs)
    if store:
        store.save(assessments)
    fresh = iter(assessments)
    return [
        replace(_unscored(pipeline, item).row(keep), **stored[i]) if i in stored else next(fresh).row(keep)
        for i, item in enumerate(batch)
    ]


def assess_batch(pipeline: Pipeline, batch: Sequence[Item]) -> list[Assessment]:
    """For the features that store nothing and show more than a row."""
    return score_graphs(pipeline, batch, parse_and_link(pipeline, batch))


def parse_and_link(pipeline: Pipeline, batch: Sequence[Item]) -> list[GraphWithMeta | Unreadable]:
    """Each document's graph, or why it has none."""
    passages = [item for item in batch if isinstance(item, Passage)]
    if passages and pipeline.overlap_loading and process.is_command() and not pipeline.model.method.is_made():
        # A short run is mostly the imports of spaCy and torch, which two threads would do in turn.
        return call_in_worker(partial(parse_and_link, pipeline, batch), meanwhile=pipeline.model.method)
    documents = iter(isolate_errors(lambda some: pipeline.parser.parse(some, pipeline.limit), passages))
    results: list[GraphWithMeta | Unreadable] = []
    for item in batch:
        if isinstance(item, Unreadable):
            results.append(item)
        elif isinstance(item, GraphWithMeta) and len(item.graph) > pipeline.limit.sentences:
            too_long = pipeline.limit.passed(item.id, f"{len(item.graph):,}")
            results.append(Unreadable(item.id, "", str(too_long)))
        elif isinstance(item, GraphWithMeta):
            results.append(item if pipeline.knowledge else item.without_knowledge())
        elif isinstance(document := next(documents), Exception):
            results.append(Unreadable(item.id, item.corpus, reason_for(item.id, document)))
        else:
            results.append(GraphWithMeta(pipeline.link(document), pipeline.settings, item.fields))
    return results


def score_graphs(
    pipeline: Pipeline, batch: Sequence[Item], graphs: Sequence[GraphWithMeta | Unreadable]
) -> list[Assessment]:
    scorable = {
        i: built.graph
        for i, built in enumerate(graphs)
        if isinstance(built, GraphWithMeta) and len(built.graph) >= FEWEST_SENTENCES
    }
    found = isolate_errors(pipeline.model.method().score_all, list(scorable.values())) if scorable else []
    scores = dict(zip(scorable, found, strict=True))
    return [
        _unscored(pipeline, item, built.settings).scored(built.graph, scores.get(i))
        if isinstance(built, GraphWithMeta)
        else _unscored(pipeline, item).failed(built.reason)
        for i, (item, built) in enumerate(zip(batch, graphs, strict=True))
    ]


def _unscored(pipeline: Pipeline, item: Item, settings: Mapping[str, str] | None = None) -> Assessment:
    """`settings` are those of an exported graph, which another run built."""
    signature = pipeline.model.signature(pipeline.settings if settings is None else settings)
    fields = {} if isinstance(item, Unreadable) else item.fields
    passage = item if isinstance(item, Passage) else None
    return Assessment(item.id, pipeline.model.name, signature, fields, passage)


def isolate_errors(
    function: Callable[[Sequence[Member]], Sequence[Result]], batch: Sequence[Member]
) -> list[Result | Exception]:
    """Call it on the batch, or if that fails on each member, so that one cannot stop the rest."""
    try:
        return list(function(batch)) if batch else []
    except CoherenceError:
        raise
    except Exception as error:
        if len(batch) == 1:
            return [error]
    return [result for member in batch for result in isolate_errors(function, [member])]
