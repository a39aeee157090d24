"""What the service asks of the engine, as plain JSON values. These run in the queue's threads."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from ..compare.run import compare_drafts, compare_items
from ..explain.page import shown
from ..options import RunOptions
from ..readers import ReadOptions
from ..scoring.engine import Engine
from ..scoring.inputs import Input, Item
from . import documents

Row = dict[str, Any]
_WARM_UP = "Ana bought a boat. Taxes rose in March. She sailed the boat out of the harbour."


class Views:
    def __init__(self, engine: Engine, options: RunOptions) -> None:
        self._engine, self.reading = engine, options.part(ReadOptions)

    def _input(self, items: Sequence[Item]) -> Input:
        return Input(items, lines=self.reading.sentence_per_line)

    def warm(self) -> None:
        """Load all that a request would, and have the model keep what it has read, so that an edit is cheap."""
        self.draft(_WARM_UP, markdown=True)
        self._engine.choice.method().remember()

    def scores(self, items: Sequence[Item], store: bool = False) -> Iterator[list[Row]]:
        for row in self._engine.score(self._input(items), store=store):
            yield [{name: value for name, value in vars(row).items() if name != "kept"}]

    def explanations(self, items: Sequence[Item]) -> Iterator[list[Row]]:
        for found in self._engine.explain(self._input(items), shuffling=False):
            failure = {"id": found.id, "status": found.status, "reason": found.reason}
            yield [failure] if found.status == "error" else list(map(asdict, found.sentences))

    def systems(self, items: Sequence[Item], by: str, pair_by: str | None) -> Row:
        found = compare_items(self._engine, items, by, pair_by, lines=self.reading.sentence_per_line)
        return {"rows": list(map(asdict, found))}

    def drafts(self, before: Item, after: Item) -> Row:
        found = compare_drafts(self._engine, before, after, lines=self.reading.sentence_per_line)
        return {"rows": list(map(asdict, found))}

    def draft(self, text: str, markdown: bool) -> Row:
        """What the report would draw, and where each sentence stands in `text`."""
        passage = documents.of_draft(text, markdown)
        [found] = self._engine.explain(Input([passage]), shuffling=False)
        spans = [passage.way_back.span(sentence.start, sentence.end) for sentence in found.sentences]
        return shown(vars(found)) | {"spans": spans}
