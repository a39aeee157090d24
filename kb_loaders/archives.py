"""Opens compressed files and archives as streams. No member is ever written under its own name."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple, Self

from .limits import EXPANSION, EXPANSION_ALLOWANCE, MEMBERS, NESTING
from .model import LoaderError, NotTriples, Report

_COMPRESSORS: tuple[tuple[bytes, Callable[[IO[bytes]], Any]], ...] = (
    (rb"\x1f\x8b", gzip.open),
    (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    (rb"\xfd7zXZ\x00", lzma.open),
)
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_SEVEN_ZIP = b"7z\xbc\xaf\x27\x1c"
_DAMAGE = (
    OSError, EOFError, ValueError, RuntimeError, MemoryError,
    zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile,
)  # fmt: skip
_PAPERWORK = re.compile(
    r"(read_?me|licen[cs]e|copying|notice|changelog|citation)([-_.].*)?|.*\.(md|rst|pdf|html?)", re.IGNORECASE
)
_SYSTEM_FILE = re.compile(r"\._.*|\.DS_Store|Thumbs\.db")
_COMPRESSED_SUFFIX = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)


class Member(NamedTuple):
    name: str
    stream: io.BufferedReader
    in_archive: bool

    @property
    def path(self) -> PurePosixPath:
        """The name as it would be once unpacked."""
        return PurePosixPath(_COMPRESSED_SUFFIX.sub("", self.name.replace("\\", "/")))


@contextmanager
def _damage_named(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = str(error) or type(error).__name__
        raise LoaderError(
            f"{name}: cannot be unpacked ({cause}). If it is cut short or damaged, download it again; "
            "otherwise unpack it by hand."
        ) from error


class _CountedFile(io.FileIO):
    consumed = 0

    def readinto(self, buffer: Any, /) -> int:
        count = super().readinto(buffer) or 0
        self.consumed += count
        return count


class _Guarded(io.RawIOBase):
    """Reads an unpacking stream, names the file in any failure, and reports how much came out."""

    def __init__(self, name: str, inner: IO[bytes], spend: Callable[[int], None]) -> None:
        self._name = name
        self._inner = inner
        self._spend = spend

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        with _damage_named(self._name):
            data = self._inner.read(len(buffer))
        self._spend(len(data))
        buffer[: len(data)] = data
        return len(data)


class _WholeTarInfo(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        # tarfile takes a missing or damaged header for the end of the archive.
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(str(error)) from None


class Unpacker:
    """The plain files inside one file on disk. Each member must be read before the next is asked for."""

    def __init__(self, path: Path, report: Report) -> None:
        self._path = path
        self._report = report
        self._file: _CountedFile | None = None
        self._unpacked: Counter[int] = Counter()
        self._members = 0

    @property
    def consumed(self) -> int:
        return self._file.consumed if self._file else 0

    def members(self) -> Generator[Member, None, None]:
        try:
            self._file = _CountedFile(self._path)
        except OSError as error:
            raise LoaderError(f"{self._path}: {error.strerror}. Give the path of a readable file.") from error
        with io.BufferedReader(self._file, 1 << 16) as stream:
            yield from self._open(str(self._path), stream, depth=0, in_archive=False)

    def _open(self, name: str, stream: Any, depth: int, in_archive: bool) -> Iterator[Member]:
        start = stream.peek(512)[:512]
        decompress = next((opener for magic, opener in _COMPRESSORS if re.match(magic, start)), None)
        is_tar = start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]
        if not (decompress or is_tar or start.startswith((*_ZIP, _SEVEN_ZIP))):
            yield Member(name, stream, in_archive)
            return
        if depth >= NESTING:
            raise LoaderError(
                f"{name}: packed more than {NESTING} layers deep. Unpack the outer layers first."
            )
        if decompress:
            with decompress(stream) as inner:
                yield from self._open(name, self._guard(name, inner, depth), depth + 1, in_archive)
            return
        entries = _tar(stream) if is_tar else _zip(name, stream) if start.startswith(_ZIP) else _7z(stream)
        with closing(entries):
            while entry := self._next(name, entries):
                inner_name = f"{name}/{_printable(entry[0])}"
                base = inner_name.rpartition("/")[2]
                inner = self._guard(inner_name, entry[1], depth)
                if _PAPERWORK.fullmatch(base):
                    self._report.notes.append(f"{inner_name}: passed over, as it is documentation.")
                elif not _SYSTEM_FILE.fullmatch(base):
                    yield from self._open(inner_name, inner, depth + 1, in_archive=True)
                _drain(inner)
        if is_tar:
            _drain(stream)

    def _next(self, name: str, entries: Iterator[tuple[str, IO[bytes]]]) -> tuple[str, IO[bytes]] | None:
        with _damage_named(name):
            entry = next(entries, None)
        self._members += entry is not None
        if self._members > MEMBERS:
            raise LoaderError(f"{name}: holds more than {MEMBERS:,} files. Pack only the files of triples.")
        return entry

    def _guard(self, name: str, inner: IO[bytes], depth: int) -> IO[bytes]:
        def spend(count: int) -> None:
            self._unpacked[depth] += count
            _check_expansion(name, self._unpacked[depth], self.consumed)

        return io.BufferedReader(_Guarded(name, inner, spend), 1 << 16)


def _check_expansion(name: str, unpacked: int, packed: int) -> None:
    if unpacked > EXPANSION_ALLOWANCE + EXPANSION * packed:
        raise LoaderError(
            f"{name}: unpacks to more than {EXPANSION} times its size. If you trust it, unpack it by hand."
        )


def _printable(name: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in name)


def _drain(stream: IO[bytes]) -> None:
    """Checksums are only checked at the end, and what is passed over must count against the limit too."""
    while stream.read(1 << 16):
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


def _tar(stream: IO[bytes]) -> Generator[tuple[str, IO[bytes]], None, None]:
    with tarfile.open(fileobj=stream, mode="r|", tarinfo=_WholeTarInfo, bufsize=1 << 16) as archive:
        for info in archive:
            if info.isfile() and (inner := archive.extractfile(info)):
                yield info.name, inner


def _zip(name: str, stream: IO[bytes]) -> Generator[tuple[str, IO[bytes]], None, None]:
    with _seekable(stream) as file, zipfile.ZipFile(file) as archive:
        if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(archive.namelist()):
            raise NotTriples(f"{name}: an office document. Save the sheet as CSV and give that.")
        for info in archive.infolist():
            # zipfile unpacks bzip2 and LZMA members in steps of unbounded size, so look before reading.
            _check_expansion(name, info.file_size, info.compress_size)
            if info.flag_bits & 1:
                raise LoaderError(f"{name}: needs a password. Unpack it by hand.")
            if not info.filename.endswith("/"):
                with archive.open(info) as inner:
                    yield info.filename, inner


def _7z(stream: IO[bytes]) -> Generator[tuple[str, IO[bytes]], None, None]:
    from .sevenzip import entries

    with _seekable(stream) as file:
        yield from entries(file)
