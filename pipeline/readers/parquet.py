"""Parquet, a few rows at a time."""

import io
from collections.abc import Iterator

import pyarrow.parquet  # type: ignore[import-untyped, unused-ignore]

from . import limits
from .grid import plain
from .model import Row
from .source import InputFile, damage_reported

_BATCH_ROWS = 64


def read_parquet(source: InputFile) -> Iterator[Row]:
    with damage_reported("Parquet"):
        stream = source.binary()
        size = stream.seek(0, io.SEEK_END)
        table = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
        sizes = [table.metadata.row_group(group).total_byte_size for group in range(table.num_row_groups)]
        limits.check_expansion(size, sum(sizes))
        # A value that rows share is stored once, so each row may unpack to the size of its whole group.
        rows = min(_BATCH_ROWS, 1 + limits.FREE_BYTES // max([1, *sizes]))
        batches = table.iter_batches(rows, use_threads=False)
        for number, record in enumerate((record for batch in batches for record in batch.to_pylist()), 1):
            yield Row("row", number, {name: plain(value) for name, value in record.items()})
