"""Input streams: files and pipes, decompressed and decoded within the size limits of docs/documents.md."""

import gzip
import io
import logging
import re
import threading
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from queue import Empty, Queue
from typing import IO, TypeVar

from kb_loaders.decoding import WINDOWS_1252, ChunkStream, codec_of, has_invalid_bytes, is_binary

from ..errors import InputError

log = logging.getLogger("coherence")
Item = TypeVar("Item")

MAX_DOCUMENT_CHARACTERS = 2_000_000
# The longest document fits on a line even with every character escaped as \uXXXX.
MAX_LINE_CHARACTERS = 16_000_000
MAX_NESTING = 100
# Compressed data may always grow to FREE_BYTES, and past that to MAX_EXPANSION times its size.
FREE_BYTES = 32_000_000
MAX_EXPANSION = 100

_HEAD_BYTES, _CHUNK_BYTES = 4096, 8192
# A whole line with a word in it identifies a slow pipe's format, unless it is markup.
_FIRST_LINE = re.compile(rb"(?!\W*<)\W*+\w.*\n")
# How long the items received from a pipe wait for more.
_BATCH_WAIT_SECONDS = 0.1


def check_limit(count: int, limit: int, unit: str, fix: str, *, subject: str = "it") -> None:
    if count > limit:
        raise InputError(f"{subject} has more than {limit:,} {unit}. {fix}")


def check_document(characters: int) -> None:
    fix = "Split it into smaller ones."
    check_limit(characters, MAX_DOCUMENT_CHARACTERS, "characters", fix, subject="the document")


def check_expansion(packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"it unpacks to more than {MAX_EXPANSION} times its size. "
            "If it is sound, give its text as an uncompressed file."
        )


@contextmanager
def parse_errors(format: str) -> Iterator[None]:
    """Turns whatever a format's library raises on a bad file into an InputError."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except Exception as error:  # The libraries document no narrower set, and raise dozens of kinds.
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"it is not a sound {format} file ({cause}). Save or fetch it again.") from error


class InputFile:
    """The bytes of one input. Errors raised here give the cause and the fix; the caller adds the name."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self.name = name
        self._file = stream
        self._warned = False
        # `read1` returns what a pipe holds, where `read` would wait for more.
        self.head, self._stream = _peek(getattr(stream, "read1", stream.read))
        self._is_gzip = self.head.startswith(b"\x1f\x8b")
        if self._is_gzip:
            self.head, self._stream = _peek(_gunzip(self._stream))
        self._encoding, self._errors = codec_of(self.head)
        self.opening = self.head.decode(self._encoding, "replace")

    def text(self, limit: int, *, is_html: bool = False) -> str:
        """At most `limit` + 1 characters, so that the caller can tell that there were too many."""
        text = self._text_stream().read(limit + 1)
        if is_html and len(text) <= limit and has_invalid_bytes(text):
            data = text.encode(errors="surrogateescape")
            if encoding := _declared_encoding(data):
                return data.decode(encoding, "replace")
        return self._as_windows_1252(text)

    def lines(self) -> Iterator[str | None]:
        """Each line with its ending, or None for a line past the limit."""
        stream = self._text_stream()
        while line := stream.readline(MAX_LINE_CHARACTERS + 1):
            yield self._as_windows_1252(line) if len(line) <= MAX_LINE_CHARACTERS else None
            while len(line) > MAX_LINE_CHARACTERS and line[-1] not in "\r\n":
                line = stream.readline(MAX_LINE_CHARACTERS + 1)

    def whole_lines(self) -> Iterator[str]:
        """As `lines`, for formats that cannot go on after a line is dropped."""
        for number, line in enumerate(self.lines(), 1):
            if line is None:
                fix = "Split it into smaller documents."
                raise InputError(f"line {number} has more than {MAX_LINE_CHARACTERS:,} characters. {fix}")
            yield line

    def binary(self) -> IO[bytes]:
        """The bytes as a stream that can seek."""
        if self._is_gzip or not self._file.seekable():
            return io.BytesIO(self._stream.readall())
        self._file.seek(0)
        return self._file

    def office_archive(self) -> IO[bytes]:
        """As `binary`, once the zip's directory shows a sane size; zipfile reads no more than that."""
        if self.head.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError(
                "it has a password or is in an old Office format. Save it as .docx or .xlsx, unlocked."
            )
        stream = self.binary()
        with zipfile.ZipFile(stream) as archive:
            check_expansion(stream.seek(0, io.SEEK_END), sum(member.file_size for member in archive.filelist))
        return stream

    def _text_stream(self) -> IO[str]:
        if is_binary(self.opening):
            raise InputError("it is a binary file, not text. Save it as text, or give it its proper suffix.")
        return io.TextIOWrapper(io.BufferedReader(self._stream), self._encoding, self._errors, newline="")

    def _as_windows_1252(self, text: str) -> str:
        """Decodes the bytes that were not UTF-8, which may come long after a stream's start."""
        if not has_invalid_bytes(text):
            return text
        if not self._warned:
            log.warning("%s is not UTF-8, so it was read as Windows-1252.", self.name)
            self._warned = True
        return text.translate(WINDOWS_1252)


def _declared_encoding(page: bytes) -> str | None:
    import chardet

    found = chardet.detect(page)
    # chardet reports a markup type only for a declaration. Browsers read Latin-1 as Windows-1252.
    is_declared = found["mime_type"] in ("text/html", "text/xml")
    is_default = re.match(r"(?i)utf|ascii|iso-8859-1$", found["encoding"] or "")
    return found["encoding"] if is_declared and not is_default else None


def _peek(read: Callable[[int], bytes]) -> tuple[bytes, ChunkStream]:
    """The first bytes, and a stream that still begins with them, since a pipe cannot seek."""
    head = b""
    while not _FIRST_LINE.match(head) and (more := read(_HEAD_BYTES - len(head))):
        head += more
    return head, ChunkStream(chain([head], iter(lambda: read(_CHUNK_BYTES), b"")))


def _gunzip(compressed: ChunkStream) -> Callable[[int], bytes]:
    file = gzip.GzipFile(fileobj=compressed)

    def read(size: int) -> bytes:
        with parse_errors("gzip"):
            data = file.read1(size)
        check_expansion(compressed.consumed, file.tell())
        return data

    return read


def is_pipe(path: str) -> bool:
    return path == "-" or Path(path).is_fifo()


def with_pauses(items: Iterable[Item], ahead: int) -> Iterator[Item | None]:
    """The items, with None wherever the next is slow to arrive, so that a partial batch can be flushed."""
    arrived: Queue[list[Item] | Exception] = Queue(ahead)

    def receive() -> None:
        try:
            for item in items:
                arrived.put([item])
            arrived.put([])
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=receive, daemon=True).start()
    wait: float | None = None
    while True:
        asked = time.monotonic()
        try:
            found = arrived.get(timeout=wait)
        except Empty:
            wait = None
            yield None
            continue
        wait = _BATCH_WAIT_SECONDS if wait is None else max(0, wait - (time.monotonic() - asked))
        if isinstance(found, Exception):
            raise found
        if not found:
            return
        yield from found
