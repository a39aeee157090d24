"""The whole of `extract-kb`."""

import logging
from collections.abc import Sequence
from pathlib import Path

from .. import progress
from ..errors import UsageError
from ..exports.reading import is_export
from ..options import RunOptions
from ..results import Extracted
from ..text import parser
from ..text.extraction import Extraction
from ..text.readers import Passage, Unreadable
from ..text.reverb_file import Tally
from ..writing import check_writable
from . import building, inputs
from .spreading import spread

log = logging.getLogger("coherence")


class _Extractor:
    def __init__(self, _: None) -> None:
        parser.load()

    def close(self) -> None:
        pass

    def __call__(self, chunk: Sequence[Passage | Unreadable]) -> list[tuple[str, list[Extraction] | str]]:
        """Each document's id, with its facts or the reason why it has none."""
        texts = [item for item in chunk if isinstance(item, Passage)]
        found = zip(texts, building.separately(parser.extract, texts), strict=True)
        return [
            *((item.id, item.reason) for item in chunk if isinstance(item, Unreadable)),
            *((t.id, building.reason(t.id, own) if isinstance(own, Exception) else own) for t, own in found),
        ]


def extract(paths: Sequence[str], output: Path, min_count: int, options: RunOptions) -> Extracted:
    check_writable(output, paths)
    for path in filter(is_export, paths):
        raise UsageError(f"{path} holds graphs, and facts are extracted from texts. Give the texts.")
    chunks = inputs.chunks(building.watched(inputs.read(paths, options)))
    tally, documents, failed = Tally(), 0, 0
    with progress.bar("Extracting", unit="doc") as advance:
        for id, found in spread(_Extractor, None, chunks, options.jobs):
            if isinstance(found, str):
                log.error("%s", found)
                failed += 1
            else:
                tally.add(id, found)
                documents += 1
            advance(1)
    return Extracted(
        file=str(output), documents=documents, failed=failed, facts=tally.write(output, min_count)
    )
