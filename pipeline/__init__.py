"""Measure and explain how well a text hangs together. Only what `__all__` lists is public."""

from typing import TYPE_CHECKING

from .api import (
    check,
    compare,
    corpus_drop,
    corpus_list,
    db_browser,
    db_start,
    db_status,
    db_stop,
    evaluate,
    explain,
    export,
    extract_kb,
    ingest_kb,
    iter_scores,
    kb_drop,
    kb_list,
    kb_lookup,
    query,
    reorder,
    score,
    serve,
    to_dgl,
    to_py2neo,
    train,
)
from .compare.results import Revision, System
from .errors import CoherenceError, DatabaseError, DownloadError, InputError, UsageError
from .explain.results import Evidence, ExplainedSentence, Explanation, Reordering
from .results import (
    Accuracy,
    Corpus,
    Correlation,
    Detection,
    Exported,
    Extracted,
    Fact,
    LoadedFile,
    Lookup,
    Match,
    ScoreRow,
    ServerStatus,
    Source,
    Trained,
)

if TYPE_CHECKING:
    from .scoring.scorer import Scorer

__all__ = [
    "Accuracy",
    "CoherenceError",
    "Corpus",
    "Correlation",
    "DatabaseError",
    "Detection",
    "DownloadError",
    "Evidence",
    "ExplainedSentence",
    "Explanation",
    "Exported",
    "Extracted",
    "Fact",
    "InputError",
    "LoadedFile",
    "Lookup",
    "Match",
    "Reordering",
    "Revision",
    "ScoreRow",
    "Scorer",
    "ServerStatus",
    "Source",
    "System",
    "Trained",
    "UsageError",
    "check",
    "compare",
    "corpus_drop",
    "corpus_list",
    "db_browser",
    "db_start",
    "db_status",
    "db_stop",
    "evaluate",
    "explain",
    "export",
    "extract_kb",
    "ingest_kb",
    "iter_scores",
    "kb_drop",
    "kb_list",
    "kb_lookup",
    "query",
    "reorder",
    "score",
    "serve",
    "to_dgl",
    "to_py2neo",
    "train",
]


def __getattr__(name: str) -> "type[Scorer]":
    """Scorer needs NumPy, which `import coherence` and `--help` should not wait for."""
    if name != "Scorer":
        raise AttributeError(f"module 'coherence' has no attribute {name!r}")
    from .scoring.scorer import Scorer

    return Scorer
