from typing import NamedTuple

import pytest

from kb_loaders import Options, Report, read


class Loaded(NamedTuple):
    items: list
    report: Report


@pytest.fixture
def load(tmp_path):
    """Write text or bytes to a file and read it back as facts."""

    def load(content, name="facts.txt", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        report = Report()
        items = list(read(path, Options(**options), report))
        assert report.rows == len(items) + report.skipped.total()
        return Loaded(items, report)

    return load
