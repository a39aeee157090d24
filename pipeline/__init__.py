"""Measure and explain how well a text hangs together. Only what `__all__` lists is public."""

import importlib

# Three sub-packages share a name with a function. Loaded first, they cannot take the name back later.
for _package in ("evaluate", "explain", "export"):
    importlib.import_module(f".{_package}", __name__)

from .api import (
    corpus_drop,
    corpus_list,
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
    to_dgl,
    to_py2neo,
    train,
)
from .errors import CoherenceError, DatabaseError, DownloadError, InputError, UsageError
from .explain.results import Evidence, ExplainedSentence, Explanation, Reordering
from .results import (
    Accuracy,
    Corpus,
    Correlation,
    Exported,
    Extracted,
    Fact,
    LoadedFile,
    Lookup,
    Match,
    ScoreRow,
    Source,
    Trained,
)
from .server import ServerStatus

__all__ = [
    "Accuracy",
    "CoherenceError",
    "Corpus",
    "Correlation",
    "DatabaseError",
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
    "ScoreRow",
    "ServerStatus",
    "Source",
    "Trained",
    "UsageError",
    "corpus_drop",
    "corpus_list",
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
    "to_dgl",
    "to_py2neo",
    "train",
]
