"""Neo4j's jars. They are under the GPL, so they are fetched from Maven Central and never shipped."""

import logging
import os
import threading
from dataclasses import dataclass
from pathlib import Path

from ... import download
from ...errors import DownloadError
from ...runtime import files, progress

VERSION = "5.26.30"
LISTING = Path(__file__).with_name("jars.tsv")
PARALLEL_DOWNLOADS = 8

log = logging.getLogger("coherence")


@dataclass(frozen=True)
class Jar:
    path: str  # Below the root of a Maven repository.
    size: int
    sha256: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


BROWSER = Jar(
    "org/neo4j/client/neo4j-browser/5.24.0/neo4j-browser-5.24.0.jar",
    14_940_864,
    "064b3291c4236002c9ea04c89592ebebc80fe1f790eda36642599c9a1ee80bb8",
)


def pinned() -> list[Jar]:
    rows = (line.split("\t") for line in LISTING.read_text("utf-8").splitlines()[1:])
    return [Jar(path, int(size), sha256) for path, size, sha256 in rows]


def library() -> Path:
    """The folder of jars, complete and verified."""
    folder = files.cache() / f"neo4j-{VERSION}"
    if missing := [jar for jar in pinned() if not download.is_cached(folder / jar.name, jar.sha256)]:
        _fetch(missing, folder)
    return folder


def browser() -> Path:
    """The jar of Neo4j Browser. It is not among the server's, which would load it."""
    target = files.cache() / "neo4j-browser" / BROWSER.name
    if not download.is_cached(target, BROWSER.sha256):
        log.info("Fetching Neo4j Browser (%.0f MB, GPLv3). This happens once.", BROWSER.size / 1e6)
        download.fetch(
            f"{_repository()}/{BROWSER.path}", target, sha256=BROWSER.sha256, label="Neo4j Browser"
        )
    return target


def _fetch(jars: list[Jar], folder: Path) -> None:
    from concurrent.futures import ThreadPoolExecutor

    repository = _repository()
    total = sum(jar.size for jar in jars)
    log.info("Fetching Neo4j Community %s (%.0f MB, GPLv3). This happens once.", VERSION, total / 1e6)
    with progress.bar(f"Neo4j {VERSION}", total=total) as advance:
        drawing = threading.Lock()

        def report(size: int) -> None:
            with drawing:
                advance(size)

        def fetch(jar: Jar) -> None:
            url = f"{repository}/{jar.path}"
            download.fetch(url, folder / jar.name, sha256=jar.sha256, label="Neo4j", advance=report)

        pool = ThreadPoolExecutor(PARALLEL_DOWNLOADS)
        try:
            list(pool.map(fetch, jars))
        except DownloadError as error:
            raise DownloadError(
                f"{error} That folder needs every jar listed in {LISTING}. "
                "COHERENCE_MAVEN_MIRROR names another Maven repository to fetch them from."
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)


def _repository() -> str:
    if mirror := os.environ.get("COHERENCE_MAVEN_MIRROR"):
        return mirror.rstrip("/")
    from jgo.constants import MAVEN_CENTRAL_URL

    return MAVEN_CENTRAL_URL.rstrip("/")
