"""The Scorer, which owns what stays loaded between runs: the parser, the model, the connection and the facts."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from ..errors import UsageError
from ..explain.results import Explanation, Reordering
from ..graph import GraphWithMeta
from ..models.load import check_device, load_model
from ..nlp.parser import LIMIT, Limit, Parser
from ..options import ColumnKeywords, File, Files, MethodKeywords, MethodOptions, RunOptions, Texts, listed
from ..readers import ReadOptions, Unreadable
from ..results import LATER_FIELDS, ScoreRow
from ..runtime import process, progress
from ..runtime.files import replacing
from ..runtime.lazy import Lazy
from .batch import Pipeline, parse_and_link, score_batch
from .inputs import Input, Item, batches, check_output
from .parallel import Result, cores, local_gpus, map_batches

if TYPE_CHECKING:
    from ..db import Client
    from ..db.versions import Facts
    from ..linking.linker import Linker

log = logging.getLogger("coherence")
_RESERVED_FIELDS = ScoreRow.__dataclass_fields__.keys() - {"kept", *LATER_FIELDS}


class Scorer:
    """Keeps the parser, the model and the facts loaded between calls. Threads may share it.

    It takes the options of `score`. Each call uses the facts as they are when it starts.
    """

    def __init__(
        self, *, store: bool = True, corpus: str | None = None, **options: Unpack[MethodKeywords]
    ) -> None:
        self._options, self._store, self._corpus = RunOptions(**options), store, corpus
        self._model, self._parser = load_model(self._options.part(MethodOptions)), Parser()
        self._connector: Client | None = None
        self._linking: tuple[Facts, Lazy[Linker]] | None = None
        self._lock, self._fork_guard, self._closed = threading.Lock(), process.ForkGuard(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the connection and of all that was loaded."""
        with self._lock:
            if self._connector:
                self._connector.close()
            self._parser, self._connector, self._linking, self._closed = Parser(), None, None, True
        self._model.method.forget()

    def iter_scores(
        self,
        files: Files | None = None,
        /,
        *,
        texts: Texts | None = None,
        store: bool | None = None,
        corpus: str | None = None,
        keep: str | Sequence[str] = (),
        ray: str | None = None,
        prune: bool = False,
        **columns: Unpack[ColumnKeywords],
    ) -> Iterator[ScoreRow]:
        """Like `score`, but yield each row as it is ready, in constant memory."""
        documents = self._read(files, texts, columns, corpus or self._corpus)
        store = self._store if store is None else store
        return score_documents(self, documents, store=store, keep=tuple(listed(keep)), ray=ray, prune=prune)

    def score(
        self,
        files: Files | None = None,
        /,
        *,
        texts: Texts | None = None,
        store: bool | None = None,
        corpus: str | None = None,
        keep: str | Sequence[str] = (),
        ray: str | None = None,
        prune: bool = False,
        **columns: Unpack[ColumnKeywords],
    ) -> list[ScoreRow]:
        """Score files, folders, exported graphs or `texts`: one row for each document, in order."""
        rows = self.iter_scores(
            files, texts=texts, store=store, corpus=corpus, keep=keep, ray=ray, prune=prune, **columns
        )
        return list(rows)

    def explain(
        self,
        files: Files | None = None,
        /,
        *,
        texts: Texts | None = None,
        html: File | None = None,
        **columns: Unpack[ColumnKeywords],
    ) -> list[Explanation]:
        """Show where each document breaks and why. `html` names a report to write. Nothing is stored."""
        from ..explain.page import report
        from ..explain.run import explain_batch

        if html:
            check_output(Path(html), listed(files), self._options.model)
        explanations = list(
            map_documents(self, explain_batch, self._read(files, texts, columns), "Explaining")
        )
        if html:
            with replacing(Path(html)) as temporary:
                temporary.write_text(report(explanations), encoding="utf-8", newline="\n")
        return explanations

    def reorder(
        self, files: Files | None = None, /, *, texts: Texts | None = None, **columns: Unpack[ColumnKeywords]
    ) -> list[Reordering]:
        """Search for the best order of the sentences in each paragraph. Nothing is stored."""
        from ..explain.reorder import REORDER_LIMIT, reorder_batch

        documents = self._read(files, texts, columns)
        return list(map_documents(self, reorder_batch, documents, "Reordering", REORDER_LIMIT))

    def _read(
        self, files: Files | None, texts: Texts | None, columns: ColumnKeywords, corpus: str | None = None
    ) -> Input:
        if self._closed:
            raise UsageError("This Scorer is closed. Use it inside its `with` block, or make another.")
        if fixed := columns.keys() - ColumnKeywords.__optional_keys__:
            raise UsageError(f"{min(fixed)} cannot be set for one call. Give it to Scorer().")
        return Input.of(listed(files), texts, replace(self._options, **columns).part(ReadOptions), corpus)

    @contextmanager
    def _pipeline(self, *, parsing: bool, lines: bool, store: bool = False) -> Iterator[Pipeline]:
        """With the facts as they are now. Exported graphs need no `parsing`, and so no database."""
        options = self._options
        pipeline = partial(Pipeline, self._parser, self._model, options.knowledge)
        with self._fork_guard.call():
            if not parsing:
                yield pipeline()
                return
            settings = {"parser": self._parser.name()} | ({"sentences": "lines"} if lines else {})
            if not options.knowledge and not store:
                yield pipeline(settings | {"knowledge": "none"})
                return
            with self._connect().opened(write=store) as database:
                if not options.knowledge:
                    yield pipeline(settings | {"knowledge": "none"}, None, database)
                    return
                facts = self._connect().facts(database)
                settings |= {"match": options.match, "relatedness": options.relatedness}
                yield pipeline(settings | {"knowledge": facts.digest}, self._linker(facts), database)

    def _connect(self) -> "Client":
        from ..db import Client

        with self._lock:
            self._connector = self._connector or Client()
            return self._connector

    def _linker(self, facts: "Facts") -> "Lazy[Linker]":
        with self._lock:
            if self._linking is None or self._linking[0] is not facts:
                self._linking = facts, Lazy(partial(_load_linker, facts, self._options))
                if not facts.count:
                    log.warning(
                        "The database has no facts, so no knowledge edges. Load some: `coherence ingest-kb FILE`."
                    )
            return self._linking[1]

    @contextmanager
    def _scoring_pipeline(
        self, documents: Input, limit: Limit = LIMIT, store: bool = False
    ) -> Iterator[Pipeline]:
        overlap = self._model.name == "rgcn" and process.is_command() and (self._options.jobs or cores()) > 1
        with self._pipeline(parsing=documents.has_texts, lines=documents.lines, store=store) as pipeline:
            yield replace(pipeline, limit=limit, as_written=True, overlap_loading=overlap)

    def _device(self) -> str:
        return self._options.device if self._model.name == "rgcn" else "cpu"

    def _gpus(self) -> list[str]:
        return local_gpus(self._device(), self._options.backend)


def _load_linker(facts: "Facts", options: RunOptions) -> "Linker":
    from ..linking.linker import Linker

    return Linker(facts.snapshot().index, match=options.match, relatedness=options.relatedness)


def score_documents(
    scorer: Scorer,
    documents: Input,
    *,
    store: bool,
    keep: tuple[str, ...] = (),
    ray: str | None = None,
    prune: bool = False,
) -> Iterator[ScoreRow]:
    """Map `score_batch` over the documents, on this machine or on Ray."""
    options, store = scorer._options, store and documents.has_texts
    if clash := set(keep).intersection(_RESERVED_FIELDS):
        raise UsageError(
            f"Cannot keep {min(clash)!r}: the row has a field of that name. Rename it in the input."
        )
    if prune and not store:
        raise UsageError("--prune removes stored documents, and this run stores none. Leave it out.")
    if ray:
        from . import ray_backend

        ray_backend.check(ray, database=store or (documents.has_texts and options.knowledge))
    else:
        check_device(options)
    with scorer._scoring_pipeline(documents, store=store) as pipeline:
        if ray and ray != "local":
            pipeline = replace(pipeline, model=pipeline.model.for_cluster())
        work, function, assigner = documents.batches(), partial(score_batch, pipeline, keep=keep), None
        if store and pipeline.database:
            from .storage import CorpusAssigner, Store

            assigner = CorpusAssigner(pipeline.database, documents.corpus, pruning=prune)
            work = assigner.assign(work)
            function = partial(function, store=Store.of(pipeline.database, pipeline, options))
        if ray:
            on_cluster = replace(options, device=scorer._device())
            rows = ray_backend.map_batches(function, work, ray, on_cluster, database=bool(pipeline.database))
        else:
            rows = map_batches(function, work, options.jobs, scorer._gpus)
        complete = True
        for row in progress.counted("Scoring", rows):
            complete &= row.status != "error"
            yield row
        if assigner and prune:
            assigner.prune(complete=complete)


def map_documents(
    scorer: Scorer,
    function: Callable[[Pipeline, Sequence[Item]], Sequence[Result]],
    documents: Input,
    label: str = "Scoring",
    limit: Limit = LIMIT,
) -> Iterator[Result]:
    """Map another function over the documents' batches, for a feature that stores nothing."""
    check_device(scorer._options)
    with scorer._scoring_pipeline(documents, limit) as pipeline:
        results = map_batches(
            partial(function, pipeline), documents.batches(), scorer._options.jobs, scorer._gpus
        )
        yield from progress.counted(label, results)


def remember_inputs(scorer: Scorer) -> None:
    """Have the model cache what it encodes, for texts that come again with small edits."""
    scorer._model.method().remember()


@contextmanager
def open_pipeline(options: RunOptions, *, parsing: bool = True) -> Iterator[Pipeline]:
    """For `export`, `train` and `evaluate`, which need graphs that can be shuffled, and keep nothing loaded."""
    with (
        Scorer(**vars(options)) as scorer,
        scorer._pipeline(parsing=parsing, lines=options.sentence_per_line) as pipeline,
    ):
        yield pipeline


def build_graphs(
    pipeline: Pipeline, items: Iterable[Item], jobs: int | None
) -> Iterator[GraphWithMeta | Unreadable]:
    """Each document's graph, built on all cores. Those that fail are logged too."""
    graphs = map_batches(partial(parse_and_link, pipeline), batches(items), jobs)
    for built in progress.counted("Reading", graphs):
        if isinstance(built, Unreadable):
            log.error("%s", built.reason)
        yield built
