"""One home for all these tests, because each start takes seconds. Each test can also run alone."""

import os
import subprocess
import sys
from contextlib import closing

import pytest
from faults.aftermath import many_facts, start, stories  # noqa: F401
from handmade import write_facts

from coherence import db
from coherence.db import knowledge, server
from coherence.db.database import Database
from coherence.db.server import java

SETTINGS = ("NEO4J_URI", "NEO4J_USERNAME", "NEO4J_PASSWORD", "NEO4J_DATABASE", "COHERENCE_IDLE_MINUTES")
PREAMBLE = """
import sys
from coherence.db import server
server.java.LIMITED_C2 = server.java.C1_ONLY
"""


def choose_home(patch, folder):
    for name in SETTINGS:
        patch.delenv(name, raising=False)
    patch.setenv("COHERENCE_HOME", str(folder))
    # These servers end before the optimising compiler would repay its work.
    patch.setattr(java, "LIMITED_C2", java.C1_ONLY)


@pytest.fixture(scope="session")
def disk(tmp_path_factory):
    """A folder, which is a small disk of its own if we have the right to mount one."""
    folder = tmp_path_factory.mktemp("server").resolve()
    if sys.platform == "linux" and not os.geteuid():
        # Too small for the importer to preallocate its transaction log, which a full disk would not stop.
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", folder], capture_output=True)
    yield folder
    if os.path.ismount(folder):
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(scope="session")
def shared_home(disk):
    folder = disk / "Zoë's home"
    yield folder
    with pytest.MonkeyPatch.context() as patch:
        choose_home(patch, folder)
        server.stop()


@pytest.fixture
def home(shared_home, monkeypatch, tmp_path):
    choose_home(monkeypatch, shared_home)
    monkeypatch.setattr(db, "STARTER", write_facts(tmp_path / "s.tsv", ("bees", "make", "honey")))
    return shared_home


@pytest.fixture
def as_new(home):
    """The database, emptied and given the one starter fact."""
    with closing(Database(server.connection())) as database:
        database.execute("MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 5000 ROWS")
    with knowledge.opened():
        pass


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    folder = tmp_path.resolve() / "home"
    choose_home(monkeypatch, folder)
    return folder


@pytest.fixture
def command():
    """Run Python code as another command, in a process group of its own."""
    started = []

    def run(code):
        process = subprocess.Popen(
            [sys.executable, "-u", "-c", f"{PREAMBLE}\n{code}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=os.name == "posix",
        )
        started.append(process)
        return process

    yield run
    for process in started:
        with process:
            process.kill()
