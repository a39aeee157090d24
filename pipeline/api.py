"""One function for each command. Each imports what it needs when called, so that importing is instant.

`**options` are the command's flags by the same names: `knowledge=False` for `--no-knowledge`, and so on.
"""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Unpack

from .check.findings import Outcome
from .compare.results import Revision, System
from .errors import InputError, UsageError
from .explain.results import ExplainedSentence, Explanation, Reordering
from .options import (
    DeviceKeywords,
    File,
    Files,
    GraphKeywords,
    MethodKeywords,
    ReadKeywords,
    RunOptions,
    Systems,
    Texts,
    TuningKeywords,
    check_choice,
    listed,
)
from .results import (
    Accuracy,
    Corpus,
    Correlation,
    Detection,
    Exported,
    Extracted,
    LoadedFile,
    Lookup,
    ScoreRow,
    ServerStatus,
    Source,
    Trained,
)


def iter_scores(
    files: Files | None = None,
    /,
    *,
    texts: Texts | None = None,
    store: bool = True,
    corpus: str | None = None,
    keep: str | Sequence[str] = (),
    ray: str | None = None,
    prune: bool = False,
    **options: Unpack[MethodKeywords],
) -> Iterator[ScoreRow]:
    """Like `score`, but yield each row as it is ready, in constant memory."""
    from .scoring.scorer import Scorer

    RunOptions(**options)  # Bad options fail now, and not at the first row.

    def rows() -> Iterator[ScoreRow]:
        with Scorer(store=store, corpus=corpus, **options) as scorer:
            yield from scorer.iter_scores(files, texts=texts, keep=keep, ray=ray, prune=prune)

    return rows()


def score(
    files: Files | None = None,
    /,
    *,
    texts: Texts | None = None,
    store: bool = True,
    corpus: str | None = None,
    keep: str | Sequence[str] = (),
    ray: str | None = None,
    prune: bool = False,
    **options: Unpack[MethodKeywords],
) -> list[ScoreRow]:
    """Score files, folders, exported graphs or `texts`: one row for each document, in order."""
    return list(
        iter_scores(
            files, texts=texts, store=store, corpus=corpus, keep=keep, ray=ray, prune=prune, **options
        )
    )


def explain(
    files: Files | None = None,
    /,
    *,
    texts: Texts | None = None,
    html: File | None = None,
    **options: Unpack[MethodKeywords],
) -> list[Explanation]:
    """Show where each document breaks and why. `html` names a report to write. Nothing is stored."""
    from .scoring.scorer import Scorer

    with Scorer(**options) as scorer:
        return scorer.explain(files, texts=texts, html=html)


def reorder(
    files: Files | None = None, /, *, texts: Texts | None = None, **options: Unpack[MethodKeywords]
) -> list[Reordering]:
    """Search for the best order of the sentences in each paragraph. Nothing is stored."""
    from .scoring.scorer import Scorer

    with Scorer(**options) as scorer:
        return scorer.reorder(files, texts=texts)


def check(
    files: Files | None = None,
    /,
    *,
    texts: Texts | None = None,
    strictness: str | None = None,
    ignore: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    since: str | None = None,
    config: File | None = None,
    allow_empty: bool = False,
    **options: Unpack[MethodKeywords],
) -> list[ExplainedSentence]:
    """The marked sentences. InputError if a document failed or none could be judged, so that [] is a pass."""
    from .check import run

    outcome: Outcome = run.check(
        listed(files),
        texts,
        strictness=strictness,
        ignore=ignore,
        exclude=exclude,
        since=since,
        config=config,
        allow_empty=allow_empty,
        **options,
    )
    if problems := outcome.problems():
        raise InputError("\n".join(problems))
    if not outcome.checked:
        logging.getLogger("coherence").warning("%s", outcome.summary())
    return [finding.row for finding in outcome.findings]


def compare(
    *files: Files,
    texts: Systems | None = None,
    by: str | None = None,
    pair_by: str | None = None,
    baseline: str | None = None,
    html: File | None = None,
    **options: Unpack[MethodKeywords],
) -> list[System] | list[Revision]:
    """A row for each system, tested against the first; or one row for two drafts. Nothing is stored."""
    from .compare import run as comparing

    paths, page = [path for given in files for path in listed(given)], Path(html) if html else None
    return comparing.compare(
        paths, texts, RunOptions(**options), by=by, pair_by=pair_by, baseline=baseline, html=page
    )


def serve(*, host: str = "127.0.0.1", port: int = 8000, **options: Unpack[MethodKeywords]) -> None:
    """Serve the page for writers and the HTTP API until Ctrl-C. Any host but loopback needs COHERENCE_TOKEN."""
    from .web import serving

    serving.serve(host, port, RunOptions(**options))


def ingest_kb(
    files: Files,
    /,
    *,
    source: str | None = None,
    kb_format: str | None = None,
    columns: Sequence[str] | None = None,
    predicates: str | Sequence[str] = (),
    exclude_predicates: str | Sequence[str] = (),
    languages: str | Sequence[str] = "en",
    min_confidence: float = 0.0,
    confirm: Callable[[str], bool] | None = None,
    replace: bool = False,
    append: bool = False,
) -> list[LoadedFile]:
    """Load knowledge files or named releases, all or none. `confirm` is asked before a download.

    A changed file that has lost facts needs `replace`, which removes them, or `append`, which keeps them.
    """
    import kb_loaders

    from .db import knowledge

    if kb_format not in (None, *kb_loaders.FORMATS):
        raise UsageError(f"kb_format is {kb_format!r}. Choose from: {', '.join(kb_loaders.FORMATS)}.")
    if replace and append:
        raise UsageError("--replace removes a source's other facts, and --append keeps them. Give one.")
    kept, left_out, spoken = (tuple(listed(names)) for names in (predicates, exclude_predicates, languages))
    reading = kb_loaders.Options(
        kb_format, tuple(columns) if columns else None, kept, left_out, spoken, min_confidence=min_confidence
    )
    mode = "replace" if replace else "append" if append else None
    return knowledge.ingest(listed(files), source, reading, confirm, mode)


def extract_kb(
    files: Files, /, *, output: File, min_count: int = 1, **options: Unpack[ReadKeywords]
) -> Extracted:
    """Write the facts that the texts state to `output`, in ReVerb's ten columns."""
    from .scoring.extract import extract

    return extract(listed(files), Path(output), min_count, RunOptions(**options))


def kb_list() -> list[Source]:
    """The loaded sources of facts."""
    from .db import knowledge

    return knowledge.sources()


def kb_drop(source: str, /) -> Source:
    """Remove a source's facts and the entities left without any. Stored documents stay."""
    from .db import knowledge

    return knowledge.drop(source)


def kb_lookup(
    phrase: str, other: str | None = None, /, *, match: str = "partial", relatedness: str = "specific"
) -> Lookup:
    """What a phrase matches, and the facts between it and another."""
    from .db import knowledge

    check_choice("match", match)
    check_choice("relatedness", relatedness)
    return knowledge.lookup([phrase] if other is None else [phrase, other], match, relatedness)


def query(
    cypher: str | None = None,
    /,
    *,
    named: str | None = None,
    params: Mapping[str, object] | None = None,
    write: bool = False,
) -> list[dict[str, Any]]:
    """Run Cypher, or a named query. The columns are the query's own, so each row is a dict."""
    from .db import knowledge

    if (cypher is None) == (named is None):
        raise UsageError("Give either a Cypher statement or the name of a query (--named).")
    return knowledge.query(cypher, named, dict(params or {}), write)


def corpus_list() -> list[Corpus]:
    """The stored corpora."""
    from .db import corpora
    from .db.knowledge import opened

    with opened(set_up=False) as database:
        return [Corpus(**row) for row in corpora.listed(database)]


def corpus_drop(corpus: str, /) -> Corpus:
    """Remove a corpus's documents, graphs and scores. Facts stay."""
    from .db import corpora
    from .db.knowledge import opened

    with opened(set_up=False) as database:
        return Corpus(**corpora.drop(database, corpus))


def export(
    files: Files | None = None,
    /,
    *,
    to: str,
    output: File,
    texts: Texts | None = None,
    corpus: str | None = None,
    **options: Unpack[GraphKeywords],
) -> Exported:
    """Write the graphs of texts, or of a stored corpus, as `dgl`, `npz` or `graphml`."""
    from .scoring import export as exporting

    check_choice("to", to)
    return exporting.export(listed(files), texts, corpus, to, Path(output), RunOptions(**options))


def to_dgl(
    files: Files | None = None,
    /,
    *,
    texts: Texts | None = None,
    corpus: str | None = None,
    **options: Unpack[GraphKeywords],
) -> tuple[dict[str, Any], list[str]]:
    """A DGL heterograph for each document, by id, and the vocabulary that their token numbers index."""
    from .graph import exports
    from .scoring import export as exporting

    documents = exporting.gather_all(listed(files), texts, corpus, RunOptions(**options))
    numbers = exports.vocabulary(built.graph for built in documents)
    return {built.id: exports.heterograph(built.graph, numbers) for built in documents}, list(numbers)


def to_py2neo(
    files: Files | None = None,
    /,
    *,
    texts: Texts | None = None,
    corpus: str | None = None,
    **options: Unpack[GraphKeywords],
) -> dict[str, Any]:
    """An unbound py2neo Subgraph for each document, by id."""
    from .graph.exports import subgraph
    from .scoring import export as exporting

    return {
        b.id: subgraph(b.graph, b.stale)
        for b in exporting.gather_all(listed(files), texts, corpus, RunOptions(**options))
    }


def train(
    files: Files,
    /,
    *,
    output: File,
    method: str = "rgcn",
    architecture: str = "edge-aware",
    dev: Files | None = None,
    without: str | Sequence[str] = (),
    vectors: File | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    from_model: File | None = None,
    rating_field: str | None = None,
    group_field: str | None = None,
    **options: Unpack[DeviceKeywords],
) -> Trained:
    """Train on coherent documents, rated texts or rated pairs. `from_model` is `--from`: a model to adapt."""
    from .training import run as training

    check_choice("architecture", architecture)
    for relation in listed(without):
        check_choice("without", relation)
    words = Path(vectors) if vectors else None
    asked = training.TrainOptions(
        method,
        architecture,
        listed(without),
        words,
        epochs,
        batch_size,
        learning_rate,
        seed,
        from_model,
        rating_field,
        group_field,
    )
    return training.train(listed(files), listed(dev), Path(output), asked, RunOptions(**options))


def evaluate(
    task: str,
    files: Files,
    /,
    *,
    method: str | Sequence[str] | None = None,
    model: Files | None = None,
    shuffles: int = 20,
    fix_first: bool = False,
    block: int = 1,
    permutations: bool = False,
    seed: int = 0,
    rating_field: str = "coherence",
    group_field: str = "group",
    by_length: bool = False,
    plot: File | None = None,
    exhaustive: bool = False,
    **options: Unpack[TuningKeywords],
) -> list[Accuracy] | list[Correlation] | list[Detection]:
    """Test methods and models on `shuffle`, `insertion`, `pairs`, `ratings` or planted `faults`."""
    from .evaluation import run as evaluating
    from .evaluation.tasks import Task

    check_choice("task", task)
    asked = Task(task, shuffles, fix_first, block, permutations, seed, rating_field, group_field)
    drawn = Path(plot) if plot else None
    return evaluating.evaluate(
        asked,
        listed(files),
        listed(method),
        listed(model),
        RunOptions(**options),
        exhaustive=exhaustive,
        by_length=by_length,
        plot=drawn,
    )


def db_start() -> ServerStatus:
    """Start the managed Neo4j, unless it is up."""
    from .db import server
    from .db.knowledge import opened

    server.require_managed("start")
    with opened():
        return server.status()


def db_browser(*, port: int | None = None) -> AbstractContextManager[str]:
    """Serve Neo4j Browser for the managed database on loopback, inside `with db_browser() as address:`."""
    from .db import knowledge

    return knowledge.browser(port)


def db_stop() -> ServerStatus:
    """Stop the managed Neo4j."""
    from .db import server

    return server.stop()


def db_status() -> ServerStatus:
    """Whether the server is up, and how to connect to it."""
    from .db import server

    return server.status()
