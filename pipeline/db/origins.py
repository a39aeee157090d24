"""File provenance: the path that a corpus or source was read from, its name, and whether it has changed since."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from xxhash import xxh3_128

_OCTAL = re.compile(r"\\([0-7]{3})")


def stored_path(path: Path) -> str:
    """Neo4j takes only Unicode, so the bytes of a name that is not are escaped."""
    return str(path).encode("utf-8", "backslashreplace").decode()


def real_path(stored: str) -> Path:
    return Path(re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda found: chr(int(found[1], 16)), stored))


def identity(path: Path) -> str:
    """Its path, or under a bind mount such as Docker's /data, the path that was mounted there."""
    with suppress(OSError):
        lines = os.fsdecode(Path("/proc/self/mountinfo").read_bytes()).splitlines()
        fields = (
            [_OCTAL.sub(lambda n: chr(int(n[1], 8)), field) for field in line.split(" ")] for line in lines
        )
        mounts = {Path(field[4]): Path(field[3]) for field in fields}
        point = next((folder for folder in (path, *path.parents[:-1]) if folder in mounts), None)
        if point and mounts[point].name:
            path = mounts[point] / path.relative_to(point)
    return stored_path(path)


def names(default: str, path: str) -> Iterator[str]:
    """What a file or folder may be called, until one is free: `essays`, `2024/essays`, and so on to its path."""
    yield default
    parts = PurePath(path).parts[1:]
    yield from ("/".join(parts[-depth:]) for depth in range(2, len(parts) + 1))
    yield path


def file_hash(path: Path) -> str | None:
    """None for a pipe, which cannot be read twice, and for what cannot be read at all."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, xxh3_128).hexdigest()
    except OSError:
        return None


def is_gone(stored: str) -> bool:
    """A folder that we may not enter tells nothing of its files."""
    try:
        real_path(stored).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
