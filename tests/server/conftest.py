"""A home folder of these tests' own."""

import os
import subprocess
import sys

import pytest

from coherence import server

SETTINGS = ("NEO4J_URI", "NEO4J_USERNAME", "NEO4J_PASSWORD", "NEO4J_DATABASE", "COHERENCE_IDLE_MINUTES")


def choose_home(patch, folder):
    for name in SETTINGS:
        patch.delenv(name, raising=False)
    patch.setenv("COHERENCE_HOME", str(folder))


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server").resolve() / "Zoë's home"
    yield folder
    with pytest.MonkeyPatch.context() as patch:
        choose_home(patch, folder)
        server.stop()


@pytest.fixture
def home(shared_home, monkeypatch):
    """One home for a whole module, because each start takes seconds."""
    choose_home(monkeypatch, shared_home)
    return shared_home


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
            [sys.executable, "-u", "-c", f"import sys\nfrom coherence import server\n{code}"],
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
