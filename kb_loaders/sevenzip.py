"""Streams the members of a 7z archive.

py7zr pushes data and our readers pull it, so it runs in a thread, behind a short queue.
"""

import io
import queue
import tempfile
import threading
from collections.abc import Generator
from pathlib import Path
from typing import IO, Any

import py7zr
from py7zr.io import Py7zIO, WriterFactory

_PIECE = 1 << 18


class _Pipe(WriterFactory, Py7zIO):
    """Carries a name for each member, then its bytes; last comes None, or the failure."""

    def __init__(self) -> None:
        self.queue: queue.Queue[str | bytes | Exception | None] = queue.Queue(maxsize=8)
        self.abandoned = threading.Event()

    def create(self, filename: str) -> Py7zIO:
        self.queue.put(filename)
        return self

    def write(self, s: bytes | bytearray) -> int:
        for at in range(0, len(s), _PIECE):
            if self.abandoned.is_set():
                raise InterruptedError
            self.queue.put(bytes(s[at : at + _PIECE]))
        return len(s)

    def read(self, size: int | None = None) -> bytes:
        return b""

    def seek(self, offset: int, whence: int = 0) -> int:
        return 0

    def flush(self) -> None:
        """Nothing is buffered."""

    def size(self) -> int:
        return 0

    def fill(self, file: IO[bytes], folder: str) -> None:
        try:
            with py7zr.SevenZipFile(file) as archive:
                if archive.needs_password():
                    raise ValueError("it needs a password")
                names = [info.filename for info in archive.list() if info.is_file]
                archive.extract(folder, names, factory=self)
        except Exception as error:  # py7zr's codecs each have errors of their own
            self.queue.put(error)
        else:
            self.queue.put(None)


class _Reader(io.RawIOBase):
    def __init__(self, pipe: _Pipe) -> None:
        self._pipe = pipe
        self._piece = memoryview(b"")
        self._ended = False
        self.next_name: str | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        while not self._piece and not self._ended:
            item = self._pipe.queue.get()
            if isinstance(item, bytes):
                self._piece = memoryview(item)
                continue
            self._ended = True
            if isinstance(item, Exception):
                raise OSError(str(item)[:200] or type(item).__name__) from item
            self.next_name = item
        count = min(len(buffer), len(self._piece))
        buffer[:count] = self._piece[:count]
        self._piece = self._piece[count:]
        return count


def entries(file: IO[bytes]) -> Generator[tuple[str, IO[bytes]], None, None]:
    """Each member must be read to its end before the next is asked for."""
    pipe = _Pipe()
    # Nothing is written there, but py7zr wants a folder to check the members' paths against.
    with tempfile.TemporaryDirectory() as folder:
        thread = threading.Thread(target=pipe.fill, args=(file, folder), daemon=True)
        thread.start()
        try:
            reader = _Reader(pipe)
            reader.read(1)  # up to the first name
            while (name := reader.next_name) is not None:
                reader = _Reader(pipe)
                yield name.rpartition(f"{Path(folder).name}/")[2], io.BufferedReader(reader)
        finally:
            pipe.abandoned.set()
            while thread.is_alive():
                while not pipe.queue.empty():
                    pipe.queue.get()
                thread.join(0.01)
