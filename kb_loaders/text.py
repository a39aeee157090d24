"""A stream of bytes as blocks of lines."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

from .limits import LINE_LENGTH, MEGABYTE, WHOLE_FILE
from .model import LoaderError, NotTriples, Report

_BLOCK = 1 << 16
_HEAD = 1 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


class TextFile:
    """One file's text. `head` is its start, for detection; `blocks` or `whole` may be called once."""

    def __init__(self, name: str, stream: IO[bytes], report: Report) -> None:
        self.name = name
        self._stream = stream
        start = stream.read(_HEAD)
        encoding = _encoding(name, start)
        if encoding == "cp1252":
            report.notes.append(f"{name}: not UTF-8, so read as Windows-1252.")
        # An undecodable byte must spoil only its own row.
        errors = "replace" if encoding.startswith(("utf_16", "utf-16", "utf-32")) else "surrogateescape"
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
        self.head = self._decoder.decode(start, final=len(start) < _HEAD).lstrip("\ufeff")
        self._more = len(start) == _HEAD

    def sample(self, count: int = 200) -> list[str]:
        """The first lines that are not blank."""
        lines = self.head.split("\n", 20 * count)
        if len(lines) > 20 * count or (self._more and len(lines) > 1):
            lines.pop()
        return [line for line in lines if line.strip()][:count]

    def _chunks(self) -> Iterator[str]:
        for at in range(0, len(self.head), _BLOCK):
            yield self.head[at : at + _BLOCK]
        if self._more:
            while data := self._stream.read(_BLOCK):
                yield self._decoder.decode(data)
            yield self._decoder.decode(b"", final=True)

    def blocks(self) -> Iterator[list[str]]:
        rest = ""
        number = 1
        for chunk in self._chunks():
            lines = chunk.split("\n")
            lines[0] = rest + lines[0]
            if len(lines[0]) > LINE_LENGTH:
                raise LoaderError(
                    f"{self.name}: line {number} is longer than {LINE_LENGTH:,} characters. "
                    "Put one fact on each line."
                )
            rest = lines.pop()
            number += len(lines)
            yield lines
        if rest:
            yield [rest]

    def whole(self) -> str:
        chunks = []
        size = 0
        for chunk in self._chunks():
            size += len(chunk)
            if size > WHOLE_FILE:
                raise LoaderError(
                    f"{self.name}: this layout is read whole, and may hold {WHOLE_FILE // MEGABYTE} MB. "
                    "Convert it to N-Triples or tab-separated names, which have no limit."
                )
            chunks.append(chunk)
        return "".join(chunks)


def _encoding(name: str, start: bytes) -> str:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    binary = 20 * start.count(0) > len(start)
    if not binary:
        text = codecs.getincrementaldecoder("utf-8")("replace").decode(start)
        damaged = text.count("\ufffd")
        sound = len(text) - len(text.encode("ascii", "ignore")) - damaged
        if damaged <= sound:
            return "utf-8"

    from charset_normalizer import from_bytes

    # Only what a Western spreadsheet writes: wider guesses turn accents into other letters unnoticed.
    candidates = ["utf_16_le", "utf_16_be"] if binary else ["cp1252"]
    if guess := from_bytes(start, cp_isolation=candidates, threshold=0.3).best():
        return guess.encoding
    raise NotTriples(f"{name}: binary, or text in an unknown encoding. Save the triples as UTF-8 text.")
