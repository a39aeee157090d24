"""The whole of `score`: build, score and store each chunk of documents."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from .. import progress
from ..errors import UsageError
from ..graph.built import Built, written
from ..methods.base import Method, Score
from ..options import RunOptions, Texts
from ..results import ScoreRow
from ..text.readers import Passage, Unreadable
from . import building, inputs
from .building import Builder, Job
from .choosing import Choice, settle
from .inputs import Item
from .spreading import spread

if TYPE_CHECKING:
    from ..store.documents import Provenance

# Neo4j's index keys end at 8 kB.
_LONGEST_KEY = 1_000
NOT_FINITE = "The model gave no finite score. Train it again at a lower rate."
# A field that comes after `kept` may be kept all the same, as it could before rows had it.
_ROW_FIELDS = set(takewhile("kept".__ne__, ScoreRow.__dataclass_fields__))


@dataclass(frozen=True)
class Scoring:
    job: Job
    method: Choice
    store: bool
    keep: tuple[str, ...]


def too_short(sentences: int) -> str:
    return f"{sentences} sentence{'' if sentences == 1 else 's'}: coherence needs at least two."


def _hashes(text: Passage) -> tuple[str, str]:
    """Of its words, and of where its headings were."""
    words, layout = (json.dumps(own).encode() for own in (text.sentences or text.content, text.sections))
    return xxh3_128_hexdigest(words), xxh3_64_hexdigest(layout)


def _judgement(score: Score) -> dict[str, Any]:
    """What a row and a stored score both say, besides the value."""
    names = "weakest", "verdict", "reason"
    return {name: getattr(score, name) for name in names} | {"weak_sentences": len(score.marks)}


def _storable(item: Item) -> Item:
    if not isinstance(item, Passage):
        return item
    key = item.corpus + item.id
    if len(key) > _LONGEST_KEY or key.encode(errors="replace").decode() != key:
        reason = (
            f"The id {item.id[:60]!a} is not valid Unicode of at most {_LONGEST_KEY:,} characters. Rename it."
        )
        return Unreadable(item.id, item.corpus, reason)
    return item


class ScoreStage:
    """A row leaves this stage only once its graph is stored."""

    def __init__(self, run: Scoring) -> None:
        self._run, self._builder = run, Builder(run.job, as_written=True)

    def close(self) -> None:
        self._builder.close()

    @cached_property
    def _scorer(self) -> Method:
        return self._run.method.scorer()

    @cached_property
    def _provenance(self) -> "Provenance":
        from ..store.documents import Provenance

        method, settings, options = self._run.method, self._run.job.settings, self._run.job.options
        linking: dict[str, str] = {
            name: settings[name] for name in ("match", "relatedness") if name in settings
        }
        edges = {"projection": options.projection, "distance": "yes" if options.distance else "no"}
        return Provenance(
            settings=written({**settings, **edges}),
            knowledge=settings["knowledge"],
            method=method.name,
            options=written({**method.described, **(linking or {"knowledge": "none"})}),
            signature=method.signature(settings),
            projection=options.projection,
            distance=options.distance,
        )

    def __call__(self, chunk: Sequence[Item]) -> list[ScoreRow]:
        if self._run.store:
            chunk = [_storable(item) for item in chunk]
        rows = self._stored_rows(chunk)
        pending = [i for i in range(len(chunk)) if i not in rows]
        built = dict(zip(pending, self._builder([chunk[i] for i in pending]), strict=True))
        graphs = {i: own.graph for i, own in built.items() if isinstance(own, Built) and len(own.graph) > 1}
        found = building.separately(self._scorer.score_all, list(graphs.values())) if graphs else []
        scores = dict(zip(graphs, found, strict=True))
        rows |= {i: self._row(chunk[i], own, scores.get(i)) for i, own in built.items()}
        if self._run.store:
            self._save(
                [(chunk[i], own, scores.get(i)) for i, own in built.items() if rows[i].status != "error"]
            )
        return [rows[i] for i in range(len(chunk))]

    def _partial_row(self, item: Item) -> "partial[ScoreRow]":
        settings = item.settings if isinstance(item, Built) else self._run.job.settings
        fields = {} if isinstance(item, Unreadable) else item.fields
        method = self._run.method
        kept = {name: fields.get(name) for name in self._run.keep}
        return partial(
            ScoreRow, id=item.id, method=method.name, signature=method.signature(settings), kept=kept
        )

    def _row(self, item: Item, built: Built | Unreadable, score: Score | Exception | None) -> ScoreRow:
        if isinstance(built, Unreadable):
            return self._partial_row(item)(status="error", reason=built.reason)
        graph = built.graph
        row = partial(
            self._partial_row(built),
            sentences=len(graph),
            entity_edges=len(graph.entity_edges().weight),
            knowledge_edges=len(graph.knowledge_edges().weight),
        )
        if score is None:
            return row(status="unscorable", reason=too_short(len(graph)))
        if isinstance(score, Exception):
            return row(status="error", reason=building.reason(item.id, score))
        if not math.isfinite(score.value):
            return row(status="error", reason=NOT_FINITE)
        return row(status="ok", score=score.value, **_judgement(score))

    def _stored_rows(self, chunk: Sequence[Item]) -> dict[int, ScoreRow]:
        """The rows of the documents that are stored just as this run would store them."""
        texts = {i: item for i, item in enumerate(chunk) if isinstance(item, Passage)}
        if not self._run.store or not texts:
            return {}
        from ..store import documents

        wanted = [(text.corpus, text.id, *_hashes(text)) for text in texts.values()]
        stored = documents.unchanged(self._builder.database, wanted, self._provenance)
        return {
            i: self._partial_row(text)(status="ok", **stored[text.corpus, text.id])
            for i, text in texts.items()
            if (text.corpus, text.id) in stored
        }

    def _save(self, done: Sequence[tuple[Item, Any, Any]]) -> None:
        from ..store import documents

        scored = [
            documents.Scored(
                item.corpus,
                *_hashes(item),
                built.graph,
                score and {"value": score.value, "strengths": score.strengths, **_judgement(score)},
            )
            for item, built, score in done
            if isinstance(item, Passage)
        ]
        if scored:
            documents.save(self._builder.database, scored, self._provenance)


def score(
    paths: Sequence[str],
    texts: Texts | None,
    options: RunOptions,
    *,
    store: bool,
    corpus: str | None,
    keep: Sequence[str],
    ray: str | None,
) -> Iterator[ScoreRow]:
    if clash := _ROW_FIELDS.intersection(keep):
        raise UsageError(
            f"Cannot keep {min(clash)!r}: the row has a field of that name. Rename it in the input."
        )
    method = settle(options, elsewhere=bool(ray))
    chunks = inputs.chunks(building.watched(inputs.distinct(inputs.read(paths, options, texts), corpus)))
    parsing = inputs.has_texts(paths, texts)
    store = store and parsing
    if ray:
        from . import ray_data

        ray_data.check(ray, database=parsing and (store or options.knowledge))
    with (
        building.job(options, parsing=parsing, store=store) as job,
        progress.bar("Scoring", unit="doc") as advance,
    ):
        run = Scoring(job, method, store, tuple(keep))
        if ray:
            gpu = method.name == "rgcn" and options.device != "cpu"
            rows = ray_data.spread(
                ScoreStage, run, chunks, ray, jobs=options.jobs, gpu=gpu, database=bool(job.connection)
            )
        else:
            rows = spread(ScoreStage, run, chunks, options.jobs)
        for row in rows:
            advance(1)
            yield row
