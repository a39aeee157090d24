"""A stream of bytes as blocks of lines."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

from .decoding import WINDOWS_1252, codec_of, has_stray_bytes, is_binary
from .limits import LINE_LENGTH, MEGABYTE, WHOLE_FILE
from .model import LoaderError, NotTriples, Report

_BLOCK = 1 << 16
_HEAD = 1 << 20


class TextFile:
    """One file's text. `head` is its start, for detection; `chunks`, `blocks` or `whole` may be called once."""

    def __init__(self, name: str, stream: IO[bytes], report: Report) -> None:
        self.name = name
        self._stream = stream
        self._notes = report.notes
        start = stream.read(_HEAD)
        encoding, errors = codec_of(start[:_BLOCK])
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
        head = self._decoder.decode(start, final=len(start) < _HEAD)
        if is_binary(head[:_BLOCK]):
            raise NotTriples(f"{name}: binary, not text. Save the triples as UTF-8 text.")
        self.head = self._mended(head).lstrip("\ufeff")
        self._more = len(start) == _HEAD

    def sample(self, count: int = 200) -> list[str]:
        """The first lines that are not blank."""
        lines = self.head.split("\n", 20 * count)
        if len(lines) > 20 * count or (self._more and len(lines) > 1):
            lines.pop()
        return [line for line in lines if line.strip()][:count]

    def note(self, remark: str) -> None:
        if (note := f"{self.name}: {remark}") not in self._notes:
            self._notes.append(note)

    def _mended(self, text: str) -> str:
        if not has_stray_bytes(text):
            return text
        self.note("not UTF-8, so read as Windows-1252.")
        return text.translate(WINDOWS_1252)

    def chunks(self) -> Iterator[str]:
        for at in range(0, len(self.head), _BLOCK):
            yield self.head[at : at + _BLOCK]
        if self._more:
            while data := self._stream.read(_BLOCK):
                yield self._mended(self._decoder.decode(data))
            yield self._mended(self._decoder.decode(b"", final=True))

    def blocks(self) -> Iterator[list[str]]:
        rest = ""
        number = 1
        for chunk in self.chunks():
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
        for chunk in self.chunks():
            size += len(chunk)
            if size > WHOLE_FILE:
                raise LoaderError(
                    f"{self.name}: this layout is read whole, and may hold {WHOLE_FILE // MEGABYTE} MB. "
                    "Convert it to N-Triples or tab-separated names, which have no limit."
                )
            chunks.append(chunk)
        return "".join(chunks)
