"""Runs the stages over a batch of input, with a parser, a model and facts that stay loaded."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import TypeVar

from ..errors import UsageError
from ..explain.results import Explanation, Reordering
from ..explain.run import Explanations, Reorderings
from ..explain.search import MOST_SENTENCES
from ..models.load import check_device, choose
from ..nlp.parser import LIMIT, Limit
from ..options import LinkOptions, MethodOptions, RunOptions
from ..results import ScoreRow
from ..runtime import process, progress
from . import scoring, starting
from .assessing import Assessor
from .assessment import Assessment
from .forks import Calls
from .gpus import Gpus
from .inputs import Input, Item
from .parallel import cores, spread
from .workshop import Workshop

Result = TypeVar("Result")
_REORDER_LIMIT = Limit(MOST_SENTENCES, "reorder takes at most {:,}. Give it one section at a time.")


class Engine:
    def __init__(self, options: RunOptions) -> None:
        self._method, self._jobs = options.part(MethodOptions), options.jobs
        self._knowledge, self._calls = options.knowledge, Calls()
        self.choice, self.workshop = choose(self._method), Workshop(options.part(LinkOptions))
        self.gpus = Gpus.for_models([self.choice], self._method)

    def close(self) -> None:
        self.workshop.close()
        self.choice.method.forget()

    @contextmanager
    def _assessor(
        self, given: Input, *, store: bool = False, limit: Limit = LIMIT, here: bool = True
    ) -> Iterator[tuple[Assessor, Input]]:
        """The input comes back, because its start may have been read. `here` is false for a cluster's work."""
        with ExitStack() as stack:
            stack.enter_context(self._calls.one())
            workshop, short = self.workshop, False
            if here and process.is_brief() and not self.choice.method.is_made():
                given, texts = given.peeked()
                short = any(starting.looks_scorable(text, limit) for text in texts)
            waits = short and (store or self._knowledge) and workshop.connector().must_start()
            split = short and not waits and self.choice.name == "rgcn" and (self._jobs or cores()) > 1
            with starting.meanwhile(workshop.load_parser, self.choice.method) if waits else nullcontext():
                opening = workshop.builder(parsing=given.has_texts, lines=given.lines, store=store)
                builder = stack.enter_context(opening)
            yield Assessor(replace(builder, as_written=True, limit=limit), self.choice, split), given

    def _run(
        self,
        label: str,
        stage: Callable[[Assessor], Callable[[Sequence[Item]], Sequence[Result]]],
        given: Input,
        limit: Limit = LIMIT,
    ) -> Iterator[Result]:
        check_device(self._method)
        with self._assessor(given, limit=limit) as (assess, given):
            yield from progress.counted(
                label, spread(stage(assess), given.chunks(), self._jobs, self.gpus.usable)
            )

    def assess(self, given: Input) -> Iterator[Assessment]:
        return self._run("Scoring", lambda assess: assess, given)

    def explain(
        self, given: Input, *, shuffling: bool = True, unfolding: bool = False
    ) -> Iterator[Explanation]:
        return self._run("Explaining", lambda assess: Explanations(assess, shuffling, unfolding), given)

    def reorder(self, given: Input) -> Iterator[Reordering]:
        return self._run("Reordering", Reorderings, given, _REORDER_LIMIT)

    def score(
        self,
        given: Input,
        *,
        store: bool,
        keep: tuple[str, ...] = (),
        ray: str | None = None,
        prune: bool = False,
    ) -> Iterator[ScoreRow]:
        scoring.check_kept(keep)
        store, options = store and given.has_texts, self._method
        if prune and not store:
            raise UsageError("--prune removes stored documents, and this run stores none. Leave it out.")
        uses_database = store or (given.has_texts and self._knowledge)
        if ray:
            from . import ray_data

            ray_data.check(ray, database=uses_database)
        else:
            check_device(options)
        with self._assessor(given, store=store, here=not ray) as (assess, given):
            if ray and ray != "local":
                assess = replace(assess, choice=assess.choice.for_cluster())
            stage: scoring.Rows | scoring.StoredRows = scoring.Rows(assess, keep)
            chunks, placement = given.chunks(), None
            if store and (database := assess.builder.database):
                from .placing import Placement

                stage = scoring.StoredRows(assess, keep, database, options.projection, options.distance)
                placement = Placement(database, given.corpus, pruning=prune)
                chunks = placement.placed(chunks)
            if ray:
                rows = ray_data.spread(
                    stage, chunks, ray, jobs=self._jobs, gpus=self.gpus, database=uses_database
                )
            else:
                rows = spread(stage, chunks, self._jobs, self.gpus.usable)
            complete = True
            for row in progress.counted("Scoring", rows):
                complete &= row.status != "error"
                yield row
            if placement and prune:
                placement.prune(complete=complete)
