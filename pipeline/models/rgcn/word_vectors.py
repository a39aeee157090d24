"""Frozen word vectors for the paper's model. They travel inside its model file."""

import gzip
import json
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from ...errors import InputError

# word2vec files list the commonest words first. Of the rest, only the training corpus's are kept.
_COMMONEST = 200_000
_WIDEST = 10_000
_LONGEST_WORD = 10_000
_LONGEST_LINE = 1 << 20


@dataclass(frozen=True)
class WordVectors:
    """Row 0 is all zeros, for unknown words. Words may share a row."""

    row: Mapping[str, int]
    vectors: NDArray[np.float16]

    def rows(self, tokens: Sequence[str]) -> list[int]:
        return [self.row.get(token) or self.row.get(token.lower(), 0) for token in tokens]

    def digest(self) -> str:
        return xxh3_64_hexdigest(self.vectors.tobytes())

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"words": np.frombuffer(json.dumps(self.row).encode(), np.uint8), "vectors": self.vectors}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "WordVectors":
        return cls(json.loads(arrays["words"].tobytes()), arrays["vectors"])

    @classmethod
    def of(cls, row: Mapping[str, int], vectors: NDArray[np.floating]) -> "WordVectors":
        unknown = np.zeros((1, vectors.shape[1]))
        return cls({word: i + 1 for word, i in row.items()}, np.vstack([unknown, vectors], dtype=np.float16))


def _text_entries(file: BinaryIO) -> Iterator[tuple[bytes, NDArray[np.float32]]]:
    for line in filter(bytes.strip, iter(lambda: file.readline(_LONGEST_LINE), b"")):
        word, *numbers = line.split()
        yield word, np.array(numbers, np.float32)


def _binary_entries(file: BinaryIO, count: int, width: int) -> Iterator[tuple[bytes, NDArray[np.float32]]]:
    for _ in range(count):
        word = bytearray()
        while (byte := file.read(1)) not in (b" ", b""):
            word += byte
            if len(word) > _LONGEST_WORD:
                raise ValueError(f"a word of more than {_LONGEST_WORD:,} bytes")
        yield bytes(word).strip(), np.frombuffer(file.read(4 * width), "<f4")


def read_word2vec(path: Path, wanted: Collection[str]) -> WordVectors:
    """Read word2vec's text or binary layout, plain or gzipped."""
    row: dict[str, int] = {}
    vectors: list[NDArray[np.float32]] = []
    try:
        with cast(BinaryIO, (gzip.open if path.suffix == ".gz" else open)(path, "rb")) as file:
            count, width = map(int, file.readline(100).removeprefix(b"\xef\xbb\xbf").split())
            if not 0 < width <= _WIDEST:
                raise ValueError(f"a width of {width}, and the limit is {_WIDEST:,}")
            start = file.tell()
            first = file.readline(_LONGEST_LINE).split()[1:]
            file.seek(start)
            is_text = len(first) == width and all(number.isascii() for number in first)
            entries = _text_entries(file) if is_text else _binary_entries(file, count, width)
            found = 0
            for found, (raw, vector) in enumerate(entries, 1):
                if len(vector) != width or not (np.abs(vector) <= np.finfo(np.float16).max).all():
                    raise ValueError(f"entry {found} is not {width} numbers")
                word = raw.decode(errors="replace")
                if found <= _COMMONEST or word in wanted:
                    row[word] = len(vectors)
                    vectors.append(vector)
        if found < count:
            raise ValueError(f"it ends after {found:,} of its {count:,} words")
        return WordVectors.of(row, np.stack(vectors))
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read as word2vec vectors ({error}). "
            "Give a whole text or binary file whose first line is the number of words and their width."
        ) from None
