"""The whole of `extract-kb`."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..errors import UsageError
from ..graph.exports import is_export
from ..nlp.extraction import Extraction, FactCounter
from ..nlp.parser import Parser
from ..options import RunOptions
from ..readers import Passage, ReadOptions, Unreadable
from ..results import Extracted
from ..runtime import progress
from . import inputs
from .assessment import reason_for
from .batch import isolate_errors
from .parallel import map_batches

log = logging.getLogger("coherence")


def _extracted(
    parser: Parser, batch: Sequence[Passage | Unreadable]
) -> list[tuple[str, list[Extraction] | str]]:
    """Each document's id, with its facts or the reason why it has none."""
    passages = [item for item in batch if isinstance(item, Passage)]
    found = zip((passage.id for passage in passages), isolate_errors(parser.extract, passages), strict=True)
    return [
        *((item.id, item.reason) for item in batch if isinstance(item, Unreadable)),
        *((id, reason_for(id, facts) if isinstance(facts, Exception) else facts) for id, facts in found),
    ]


def extract(paths: Sequence[str], output: Path, min_count: int, options: RunOptions) -> Extracted:
    inputs.check_output(output, paths)
    for path in filter(is_export, paths):
        raise UsageError(f"{path} holds graphs, and facts are extracted from texts. Give the texts.")
    batches = inputs.batches(inputs.read(paths, options.part(ReadOptions)))
    tally, documents, failed = FactCounter(), 0, 0
    for id, found in progress.counted(
        "Extracting", map_batches(partial(_extracted, Parser()), batches, options.jobs)
    ):
        if isinstance(found, str):
            log.error("%s", found)
            failed += 1
        else:
            tally.add(id, found)
            documents += 1
    return Extracted(
        file=str(output), documents=documents, failed=failed, facts=tally.write(output, min_count)
    )
