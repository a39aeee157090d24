"""Opens compressed files and archives as streams. No member is ever written under its own name."""

import bz2
import gzip
import io
import lzma
import queue
import re
import shutil
import tarfile
import tempfile
import threading
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple, Self, TypeVar

from .decoding import ChunkStream
from .model import MEGABYTE, LoaderError, NotTriples

# Text triples compress 5 to 50 times. A small, repetitive file may exceed the ratio, up to _FREE_BYTES.
_MAX_RATIO = 200
_FREE_BYTES = 16 * MEGABYTE
_MAX_DEPTH = 4
_MAX_MEMBERS = 10_000
_CHUNK = 1 << 16

_COMPRESSORS: tuple[tuple[bytes, Callable[[IO[bytes]], Any]], ...] = (
    (rb"\x1f\x8b", gzip.open),
    (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    (rb"\xfd7zXZ\x00", lzma.open),
)
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_SEVEN_ZIP = b"7z\xbc\xaf\x27\x1c"
_UNPACK_ERRORS = (
    OSError, EOFError, ValueError, RuntimeError, MemoryError,
    zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile,
)  # fmt: skip
_DOCUMENTATION = re.compile(
    r"(read_?me|licen[cs]e|copying|notice|changelog|citation)([-_.].*)?|.*\.(md|rst|pdf|html?)", re.IGNORECASE
)
_SYSTEM_FILE = re.compile(r"\._.*|\.DS_Store|Thumbs\.db")
_COMPRESSED_SUFFIX = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)

_T = TypeVar("_T")
# The name and the content of each member. One must be read to its end before the next is asked for.
_Entries = Generator[tuple[str, Iterable[bytes]], None, None]


class Member(NamedTuple):
    name: str
    stream: "io.BufferedReader[Any]"
    in_archive: bool

    @property
    def path(self) -> PurePosixPath:
        """The name as it would be once unpacked."""
        return PurePosixPath(_COMPRESSED_SUFFIX.sub("", self.name.replace("\\", "/")))


class _CountedFile(io.FileIO):
    consumed = 0

    def readinto(self, buffer: Any, /) -> int:
        count = super().readinto(buffer) or 0
        self.consumed += count
        return count


class Unpacker:
    """The plain files inside one file on disk. Each member must be read before the next is asked for."""

    def __init__(self, path: Path, notes: list[str]) -> None:
        try:
            self.file = _CountedFile(path)
        except OSError as error:
            raise LoaderError(f"{path}: {error.strerror}. Give the path of a readable file.") from error
        self._notes = notes
        self._unpacked: Counter[int] = Counter()  # bytes, by depth
        self._count = 0

    def members(self) -> Generator[Member, None, None]:
        with io.BufferedReader(self.file, _CHUNK) as stream:
            yield from self._open(Member(str(self.file.name), stream, in_archive=False), depth=0)

    def _open(self, member: Member, depth: int) -> Iterator[Member]:
        name, stream, _ = member
        start = stream.peek(512)[:512]
        decompress = next((opener for magic, opener in _COMPRESSORS if re.match(magic, start)), None)
        is_tar = start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]
        if not (decompress or is_tar or start.startswith((*_ZIP, _SEVEN_ZIP))):
            yield member
        elif depth >= _MAX_DEPTH:
            raise LoaderError(
                f"{name}: packed more than {_MAX_DEPTH} layers deep. Unpack the outer layers first."
            )
        elif decompress:
            with decompress(stream) as packed:
                inner = self._limited(name, _chunks(packed), depth)
                yield from self._open(member._replace(stream=inner), depth + 1)
        else:
            entries = (
                _tar(stream) if is_tar else _zip(name, stream) if start.startswith(_ZIP) else _7z(stream)
            )
            with closing(entries):
                yield from self._open_entries(name, entries, depth)

    def _open_entries(self, archive: str, entries: _Entries, depth: int) -> Iterator[Member]:
        for entry, chunks in _translate_errors(archive, entries):
            self._count += 1
            if self._count > _MAX_MEMBERS:
                raise LoaderError(
                    f"{archive}: holds more than {_MAX_MEMBERS:,} files. Pack only the files of triples."
                )
            name = f"{archive}/" + "".join(letter if letter.isprintable() else "?" for letter in entry)
            stream, base = self._limited(name, chunks, depth), name.rpartition("/")[2]
            if _DOCUMENTATION.fullmatch(base):
                self._notes.append(f"{name}: passed over, as it is documentation.")
            elif not _SYSTEM_FILE.fullmatch(base):
                yield from self._open(Member(name, stream, in_archive=True), depth + 1)
            _drain(stream)

    def _limited(self, name: str, chunks: Iterable[bytes], depth: int) -> io.BufferedReader:
        """A stream that refuses a decompression bomb."""

        def counted() -> Iterator[bytes]:
            for chunk in _translate_errors(name, chunks):
                self._unpacked[depth] += len(chunk)
                _check_ratio(name, self._unpacked[depth], self.file.consumed)
                yield chunk

        return io.BufferedReader(ChunkStream(counted()), _CHUNK)


def _translate_errors(name: str, items: Iterable[_T]) -> Iterator[_T]:
    try:
        yield from items
    except _UNPACK_ERRORS as error:
        cause = str(error) or type(error).__name__
        raise LoaderError(
            f"{name}: cannot be unpacked ({cause}). If it is cut short or damaged, download it again; "
            "otherwise unpack it by hand."
        ) from error


def _check_ratio(name: str, unpacked: int, packed: int) -> None:
    if unpacked > _FREE_BYTES + _MAX_RATIO * packed:
        raise LoaderError(
            f"{name}: unpacks to more than {_MAX_RATIO} times its size. If you trust it, unpack it by hand."
        )


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(_CHUNK), b"")


def _drain(stream: IO[bytes]) -> None:
    """Checksums are only checked at the end, and what is skipped must count against the limit too."""
    while stream.read(_CHUNK):
        pass


@contextmanager
def _seekable(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


class _StrictTarInfo(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        # tarfile takes a missing or damaged header for the end of the archive.
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(str(error)) from None


def _tar(stream: IO[bytes]) -> _Entries:
    with tarfile.open(fileobj=stream, mode="r|", tarinfo=_StrictTarInfo, bufsize=_CHUNK) as archive:
        for info in archive:
            if info.isfile() and (inner := archive.extractfile(info)):
                yield info.name, _chunks(inner)
    _drain(stream)


def _zip(name: str, stream: IO[bytes]) -> _Entries:
    with _seekable(stream) as file, zipfile.ZipFile(file) as archive:
        if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(archive.namelist()):
            raise NotTriples(f"{name}: an office document. Save the sheet as CSV and give that.")
        for info in archive.infolist():
            # zipfile unpacks bzip2 and LZMA members in steps of unbounded size, so look before reading.
            _check_ratio(name, info.file_size, info.compress_size)
            if info.flag_bits & 1:
                raise LoaderError(f"{name}: needs a password. Unpack it by hand.")
            if not info.filename.endswith("/"):
                with archive.open(info) as inner:
                    yield info.filename, _chunks(inner)


def _7z(stream: IO[bytes]) -> _Entries:
    """py7zr pushes data and the parsers pull it, so it runs in a thread, behind a short queue."""
    import py7zr
    from py7zr.io import NullIO, WriterFactory

    # ((member's number, name), bytes), and at last None or the failure.
    chunks: queue.Queue[Any] = queue.Queue(maxsize=32)
    cancelled = threading.Event()

    class Writer(NullIO, WriterFactory):
        member = 0, ""

        def create(self, filename: str) -> Self:
            self.member = self.member[0] + 1, filename
            chunks.put((self.member, b""))  # so that an empty member is seen too
            return self

        def write(self, data: bytes | bytearray) -> int:
            for at in range(0, len(data), _CHUNK):
                if cancelled.is_set():
                    raise InterruptedError
                chunks.put((self.member, bytes(data[at : at + _CHUNK])))
            return len(data)

    def extract(file: IO[bytes], folder: str) -> None:
        try:
            with py7zr.SevenZipFile(file) as archive:
                if archive.needs_password():
                    raise ValueError("it needs a password")
                names = [info.filename for info in archive.list() if info.is_file]
                archive.extract(folder, names, factory=Writer())  # type: ignore[no-untyped-call]
            chunks.put(None)
        except Exception as error:  # py7zr's codecs each have errors of their own
            chunks.put(error)

    def receive() -> Any:
        if isinstance(item := chunks.get(), Exception):
            raise OSError(str(item)[:200] or type(item).__name__) from item
        return item

    # Nothing is written there, but py7zr wants a folder to check the members' paths against.
    with _seekable(stream) as file, tempfile.TemporaryDirectory() as folder:
        thread = threading.Thread(target=extract, args=(file, folder), daemon=True)
        thread.start()
        try:
            for (_, name), group in groupby(iter(receive, None), key=lambda item: item[0]):
                yield name.rpartition(f"{Path(folder).name}/")[2], (chunk for _, chunk in group)
        finally:
            cancelled.set()
            while thread.is_alive():
                while not chunks.empty():
                    chunks.get()
                thread.join(0.01)
