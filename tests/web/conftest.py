import pytest

from coherence.options import RunOptions
from coherence.web import serving


@pytest.fixture(scope="session")
def service():
    """The address of a service with the default model."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("COHERENCE_TOKEN", raising=False)
        with serving.running("127.0.0.1", 0, RunOptions(knowledge=False)) as address:
            patch.undo()
            yield address


@pytest.fixture
def quick(monkeypatch):
    """Opens another, with no model."""
    monkeypatch.delenv("COHERENCE_TOKEN", raising=False)

    def start(port=0, knowledge=False):
        return serving.running("127.0.0.1", port, RunOptions(method="entity-graph", knowledge=knowledge))

    return start
