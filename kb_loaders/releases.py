"""The official releases that can be asked for by name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Release:
    url: str
    size: str
    licence: str
    # What a sample covers. Such a release can be named, but is not offered.
    covers_only: str = ""

    @property
    def filename(self) -> str:
        return self.url.rpartition("/")[2]


_YAGO = "https://yago-knowledge.org/data"
_REVERB = "https://reverb.cs.washington.edu"

RELEASES = {
    "yago3": Release(f"{_YAGO}/yago3/yago-3.0.2-native.7z", "not known", "CC BY 3.0"),
    "yago4.5-tiny": Release(
        f"{_YAGO}/yago4.5/yago-4.5.0.2-tiny.zip", "192 MB", "CC BY-SA 3.0", "names that begin with A"
    ),
    "reverb-wikipedia": Release(
        f"{_REVERB}/reverb_wikipedia_tuples-1.1.txt.gz", "28 MB", "academic use only"
    ),
    "reverb-clueweb": Release(f"{_REVERB}/reverb_clueweb_tuples-1.1.txt.gz", "826 MB", "academic use only"),
}
