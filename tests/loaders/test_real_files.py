"""Published files, which their licences keep out of the repository."""

from itertools import islice
from pathlib import Path

import pytest

from kb_loaders import RELEASES, LoaderError, Options, Report, read

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "data" / "kb"
LAYOUTS = {
    "conceptnet-100k": {"triples"},
    "fb15k-237": {"triples"},
    "reverb-care": {"care", "triples"},
    "reverb-cesi": {"cesi"},
    "reverb-wikipedia-sdkbqa": {"reverb"},
    "yago-rdfrules": {"yago"},
    "yago15k-temporal": {"yago"},
    "yago26k-906": {"triples"},
    "yago3-10": {"triples"},
    "yago3-37k": {"yago"},
    "yago3-mte": {"triples"},
    "yago4-lp": {"ntriples"},
    "yago4.5-layout": {"turtle"},
}


@pytest.mark.skipif(not FOLDER.is_dir(), reason="../shared/data/kb is absent")
@pytest.mark.parametrize("source", LAYOUTS)
def test_the_start_of_every_triple_file_loads_without_options(source):
    report, items = Report(), []
    for path in (FOLDER / source).rglob("*"):
        if "2id." in path.name or ".dict" in path.name:
            with pytest.raises(LoaderError, match="not triples"):
                next(read(path, Options(), Report()))
        elif path.is_file() and path.name != "SOURCE.txt":
            items += islice(read(path, Options(), report), 10_000)
    assert items
    assert set(report.formats) == LAYOUTS[source]
    assert (report.examples, report.notes) == ([], [])


def test_named_releases():
    assert {name: release.filename for name, release in RELEASES.items()} == {
        "yago3": "yago-3.0.2-native.7z",
        "yago4.5-tiny": "yago-4.5.0.2-tiny.zip",
        "reverb-wikipedia": "reverb_wikipedia_tuples-1.1.txt.gz",
        "reverb-clueweb": "reverb_clueweb_tuples-1.1.txt.gz",
    }
