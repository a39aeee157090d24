"""Where a run's documents are stored, so that none takes the place of another file's."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache

from ..db import corpora, origins
from ..db.database import Database, Row
from ..readers import Passage
from .inputs import Item


class Placement:
    """`corpus` is the one that the user named, if any. For `pruning`, it remembers what it has placed."""

    def __init__(self, database: Database, corpus: str | None, *, pruning: bool = False) -> None:
        self._database, self._corpus, self._pruning = database, corpus, pruning
        self._names: dict[str, str] = {}  # the corpus of each given path
        self._hash = lru_cache(1)(origins.file_hash)
        self._identity = cache(origins.identity)
        self._seen: dict[str, set[str]] = {}  # by corpus, the ids
        self._files: set[str] = set()

    def placed(self, chunks: Iterable[list[Item]]) -> Iterator[list[Item]]:
        for chunk in chunks:
            if not self._corpus:
                self._name_corpora(item for item in chunk if isinstance(item, Passage))
            yield [self._placed(item) if isinstance(item, Passage) else item for item in chunk]

    def _name_corpora(self, passages: Iterable[Passage]) -> None:
        defaults = {self._identity(p.file.root): p.corpus for p in passages if p.file and p.file.root}
        if new := {root: name for root, name in defaults.items() if root not in self._names}:
            taken = {name: root for root, name in self._names.items()}
            self._names |= corpora.free_names(self._database, new, taken)

    def _placed(self, passage: Passage) -> Passage:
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
        return passage

    def prune(self, *, complete: bool) -> None:
        """Unless the run was `complete`, a record that it did not meet may be one that it could not read."""

        def has_left(row: Row) -> bool:
            return complete and row["path"] in self._files and row["id"] not in self._seen[row["corpus"]]

        for corpus in self._seen:
            corpora.prune(self._database, corpus, has_left)
