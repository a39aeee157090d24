"""Decodes bytes to text, for knowledge files and for documents."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from .model import MAX_IN_MEMORY, MAX_LINE_LENGTH, MEGABYTE, LoaderError, NotTriples, Report

_BLOCK = 1 << 16
_HEAD = 1 << 20

# No code page is a candidate: a stream's start cannot rule one in or out, and a wrong guess between
# them turns accents into other letters unnoticed.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}


def codec_of(start: bytes) -> tuple[str, str]:
    """The encoding and the error handler for a stream that begins so.

    A byte that is not UTF-8 comes out as a surrogate, which `translate(WINDOWS_1252)` makes a character.
    """
    import chardet

    found = chardet.detect(start, include_encodings=_UNICODE, no_match_encoding=None)
    encoding = codecs.lookup(found["encoding"] or "utf-8").name
    return encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace"


def has_invalid_bytes(text: str) -> bool:
    try:
        text.encode()  # Many times quicker than a search for surrogates.
    except UnicodeEncodeError:
        return True
    return False


def is_binary(head: str) -> bool:
    return len(_CONTROL.findall(head)) > max(2, len(head) // 50)


class ChunkStream(io.RawIOBase):
    """A binary stream that reads from an iterable."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = b""
        self.consumed = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        chunk = self._rest or next(self._chunks, b"")
        count = min(len(buffer), len(chunk))
        buffer[:count], self._rest = chunk[:count], chunk[count:]
        self.consumed += count
        return count


class TextFile:
    """One file's text. `head` is its start, for detection; `chunks`, `blocks` or `read` may be called once."""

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
        self.head = self._with_fallback(head).lstrip("\ufeff")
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

    def _with_fallback(self, text: str) -> str:
        if not has_invalid_bytes(text):
            return text
        self.note("not UTF-8, so read as Windows-1252.")
        return text.translate(WINDOWS_1252)

    def chunks(self) -> Iterator[str]:
        for at in range(0, len(self.head), _BLOCK):
            yield self.head[at : at + _BLOCK]
        if self._more:
            while data := self._stream.read(_BLOCK):
                yield self._with_fallback(self._decoder.decode(data))
            yield self._with_fallback(self._decoder.decode(b"", final=True))

    def blocks(self) -> Iterator[list[str]]:
        rest = ""
        number = 1
        for chunk in self.chunks():
            lines = chunk.split("\n")
            lines[0] = rest + lines[0]
            if len(lines[0]) > MAX_LINE_LENGTH:
                raise LoaderError(
                    f"{self.name}: line {number} is longer than {MAX_LINE_LENGTH:,} characters. "
                    "Put one fact on each line."
                )
            rest = lines.pop()
            number += len(lines)
            yield lines
        if rest:
            yield [rest]

    def read(self) -> str:
        chunks = []
        size = 0
        for chunk in self.chunks():
            size += len(chunk)
            if size > MAX_IN_MEMORY:
                raise LoaderError(
                    f"{self.name}: this layout is read whole, and may hold {MAX_IN_MEMORY // MEGABYTE} MB. "
                    "Convert it to N-Triples or tab-separated names, which have no limit."
                )
            chunks.append(chunk)
        return "".join(chunks)
