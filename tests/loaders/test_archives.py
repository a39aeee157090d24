import bz2
import gzip
import io
import lzma
import tarfile
import threading
import zipfile

import py7zr
import pytest

from kb_loaders import Fact, LoaderError, Options, Report, read

TRIPLES = "".join(f"Boat {number}\tis moored at\tPier {number * 7919}\n" for number in range(300)).encode()
FACTS = [Fact(f"Boat {number}", "is moored at", f"Pier {number * 7919}", 0) for number in range(300)]


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return out.getvalue()


def seven_zipped(members, **options):
    out = io.BytesIO()
    with py7zr.SevenZipFile(
        out, "w", filters=[{"id": py7zr.FILTER_LZMA2, "preset": 0}], **options
    ) as archive:
        for name, content in members.items():
            archive.writestr(content, name)
    return out.getvalue()


ARCHIVES = {
    "zip": zipped,
    "tar": tarred,
    "7z": seven_zipped,
    "tar.gz": lambda members: gzip.compress(tarred(members)),
    "tar.bz2": lambda members: bz2.compress(tarred(members)),
    "zip in tar": lambda members: tarred({"inner.zip": zipped(members)}),
    "7z in zip": lambda members: zipped({"inner.7z": seven_zipped(members)}),
}
PACKED = {
    "gz": gzip.compress(TRIPLES),
    "bz2": bz2.compress(TRIPLES),
    "xz": lzma.compress(TRIPLES, preset=0),
    "gz in zip": zipped({"a.tsv.gz": gzip.compress(TRIPLES)}),
    **{kind: pack({"a.tsv": TRIPLES}) for kind, pack in ARCHIVES.items()},
}


@pytest.mark.parametrize("kind", PACKED)
def test_packing_is_told_from_content_and_progress_adds_up(tmp_path, kind):
    path = tmp_path / "download"
    path.write_bytes(PACKED[kind])
    steps = []
    assert list(read(path, Options(), Report(), steps.append)) == FACTS
    assert sum(steps) == len(PACKED[kind])
    assert min(steps) > 0


@pytest.mark.parametrize("kind", ARCHIVES)
def test_members_that_are_not_triples_get_a_note(load, kind):
    members = {
        "kb/README": b"rope, tar, oars\n",
        "kb/a.tsv": TRIPLES,
        "kb/empty.tsv": b"",
        "kb/._a.tsv": b"\0\5\26\7",
        "kb/names.dict": b"0\tIda\n",
        "kb/b.tsv": b"\t<Ida>\t<owns>\t<Boat>\t\n",
    }
    items, report = load(ARCHIVES[kind](members))
    assert items == [*FACTS, Fact("Ida", "owns", "Boat", 0)]
    assert report.formats == ["triples", "yago"]
    assert [note.partition("/kb/")[2].partition(":")[0] for note in report.notes] == [
        "README",
        "empty.tsv",
        "names.dict",
    ]


@pytest.mark.parametrize("kind", ARCHIVES)
def test_care_in_an_archive_with_its_id_files_last(load, kind):
    members = {"d/test_trip.txt": b"1\n0\t0\t1\n", "d/ent2id.txt": b"2\nida\t0\nboat\t1\n"}
    items, _ = load(ARCHIVES[kind](members | {"d/rel2id.txt": b"1\nowns\t0\n"}))
    assert items == [Fact("ida", "owns", "boat", 0)]
    with pytest.raises(LoaderError, match=r"rel2id\.txt: binary"):
        load(ARCHIVES[kind](members | {"d/rel2id.txt": bytes(range(9)) * 9}))


@pytest.mark.parametrize("share", [0.2, 0.5, 0.99])
@pytest.mark.parametrize("kind", [kind for kind in PACKED if "tar" not in kind.split()])
def test_a_truncated_download_is_refused(load, kind, share):
    with pytest.raises(LoaderError, match=r"facts\.txt.*download it again"):
        load(PACKED[kind][: int(len(PACKED[kind]) * share)])


@pytest.mark.parametrize("length", [600, 1024, 1100, 2000])
def test_a_tar_cut_in_or_between_members_is_refused(load, length):
    with pytest.raises(LoaderError, match="download it again"):
        load(tarred({"a.tsv": b"Ida\towns\tboat\n", "b.tsv": TRIPLES})[:length])


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zip", "7z", "tar.gz"])
def test_a_corrupt_download_is_refused(load, kind):
    damaged = bytearray(PACKED[kind])
    damaged[len(damaged) // 2] ^= 0xFF
    with pytest.raises(LoaderError, match=r"facts\.txt"):
        load(bytes(damaged))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_member_paths_are_never_written(load, tmp_path, monkeypatch, pack):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    items, _ = load(pack({"../up.tsv": TRIPLES, str(tmp_path / "absolute.tsv"): TRIPLES}))
    assert items == FACTS * 2
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["facts.txt", "here"]


def test_stopping_early_ends_the_7z_thread(tmp_path):
    path = tmp_path / "big.7z"
    path.write_bytes(seven_zipped({"a.tsv": TRIPLES * 600}))
    before = set(threading.enumerate())
    facts = read(path, Options(), Report())
    assert next(facts) == FACTS[0]
    facts.close()
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"LICENSE.txt": b"Free to use."}), "holds no file of triples"),
        (zipped({"[Content_Types].xml": b"<Types/>"}), "Save the sheet as CSV"),
        (zipped({"META-INF/manifest.xml": b"<manifest/>"}), "Save the sheet as CSV"),
        (zipped({"a.tsv": TRIPLES, "b.tsv": b"Ida\towns\tboat\nIda\nTom\n"}), r"b\.tsv: 2 of 3 rows"),
        (seven_zipped({"a.tsv": TRIPLES}, password="secret", header_encryption=True), "[Pp]assword"),
    ],
    ids=["no triples", "xlsx", "ods", "one bad member", "password"],
)
def test_refusals(load, content, cause):
    with pytest.raises(LoaderError, match=cause):
        load(content)


@pytest.mark.parametrize("name", ["absent.tsv", "."])
def test_a_path_that_is_no_file(tmp_path, name):
    with pytest.raises(LoaderError, match="Give the path of a readable file"):
        list(read(tmp_path / name, Options(), Report()))
