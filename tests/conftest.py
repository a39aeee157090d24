"""One real Neo4j for the whole run, emptied for each test that asks for it."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from browsers import browser, tab  # noqa: F401
from click.testing import CliRunner
from handmade import parser
from hypothesis import settings
from web_server import web  # noqa: F401

from coherence.cli import cli
from coherence.db import server
from coherence.db.database import Database
from coherence.db.server import locks
from coherence.runtime import files

# The networks here are tiny, and a second thread only competes with Neo4j.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# So that a test passes or fails alike on every processor.
os.environ.setdefault("COHERENCE_PRECISION", "float32")
# Many tests start the command anew, and without cached bytecode each would compile spaCy and torch again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# A shell makes its background jobs ignore Ctrl-C, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
SHARED = Path(__file__).parents[2] / "shared"


def pytest_configure(config):
    """The downloads are shared with the user, but the tests' databases should leave no index behind."""
    indexes = files.cache() / "knowledge"
    theirs = set(indexes.glob("*"))

    def remove_ours():
        for index in set(indexes.glob("*")) - theirs:
            if not any(map(locks.is_locked, index.glob("*.lock"))):
                shutil.rmtree(index, ignore_errors=True)

    # Not in xdist's workers, where the first to end would remove what the others still use.
    if not hasattr(config, "workerinput"):
        config.add_cleanup(remove_ours)


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_database(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("NEO4J_")]:
            patch.delenv(name)
        patch.setenv("COHERENCE_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _one_parser():
    """Each Scorer would load its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("coherence.scoring.scorer.Parser", lambda: parser)
        yield


@pytest.fixture(scope="session")
def neo4j(tmp_path_factory):
    """TEST_NEO4J_URI and TEST_NEO4J_PASSWORD name another server to test against. It will be emptied."""
    if uri := os.environ.get("TEST_NEO4J_URI"):
        yield server.Connection(uri, "neo4j", os.environ["TEST_NEO4J_PASSWORD"], "neo4j", managed=False)
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COHERENCE_HOME", home := str(tmp_path_factory.mktemp("neo4j")))
        patch.setenv("COHERENCE_IDLE_MINUTES", "30")
        # It ends before the optimising compiler would repay its work.
        patch.setattr(server.java, "LIMITED_C2", server.java.C1_ONLY)
        connection = server.connection()
    yield connection
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COHERENCE_HOME", home)
        patch.delenv("NEO4J_URI", raising=False)
        server.stop()


@pytest.fixture
def database(neo4j, monkeypatch):
    """Named by NEO4J_URI, as a user's own server would be, so it gets no starter facts."""
    monkeypatch.setenv("NEO4J_URI", neo4j.uri)
    monkeypatch.setenv("NEO4J_USERNAME", neo4j.username)
    monkeypatch.setenv("NEO4J_PASSWORD", neo4j.password)
    opened = Database(neo4j)
    opened.execute("MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 5000 ROWS")
    yield opened
    opened.close()


@pytest.fixture
def run():
    def invoke(*arguments, input=None):
        return CliRunner().invoke(cli, [str(a) for a in arguments], input=input, catch_exceptions=False)

    return invoke


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("../shared, with the third-party data, is absent")
    return SHARED


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a server or a browser go to one worker, so that each is started once."""
    for item in items:
        shared = [name for name in ("shared_home", "neo4j", "browser") if name in item.fixturenames]
        item.add_marker(pytest.mark.xdist_group(shared[0] if shared else item.path.stem))
        if item.name.startswith("test_the_database_opens_whole"):
            item.add_marker("slow")
    # Servers first, so that no worker is left with one at the end.
    items.sort(key=lambda item: item.path.parent.name not in ("db", "promises"))
