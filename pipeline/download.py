"""Fetch a file once: resumable, checksummed, and never visible until it is whole."""

import hashlib
import logging
import math
import os
import re
import shutil
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from .errors import DownloadError
from .runtime import progress
from .runtime.files import move

log = logging.getLogger("coherence")
CONNECT_SECONDS = 5
READ_SECONDS = 30
ATTEMPTS = 3
LONGEST_WAIT_SECONDS = 60
CHUNK_BYTES = 1 << 16
# Hashing more than this on each start would be felt, so a note says which copy has passed.
ALWAYS_HASHED_BYTES = 8_000_000

Advance = Callable[[int], object]


class _Failed(Exception):
    """The transfer failed, and would fail again."""


class _Interrupted(_Failed):
    """The transfer failed in a way that another attempt may mend."""

    def __init__(self, cause: str, wait: int = 0) -> None:
        super().__init__(cause)
        self.wait = wait


def is_cached(target: Path, sha256: str | None = None) -> bool:
    """Whether `target`, a file or a folder of them, exists with the right content, however it got there."""
    try:
        if sha256 is None:
            return target.is_file()
        files = _files(target)
        if sum(file.stat().st_size for file in files) <= ALWAYS_HASHED_BYTES:
            return digest(target) == sha256.lower()
        note, copy = _beside(target, ".checked"), " ".join([sha256, *map(_stamp, files)]).encode()
        # No program can set a time of change back. But a read-only image gives its files new ones.
        changed = b"\n%d" % max(file.stat().st_ctime_ns for file in files)
        with suppress(OSError):
            noted = note.read_bytes()
            if noted == copy + changed or (noted.startswith(copy) and not os.access(note, os.W_OK)):
                return True
        if digest(target) != sha256.lower():
            return False
        with suppress(OSError):
            note.write_bytes(copy + changed)
        return True
    except OSError:
        return False


def digest(target: Path) -> str:
    """A file's SHA-256. A folder's is that of a list of its files and theirs."""
    if target.is_dir():
        listing = sorted(f"{file.relative_to(target).as_posix()} {digest(file)}\n" for file in _files(target))
        return hashlib.sha256("".join(listing).encode(errors="replace")).hexdigest()
    with target.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _files(target: Path) -> list[Path]:
    return sorted(filter(Path.is_file, target.rglob("[!.]*"))) if target.is_dir() else [target]


def _stamp(file: Path) -> str:
    """The end of the file is looked at, because Windows keeps no time of change."""
    status = file.stat()
    with file.open("rb") as stream:
        stream.seek(max(0, status.st_size - 4096))
        return f"{status.st_size} {int(status.st_mtime)} {zlib.crc32(stream.read())}"


def adopt(source: Path, target: Path, sha256: str) -> bool:
    """Copy `source`, which another program has fetched, if it has the right content."""
    from filelock import FileLock

    with suppress(OSError):
        if digest(source) == sha256:
            target.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(_beside(target, ".lock")):
                if not is_cached(target, sha256):
                    move(shutil.copyfile(source, _beside(target, ".part")), target)
    return is_cached(target, sha256)


def fetch(
    url: str,
    target: Path,
    *,
    sha256: str | None = None,
    label: str,
    advance: Advance | None = None,
    authorization: str | None = None,
) -> Path:
    """Download `url` to `target` unless it is there already, and return `target`.

    `advance` receives the byte counts in place of a bar of this file's own. `authorization` is sent only to
    the host of `url`: requests drops it at a redirect to another.
    """
    if is_cached(target, sha256):
        return target
    from filelock import FileLock

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(_beside(target, ".lock")):
            # Another process may have finished it while this one waited.
            if not is_cached(target, sha256):
                _download(url, target, sha256, label, advance, authorization)
    except (_Failed, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        address = re.sub(r"(?<=//)[^/]*@", "", url)  # A mirror's address may hold a password.
        checksum = f" (SHA-256 {sha256})" if sha256 else ""
        wrong = " The file that is there now has another checksum." if target.is_file() else ""
        raise DownloadError(
            f"Could not download {label}: {cause}. Run the command again, "
            f"or fetch {address}{checksum} yourself and save it as {target}.{wrong}"
        ) from None
    return target


def _download(
    url: str, target: Path, sha256: str | None, label: str, advance: Advance | None, authorization: str | None
) -> None:
    part = _beside(target, ".part")
    for attempt in range(1, ATTEMPTS + 1):
        try:
            resumed = _transfer(url, part, label, advance, authorization, checksummed=sha256 is not None)
            if sha256 is None or digest(part) == sha256.lower():
                break
            part.unlink()
            # The fault may lie in the bytes kept from an earlier run.
            raise (_Interrupted if resumed else _Failed)("what arrived does not have the expected checksum")
        except _Interrupted as error:
            if attempt == ATTEMPTS or error.wait > LONGEST_WAIT_SECONDS:
                raise
            if error.wait:
                log.info("Fetching %s: %s.", label, error)
            time.sleep(max(error.wait, 0.2 * attempt))
    move(part, target)
    _beside(part, ".version").unlink(missing_ok=True)


def _transfer(
    url: str, part: Path, label: str, advance: Advance | None, authorization: str | None, *, checksummed: bool
) -> bool:
    """Add the missing bytes to `part`. Return whether earlier bytes were kept."""
    import requests

    version_file = _beside(part, ".version")
    version = version_file.read_text("utf-8") if version_file.exists() else ""
    # With neither a version nor a checksum, the halves of two different files could be joined unnoticed.
    offset = part.stat().st_size if part.exists() and (version or checksummed) else 0
    headers = {"Accept-Encoding": "identity"} | ({"Authorization": authorization} if authorization else {})
    if offset:
        headers["Range"] = f"bytes={offset}-"
        if version:
            headers["If-Range"] = version

    timeout = (CONNECT_SECONDS, READ_SECONDS)
    with _network_errors(), requests.get(url, headers=headers, stream=True, timeout=timeout) as response:
        status = response.status_code
        continues = response.headers.get("Content-Range", "").startswith(f"bytes {offset}-")
        if status == 416 or (status == 206 and not continues):
            part.unlink(missing_ok=True)
            raise _Interrupted("the server could not resume it")
        if status in (401, 403) and authorization:  # An expired token must not cost a public file.
            return _transfer(url, part, label, advance, None, checksummed=checksummed)
        if status not in (200, 206):
            answer = f"the server answered {status} {response.reason}"
            if status != 429 and status < 500:
                raise _Failed(answer)
            wait = _seconds_asked(response.headers)
            raise _Interrupted(f"{answer}, and asks for a wait of {wait:,} s" if wait else answer, wait)
        if status == 200:
            offset = 0
        length = response.headers.get("Content-Length", "")
        total = offset + int(length) if length.isdecimal() else None
        bar: AbstractContextManager[Advance] = (
            nullcontext(advance) if advance else progress.bar(label, total=total)
        )
        with bar as report, part.open("ab" if offset else "wb") as file:
            if not offset:
                tag = response.headers.get("ETag", "")
                strong = tag if not tag.startswith("W/") else ""
                version_file.write_text(strong or response.headers.get("Last-Modified", ""), "utf-8")
            if not advance:
                report(offset)
            # Undecoded, because some servers label a .gz file as a compressed transfer.
            for chunk in response.raw.stream(CHUNK_BYTES, decode_content=False):
                file.write(chunk)
                report(len(chunk))
    if total is not None and part.stat().st_size != total:
        raise _Interrupted("the connection was cut")
    return offset > 0


def _seconds_asked(headers: Mapping[str, str]) -> int:
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    # The Hugging Face hub gives its wait in RateLimit.
    limit = re.search(r"\br=0; *t=(\d+)", headers.get("RateLimit", ""))
    try:
        return math.ceil(Retry().parse_retry_after(headers.get("Retry-After", limit[1] if limit else "0")))
    except (InvalidHeader, ValueError):
        return 0


@contextmanager
def _network_errors() -> Iterator[None]:
    """Put the HTTP libraries' errors in plain words; their own text is long and repeats the address."""
    from requests import exceptions
    from urllib3.exceptions import HTTPError

    try:
        yield
    except exceptions.SSLError:
        raise _Failed(
            "the secure connection failed (REQUESTS_CA_BUNDLE names certificates to trust)"
        ) from None
    except exceptions.Timeout:
        raise _Failed("the server did not answer in time") from None
    except exceptions.ConnectionError:
        raise _Interrupted("the server could not be reached") from None
    except exceptions.RequestException as error:
        raise _Failed(f"the address cannot be used ({type(error).__name__})") from None
    except HTTPError:
        raise _Interrupted("the connection was cut") from None


def _beside(file: Path, suffix: str) -> Path:
    return file.with_name(file.name + suffix)
