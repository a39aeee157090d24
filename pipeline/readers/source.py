"""A file or standard input, unpacked and decoded within the limits."""

import gzip
import io
import logging
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from kb_loaders.decoding import WINDOWS_1252, codec_of, has_stray_bytes, is_binary

from ..errors import InputError
from . import limits

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

log = logging.getLogger("coherence")

_HEAD = 4096
# A whole line with a word in it. Markup is never scored by the line, and declares its encoding further down.
_ENOUGH_TO_TELL = re.compile(rb"(?!\W*<)\W*+\w.*\n")


class InputFile:
    """The bytes of one input. Errors raised here give the cause and the fix; the caller adds the name."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self.name = name
        self._file = stream
        self._warned = False
        self.head = _head(stream)
        self._is_packed = self.head.startswith(b"\x1f\x8b")
        self._stream = _Replay(self.head, stream)
        if self._is_packed:
            unpacked = io.BufferedReader(_Gunzip(self._stream))
            self.head = _head(unpacked)
            self._stream = _Replay(self.head, unpacked)
        self.encoding, self._errors = codec_of(self.head)

    @property
    def opening(self) -> str:
        """The first few thousand characters, or a slow pipe's first line. Reading them consumes nothing."""
        return self.head.decode(self.encoding, "replace")

    def text(self, limit: int, *, declared: str | None = None) -> str:
        """At most `limit` + 1 characters, so that the caller can tell that there were too many.

        `declared` is the encoding that the file claims; it holds if the bytes are not Unicode.
        """
        text = self._decoded().read(limit + 1)
        if declared and len(text) <= limit and has_stray_bytes(text):
            return text.encode(errors="surrogateescape").decode(declared, "replace")
        return self._mend(text)

    def lines(self) -> Iterator[str | None]:
        """Each line with its ending, or None for a line past the limit."""
        stream = self._decoded()
        while line := stream.readline(limits.LINE_CHARACTERS + 1):
            if len(line) <= limits.LINE_CHARACTERS:
                yield self._mend(line)
                continue
            yield None
            while line and line[-1] not in "\r\n":
                line = stream.readline(1 << 20)

    def whole_lines(self) -> Iterator[str]:
        """As `lines`, for formats that cannot go on after a line is dropped."""
        for number, line in enumerate(self.lines(), 1):
            if line is None:
                raise InputError(
                    f"line {number} has more than {limits.LINE_CHARACTERS:,} characters. "
                    "Split it into smaller documents."
                )
            yield line

    def binary(self) -> IO[bytes]:
        """The bytes as a stream that can seek."""
        if self._is_packed or not self._file.seekable():
            return io.BytesIO(self._stream.readall())
        self._file.seek(0)
        return self._file

    def office_archive(self, *, xml_limit: int | None = None) -> IO[bytes]:
        """As `binary`, once the zip's directory shows a sane size; zipfile reads no more than that."""
        if self.head.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError(
                "it has a password or is in an old Office format. Save it as .docx or .xlsx, unlocked."
            )
        stream = self.binary()
        with zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
        limits.check_expansion(stream.seek(0, io.SEEK_END), sum(member.file_size for member in members))
        if xml_limit and sum(m.file_size for m in members if m.filename.endswith(".xml")) > xml_limit:
            raise InputError(f"it holds more than {xml_limit:,} bytes of XML. Split it, or save it as text.")
        stream.seek(0)
        return stream

    def _decoded(self) -> IO[str]:
        if is_binary(self.opening):
            raise InputError("it is a binary file, not text. Save it as text, or give it its proper suffix.")
        return io.TextIOWrapper(io.BufferedReader(self._stream), self.encoding, self._errors, newline="")

    def _mend(self, text: str) -> str:
        """A stream may turn out not to be UTF-8 long after its start, so this goes by the byte."""
        if not has_stray_bytes(text):
            return text
        if not self._warned:
            log.warning("%s is not UTF-8, so it was read as Windows-1252.", self.name)
            self._warned = True
        return text.translate(WINDOWS_1252)


@contextmanager
def damage_reported(kind: str) -> Iterator[None]:
    """Turns whatever a format's library raises on a bad file into an InputError."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except Exception as error:  # The libraries document no narrower set, and raise dozens of kinds.
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"it is not a sound {kind} file ({cause}). Save or fetch it again.") from error


def _arrived(stream: IO[bytes], size: int) -> bytes:
    """What is there to be read, where `read` would wait for all of `size`."""
    data: bytes = getattr(stream, "read1", stream.read)(size)
    return data


def _head(stream: IO[bytes]) -> bytes:
    head = b""
    while (
        len(head) < _HEAD
        and not _ENOUGH_TO_TELL.match(head)
        and (more := _arrived(stream, _HEAD - len(head)))
    ):
        head += more
    return head


class _Replay(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek. Counts what it gives."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest, self.count = io.BytesIO(head), rest, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        data = self._head.read(len(view)) or _arrived(self._rest, len(view))
        view[: len(data)] = data
        self.count += len(data)
        return len(data)


class _Gunzip(io.RawIOBase):
    def __init__(self, packed: _Replay) -> None:
        self._packed, self._unpacked, self._count = packed, gzip.GzipFile(fileobj=packed), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        with damage_reported("gzip"):
            size = self._unpacked.readinto1(buffer)
        self._count += size
        limits.check_expansion(self._packed.count, self._count)
        return size
