"""Fetch a file once: resumable, checksummed, and never visible until it is whole."""

import hashlib
import logging
import math
import os
import re
import shutil
import time
import zlib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import DownloadError
from .runtime import progress
from .runtime.files import move

if TYPE_CHECKING:
    import requests

log = logging.getLogger("coherence")
TIMEOUT_SECONDS = 5, 30  # to connect, and to read
ATTEMPTS = 3
LONGEST_WAIT_SECONDS = 60
# Hashing more than this at each start would be felt, so a stamp file records which copy has passed.
ALWAYS_HASHED_BYTES = 8_000_000

Advance = Callable[[int], object]


class _TransferError(Exception):
    def __init__(self, cause: str, *, retry: bool = False, wait: int = 0) -> None:
        super().__init__(cause)
        self.retry, self.wait = retry, wait


def is_cached(target: Path, sha256: str | None = None) -> bool:
    """Whether `target`, a file or a folder of them, exists with the right content, however it got there."""
    with suppress(OSError):
        if sha256 is None:
            return target.is_file()
        files = _files(target)
        if sum(file.stat().st_size for file in files) <= ALWAYS_HASHED_BYTES:
            return digest(target) == sha256
        stamp_file, stamp = _beside(target, ".checked"), " ".join([sha256, *map(_stamp, files)]).encode()
        # No program can set a ctime back. But a read-only image gives its files new ones.
        ctime = b"\n%d" % max(file.stat().st_ctime_ns for file in files)
        with suppress(OSError):
            saved = stamp_file.read_bytes()
            if saved == stamp + ctime or (saved.startswith(stamp) and not os.access(stamp_file, os.W_OK)):
                return True
        if digest(target) == sha256:
            with suppress(OSError):
                stamp_file.write_bytes(stamp + ctime)
            return True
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
    """It covers the end of the file, because Windows keeps no ctime."""
    status = file.stat()
    with file.open("rb") as stream:
        stream.seek(max(0, status.st_size - 4096))
        return f"{status.st_size} {int(status.st_mtime)} {zlib.crc32(stream.read())}"


def _install(target: Path, sha256: str | None, write: Callable[[Path], object]) -> None:
    """Have `write` fill a partial file, which then becomes `target`. One process does so at a time."""
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(_beside(target, ".lock")):
        if not is_cached(target, sha256):
            write(part := _beside(target, ".part"))
            move(part, target)
            _beside(part, ".version").unlink(missing_ok=True)


def adopt(source: Path, target: Path, sha256: str) -> bool:
    """Copy `source`, which another program has fetched, if it has the right content."""
    with suppress(OSError):
        if digest(source) == sha256:
            _install(target, sha256, partial(shutil.copyfile, source))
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

    def download(part: Path) -> None:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                return _transfer(url, part, sha256, label, advance, authorization)
            except _TransferError as error:
                if not error.retry or attempt == ATTEMPTS or error.wait > LONGEST_WAIT_SECONDS:
                    raise
                if error.wait:
                    log.info("Fetching %s: %s.", label, error)
                time.sleep(max(error.wait, 0.2 * attempt))

    try:
        if not is_cached(target, sha256):
            _install(target, sha256, download)
    except (_TransferError, OSError) as error:
        address = re.sub(r"(?<=//)[^/]*@", "", url)  # A mirror's address may hold a password.
        checksum = f" (SHA-256 {sha256})" if sha256 else ""
        wrong = " The file that is there now has another checksum." if target.is_file() else ""
        raise DownloadError(
            f"Could not download {label}: {getattr(error, 'strerror', None) or error}. Run the command again, "
            f"or fetch {address}{checksum} yourself and save it as {target}.{wrong}"
        ) from None
    return target


def _transfer(
    url: str, part: Path, sha256: str | None, label: str, advance: Advance | None, authorization: str | None
) -> None:
    """Add the missing bytes to `part`, and verify it."""
    import requests
    from urllib3.exceptions import HTTPError

    version_file = _beside(part, ".version")
    version = version_file.read_text("utf-8") if version_file.exists() else None
    # With neither a version nor a checksum, the halves of two different files could be joined unnoticed.
    offset = part.stat().st_size if part.exists() and (version or sha256) else 0
    resume = {"Range": f"bytes={offset}-", "If-Range": version or None} if offset else {}
    headers = {"Accept-Encoding": "identity", "Authorization": authorization, **resume}  # None is left out.
    try:
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            if response.status_code in (401, 403) and authorization:
                # An expired token must not cost a public file.
                return _transfer(url, part, sha256, label, advance, None)
            offset = _start_of_body(response, part, offset)
            if not offset:
                etag = response.headers.get("ETag", "W/")  # If-Range takes no weak one.
                version = response.headers.get("Last-Modified", "") if etag.startswith("W/") else etag
                version_file.write_text(version, "utf-8")
            length = response.headers.get("Content-Length", "")
            total = offset + int(length) if length.isdecimal() else None
            bar = nullcontext(advance) if advance else progress.bar(label, total=total)
            with bar as report, part.open("ab" if offset else "wb") as file:
                report(0 if advance else offset)
                response.raw.enforce_content_length = True
                # Undecoded, because some servers label a .gz file as a compressed transfer.
                for chunk in response.raw.stream(1 << 16, decode_content=False):
                    report(file.write(chunk))
    # The libraries' own messages are long, and repeat the address.
    except requests.exceptions.SSLError:
        cause = "the secure connection failed (REQUESTS_CA_BUNDLE names certificates to trust)"
        raise _TransferError(cause) from None
    except requests.Timeout:
        raise _TransferError("the server did not answer in time") from None
    except requests.ConnectionError:
        raise _TransferError("the server could not be reached", retry=True) from None
    except requests.RequestException as error:
        raise _TransferError(f"the address cannot be used ({type(error).__name__})") from None
    except HTTPError:
        raise _TransferError("the connection was cut", retry=True) from None
    if sha256 and digest(part) != sha256:
        part.unlink()
        # The fault may lie in the bytes kept from an earlier run.
        raise _TransferError("what arrived does not have the expected checksum", retry=offset > 0)


def _start_of_body(response: "requests.Response", part: Path, offset: int) -> int:
    """Where in the file the response's bytes belong. Any other response is an error."""
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    status, headers, wait = response.status_code, response.headers, 0
    if status == 200:
        return 0
    if status == 206 and headers.get("Content-Range", "").startswith(f"bytes {offset}-"):
        return offset
    if status in (206, 416):
        part.unlink(missing_ok=True)
        raise _TransferError("the server could not resume it", retry=True)
    # The Hugging Face hub gives its wait in RateLimit.
    limit = re.search(r"\br=0; *t=(\d+)", headers.get("RateLimit", ""))
    with suppress(InvalidHeader, ValueError):
        wait = math.ceil(Retry().parse_retry_after(headers.get("Retry-After", limit[1] if limit else "0")))
    cause = f"the server answered {status} {response.reason}"
    cause += f", and asks for a wait of {wait:,} s" if wait else ""
    raise _TransferError(cause, retry=status == 429 or status >= 500, wait=wait)


def _beside(file: Path, suffix: str) -> Path:
    return file.with_name(file.name + suffix)
