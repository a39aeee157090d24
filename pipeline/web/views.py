"""What the service asks of the scorer, as plain JSON values. These run in the queue's threads."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from ..compare.run import compare_drafts, compare_items
from ..explain.page import shown
from ..explain.run import explain_batch
from ..options import RunOptions
from ..readers import ReadOptions
from ..scoring.inputs import Input, Item
from ..scoring.scorer import Scorer, map_documents, remember_inputs, score_documents
from . import documents

Row = dict[str, Any]
_WARM_UP = "Ana bought a boat. Taxes rose in March. She sailed the boat out of the harbour."
_explain = partial(explain_batch, shuffling=False)


class Views:
    def __init__(self, scorer: Scorer, options: RunOptions) -> None:
        self._scorer, self.reading = scorer, options.part(ReadOptions)

    def _input(self, items: Sequence[Item]) -> Input:
        return Input(items, lines=self.reading.sentence_per_line)

    def warm(self) -> None:
        """Load all that a request would, and have the model keep what it has read, so that an edit is cheap."""
        self.draft(_WARM_UP, markdown=True)
        remember_inputs(self._scorer)

    def scores(self, items: Sequence[Item], store: bool = False) -> Iterator[list[Row]]:
        for row in score_documents(self._scorer, self._input(items), store=store):
            yield [{name: value for name, value in vars(row).items() if name != "kept"}]

    def explanations(self, items: Sequence[Item]) -> Iterator[list[Row]]:
        for found in map_documents(self._scorer, _explain, self._input(items)):
            failure = {"id": found.id, "status": found.status, "reason": found.reason}
            yield [failure] if found.status == "error" else list(map(asdict, found.sentences))

    def systems(self, items: Sequence[Item], by: str, pair_by: str | None) -> Row:
        found = compare_items(self._scorer, items, by, pair_by, lines=self.reading.sentence_per_line)
        return {"rows": list(map(asdict, found))}

    def drafts(self, before: Item, after: Item) -> Row:
        found = compare_drafts(self._scorer, before, after, lines=self.reading.sentence_per_line)
        return {"rows": list(map(asdict, found))}

    def draft(self, text: str, markdown: bool) -> Row:
        """What the report would draw, and where each sentence stands in `text`."""
        passage = documents.of_draft(text, markdown)
        [found] = map_documents(self._scorer, _explain, Input([passage]))
        spans = [passage.source_map.span(sentence.start, sentence.end) for sentence in found.sentences]
        return shown(vars(found)) | {"spans": spans}
