"""The stage behind `score`: a row for each document, which comes only once its graph is stored."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TYPE_CHECKING

from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from ..errors import UsageError
from ..graph.built import written
from ..readers import Passage, Unreadable
from ..results import ScoreRow
from .assessing import Assessor, Prepared
from .assessment import Assessment
from .inputs import Item
from .parallel import Steps

if TYPE_CHECKING:
    from ..db.database import Database
    from ..db.documents import File, Provenance, Scored

# Neo4j's index keys end at 8 kB.
_LONGEST_KEY = 1_000
# By their places in a chunk, the rows of documents that are stored already.
Unchanged = dict[int, ScoreRow]


def check_kept(names: Sequence[str]) -> None:
    # A field that comes after `kept` may be kept all the same, as it could before rows had it.
    if clash := set(takewhile("kept".__ne__, ScoreRow.__dataclass_fields__)).intersection(names):
        raise UsageError(
            f"Cannot keep {min(clash)!r}: the row has a field of that name. Rename it in the input."
        )


def _hashes(passage: Passage) -> tuple[str, str]:
    """Of its words, and of where its headings were."""
    words, layout = json.dumps(passage.sentences or passage.content), json.dumps(passage.sections)
    return xxh3_128_hexdigest(words.encode()), xxh3_64_hexdigest(layout.encode())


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


def _file(passage: Passage) -> "File":
    from ..db.documents import NO_FILE, File
    from ..db.origins import stored_path

    if not (file := passage.file):
        return NO_FILE
    return File(stored_path(file.path), file.hash, stored_path(file.root) if file.root else None)


def _to_store(assessment: Assessment) -> "Scored | None":
    from ..db.documents import Scored

    passage, graph, score = assessment.passage, assessment.graph, assessment.score
    if passage is None or graph is None or assessment.status == "error":
        return None
    properties = None
    if score:
        properties = {
            name: getattr(score, name) for name in ("value", "strengths", "weakest", "verdict", "reason")
        }
        properties["weak_sentences"] = len(score.marks)
        if misfits := [mark for mark in score.marks if mark.name]:
            properties["misfit_sentences"] = [mark.index for mark in misfits]
            properties["misfit_keys"] = [mark.name for mark in misfits]
    return Scored(passage.corpus, *_hashes(passage), graph, properties, passage.named, _file(passage))


@dataclass(frozen=True)
class Rows(Steps[ScoreRow]):
    assess: Assessor
    keep: tuple[str, ...]

    def prepare(self, chunk: Sequence[Item]) -> Prepared:
        return self.assess.prepare(chunk)

    def judge(self, prepared: Prepared) -> list[Assessment]:
        return self.assess.judge(prepared)

    def finish(self, judged: list[Assessment]) -> list[ScoreRow]:
        return [assessment.row(self.keep) for assessment in judged]


@dataclass(frozen=True)
class StoredRows(Steps[ScoreRow]):
    """`projection` and `distance` weigh the stored edges."""

    assess: Assessor
    keep: tuple[str, ...]
    database: "Database"
    projection: str
    distance: bool

    def _provenance(self) -> "Provenance":
        from ..db.documents import Provenance

        choice, settings = self.assess.choice, self.assess.builder.settings
        linking = {name: settings[name] for name in ("match", "relatedness") if name in settings}
        edges = {"projection": self.projection, "distance": "yes" if self.distance else "no"}
        return Provenance(
            settings=written({**settings, **edges}),
            knowledge=settings["knowledge"],
            method=choice.name,
            options=written({**choice.described, **(linking or {"knowledge": "none"})}),
            signature=choice.signature(settings),
            projection=self.projection,
            distance=self.distance,
        )

    def prepare(self, chunk: Sequence[Item]) -> tuple[Unchanged, Prepared]:
        from ..db import documents

        chunk, made = list(map(_storable, chunk)), self._provenance()
        passages = {i: item for i, item in enumerate(chunk) if isinstance(item, Passage)}
        wanted = [(passage.corpus, passage.id, *_hashes(passage)) for passage in passages.values()]
        stored = documents.unchanged(self.database, wanted, made) if wanted else {}
        rows, moved = {}, {}
        for i, passage in passages.items():
            if found := stored.pop(key := (passage.corpus, passage.id), None):
                if found.pop("file") != [*(file := _file(passage))[:2]]:
                    moved[key] = file
                rows[i] = replace(self.assess.blank(passage).row(self.keep), status="ok", **found)
        if moved:
            self.database.atomically(lambda transaction: documents.note_files(transaction, moved))
        return rows, self.assess.prepare([item for i, item in enumerate(chunk) if i not in rows])

    def judge(self, prepared: tuple[Unchanged, Prepared]) -> tuple[Unchanged, list[Assessment]]:
        return prepared[0], self.assess.judge(prepared[1])

    def finish(self, judged: tuple[Unchanged, list[Assessment]]) -> list[ScoreRow]:
        from ..db import documents

        rows, assessments = judged
        if scored := list(filter(None, map(_to_store, assessments))):
            documents.save(self.database, scored, self._provenance())
        fresh = (assessment.row(self.keep) for assessment in assessments)
        return [rows[i] if i in rows else next(fresh) for i in range(len(rows) + len(assessments))]
