import pytest

from coherence.options import RunOptions
from coherence.web import serving


def _shared_service(**options):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("COHERENCE_TOKEN", raising=False)
        with serving.running("127.0.0.1", 0, RunOptions(knowledge=False, **options)) as address:
            patch.undo()
            yield address


@pytest.fixture(scope="session")
def service():
    """The address of a service with no model."""
    yield from _shared_service(method="entity-graph")


@pytest.fixture(scope="session")
def model_service():
    """The address of one with the default model."""
    yield from _shared_service()


@pytest.fixture
def start_service(monkeypatch):
    """Starts another with no model, for a test that sets its environment or stops it."""
    monkeypatch.delenv("COHERENCE_TOKEN", raising=False)

    def start(port=0, knowledge=False):
        return serving.running("127.0.0.1", port, RunOptions(method="entity-graph", knowledge=knowledge))

    return start
