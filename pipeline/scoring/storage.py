"""Storing a run's documents: which corpus each goes to, which are stored already, and the write."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from ..db import corpora, documents, origins
from ..db.database import Database, Row
from ..graph.sentence_graph import format_settings
from ..models.base import Score
from ..options import RunOptions
from ..readers import Passage, Unreadable
from .assessment import Assessment
from .batch import Pipeline
from .inputs import Item

# Neo4j's index keys end at 8 kB.
_LONGEST_KEY = 1_000


@dataclass(frozen=True)
class Store:
    """What a batch reads and writes. Each worker gets a copy."""

    database: Database
    provenance: documents.Provenance

    @classmethod
    def of(cls, database: Database, pipeline: Pipeline, options: RunOptions) -> "Store":
        model, settings = pipeline.model, pipeline.settings
        linking = {name: settings[name] for name in ("match", "relatedness") if name in settings}
        edges = {"projection": options.projection, "distance": "yes" if options.distance else "no"}
        provenance = documents.Provenance(
            settings=format_settings({**settings, **edges}),
            knowledge=settings["knowledge"],
            method=model.name,
            options=format_settings({**model.settings, **(linking or {"knowledge": "none"})}),
            signature=model.signature(settings),
            projection=options.projection,
            distance=options.distance,
        )
        return cls(database, provenance)

    def unchanged(self, batch: Sequence[Item]) -> dict[int, Row]:
        """By position, the row's fields for each document that is stored as it would be scored now."""
        passages = {i: item for i, item in enumerate(batch) if isinstance(item, Passage)}
        wanted = [(passage.corpus, passage.id, *_hashes(passage)) for passage in passages.values()]
        stored = documents.unchanged(self.database, wanted, self.provenance) if wanted else {}
        rows, moved = {}, {}
        for i, passage in passages.items():
            if row := stored.pop(key := (passage.corpus, passage.id), None):
                file = _file(passage)
                if row.pop("file") != [file.path, file.file_hash]:
                    moved[key] = file
                rows[i] = row | {"status": "ok", "unjudged_blocks": len(passage.skipped)}
        if moved:
            self.database.atomically(lambda transaction: documents.note_files(transaction, moved))
        return rows

    def save(self, assessments: Sequence[Assessment]) -> None:
        scored = [
            documents.Scored(
                passage.corpus,
                *_hashes(passage),
                assessment.graph,
                _properties(assessment.score) if assessment.score else None,
                passage.named,
                _file(passage),
            )
            for assessment in assessments
            if (passage := assessment.passage) and assessment.graph is not None
            if assessment.status != "error"
        ]
        documents.save(self.database, scored, self.provenance)


def _hashes(passage: Passage) -> tuple[str, str]:
    """Of its words, and of what was left out between them."""
    words = json.dumps(passage.sentences or passage.content)
    layout = json.dumps(
        [passage.sections, passage.headings, passage.items, passage.contexts, passage.skipped]
    )
    return xxh3_128_hexdigest(words.encode()), xxh3_64_hexdigest(layout.encode())


def _file(passage: Passage) -> documents.File:
    if not (file := passage.file):
        return documents.File()
    root = origins.stored_path(file.root) if file.root else None
    return documents.File(origins.stored_path(file.path), file.hash, root)


def _properties(score: Score) -> Row:
    properties = {
        name: getattr(score, name) for name in ("value", "strengths", "weakest", "verdict", "reason")
    }
    properties |= {"weak_sentences": len(score.marks), "unjudged_sentences": score.unjudged}
    if misfits := [mark for mark in score.marks if mark.name]:
        properties["misfit_sentences"] = [mark.index for mark in misfits]
        properties["misfit_keys"] = [mark.name for mark in misfits]
    return properties


class CorpusAssigner:
    """Gives each document its corpus, so that none replaces another file's. `corpus` is the user's choice."""

    def __init__(self, database: Database, corpus: str | None, *, pruning: bool = False) -> None:
        self._database, self._corpus, self._pruning = database, corpus, pruning
        self._names: dict[str, str] = {}  # the corpus of each given path
        self._hash = lru_cache(1)(origins.file_hash)
        self._identity = cache(origins.identity)
        self._seen: dict[str, set[str]] = {}  # by corpus, the ids
        self._files: set[str] = set()

    def assign(self, batches: Iterable[list[Item]]) -> Iterator[list[Item]]:
        for batch in batches:
            if not self._corpus:
                self._name_corpora(item for item in batch if isinstance(item, Passage))
            yield [self._assign(item) if isinstance(item, Passage) else item for item in batch]

    def _name_corpora(self, passages: Iterable[Passage]) -> None:
        defaults = {self._identity(p.file.root): p.corpus for p in passages if p.file and p.file.root}
        if new := {root: name for root, name in defaults.items() if root not in self._names}:
            taken = {name: root for root, name in self._names.items()}
            self._names |= corpora.free_names(self._database, new, taken)

    def _assign(self, passage: Passage) -> Item:
        if (file := passage.file) and (root := file.root):
            file = file._replace(hash=self._hash(file.path))
            if not self._corpus:
                passage = replace(passage, corpus=self._names[self._identity(root)], named=False)
            # A later run with no --corpus should find the corpus again, if it bears a name that the run would give.
            is_home = not self._corpus or self._corpus in origins.names(
                root.stem if root.is_file() else root.name, self._identity(root)
            )
            file = file._replace(root=origins.real_path(self._identity(root)) if is_home else None)
            passage = replace(passage, file=file)
        if self._pruning:
            self._seen.setdefault(passage.corpus, set()).add(passage.id)
            self._files.update([origins.stored_path(file.path)] if file else [])
        key = passage.corpus + passage.id
        if len(key) > _LONGEST_KEY or key.encode(errors="replace").decode() != key:
            problem = f"is not valid Unicode of at most {_LONGEST_KEY:,} characters"
            return Unreadable(passage.id, passage.corpus, f"The id {passage.id[:60]!a} {problem}. Rename it.")
        return passage

    def prune(self, *, complete: bool) -> None:
        """Unless the run was `complete`, a record that it did not meet may be one that it could not read."""

        def has_left(row: Row) -> bool:
            return complete and row["path"] in self._files and row["id"] not in self._seen[row["corpus"]]

        for corpus in self._seen:
            corpora.prune(self._database, corpus, has_left)
