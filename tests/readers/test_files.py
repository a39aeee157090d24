import gzip
import io
import pickle
import sys

import pytest

from coherence.errors import InputError
from coherence.readers import Passage, ReadOptions, Unreadable, read_texts


def test_a_folder_is_walked_in_order(write, tmp_path, caplog):
    for name in ["b.txt", "a/z.MD", ".hidden.txt", ".git/x.txt", "~$lock.docx", "x.png", "y.png"]:
        write(f"essays/{name}", "Hello.")
    write("essays/one.jsonl", '{"text": "A."}\n{"id": 7, "text": "B."}\n')
    write("essays/two.jsonl.gz", gzip.compress(b'{"text": "C."}'))
    texts = list(read_texts([tmp_path / "essays"]))
    assert [text.id for text in texts] == ["a/z.MD", "b.txt", "one.jsonl:1", "7", "two.jsonl.gz:1"]
    assert {text.corpus for text in texts} == {"essays"}
    assert [message[:21] for message in caplog.messages] == ["Passed over 2 file(s)"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege on Windows")
def test_a_link_loop_ends_and_a_broken_link_is_reported(write, tmp_path):
    write("a.txt", "Hello.")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "gone.txt").symlink_to(tmp_path / "nowhere")
    assert [(type(text), text.id) for text in read_texts([tmp_path])] == [
        (Passage, "a.txt"),
        (Unreadable, "gone.txt"),
    ]


def test_the_corpus_is_the_name_given(write, tmp_path, monkeypatch):
    path = write("news.v2.jsonl.gz", gzip.compress(b'{"text": "A."}'))
    monkeypatch.chdir(tmp_path)
    assert [text.corpus for text in read_texts([path, "."])] == ["news.v2", tmp_path.name]


def test_bad_paths_fail_before_anything_is_read(write, tmp_path):
    good = write("a.txt", "Hello.")
    (tmp_path / "empty").mkdir()
    write("photos/x.png", b"")
    for name, cause in [("gone", "does not exist"), ("empty", "no files"), ("photos", "unknown kinds")]:
        with pytest.raises(InputError, match=cause):
            read_texts([good, tmp_path / name])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "binary file"),
        ("a.txt.gz", gzip.compress(b"Hello there.")[:-9], "not a sound gzip"),
        ("a.docx", b"Hello.", "not a sound Word"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "password"),
        ("a.xlsx", b"", "not a sound Excel"),
        ("a.pdf", b"%PDF-1.4 cut", "not a sound PDF"),
        ("a.parquet", b"PAR1", "not a sound Parquet"),
        ("a.doc", b"x", "Save it as .docx"),
        ("a.rtf", rb"{\rtf1 Hello.}", "RTF"),
        ("a.json", b'[{"text": "A."', "line 1, column 15"),
        ("a.jsonl", b"\n", "no documents"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_does_not_stop_the_rest(write, name, content, cause):
    path = write(name, content)
    bad, good = read_texts([path, write("b.txt", "Hello.")])
    assert bad.reason.startswith(f"{path}: ")
    assert cause in bad.reason
    assert good.content == "Hello."


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (b"{Braces} open this.", Passage("stdin", "stdin", "{Braces} open this.")),
        (b'{"id": "a", "text": "A."}\n', Passage("a", "stdin", "A.")),
        (b'{\n "text": "A."\n}', Passage("1", "stdin", "A.")),
        (gzip.compress(b'[{"text": "A."}]', mtime=0), Passage("1", "stdin", "A.")),
    ],
)
def test_standard_input(monkeypatch, given, expected):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given)))
    assert list(read_texts(["-"])) == [expected]


def test_sentence_per_line(write):
    paths = [write("a.txt", "One. Two\r\n\r\nthree\r\n"), write("a.md", "# Title\n\nOne. Two\nthree\n")]
    paths.append(write("a.jsonl", '{"text": "One. Two\\nthree"}'))
    texts = read_texts(paths, ReadOptions(sentence_per_line=True))
    assert {(text.sentences, text.content) for text in texts} == {(("One. Two", "three"), "One. Two\nthree")}


def test_texts_can_be_sent_to_other_processes():
    text = Passage("a", "c", "A.", ("A.",), {"rating": [1, 2]})
    assert pickle.loads(pickle.dumps(text)) == text


@pytest.mark.parametrize(
    ("given", "ids"),
    [
        ("v1/draft.md v2/draft.md v1/notes.md", "v1/draft.md v2/draft.md notes.md"),
        ("v1 v2", "v1/draft.md notes.md v1/r.jsonl:1 v2/draft.md v2/r.jsonl:1"),
        ("a.jsonl b.jsonl", "1 x b.jsonl:1 b.jsonl:x y b.jsonl:x"),
        ("v1/draft.md v2/draft.md all", "v1/draft.md v2/draft.md all/v1/draft.md"),
        ("v1/draft.md v2/../v1/draft.md", "draft.md draft.md"),
        ("a.jsonl ./a.jsonl", "1 x 1 x"),
    ],
)
def test_only_ids_that_two_files_share_are_qualified(write, tmp_path, monkeypatch, given, ids):
    for name in "v1/draft.md", "v1/notes.md", "v2/draft.md", "all/v1/draft.md", "v1/r.jsonl", "v2/r.jsonl":
        write(name, '"A."')
    for name, keys in ("a.jsonl", "x"), ("b.jsonl", "xyx"):
        write(name, '"A."\n' + "".join(f'{{"id": "{key}", "text": "A."}}\n' for key in keys))
    monkeypatch.chdir(tmp_path)
    assert [text.id for text in read_texts(given.split())] == ids.split()


def test_a_walk_passes_over_reports_and_what_it_is_told_to_skip(write, tmp_path):
    report = write("new.html", '<head><meta name="generator" content="coherence"></head><p>A.')
    write(
        "old.html", '<title>Coherence report</title>\n<script type="application/json" id="data">{}</script>'
    )
    for name in "a.html", "b.txt", "build/c.txt":
        write(name, "<title>Coherence report</title>A.")
    options = ReadOptions(skip=lambda path: path.name in ("build", "b.txt"))
    assert [text.path for text in read_texts([tmp_path, report], options)] == [
        str(tmp_path / "a.html"),
        str(report),
    ]


@pytest.mark.parametrize(
    ("given", "named"), [(b"A.", [False]), (b'{"text": "A."}\n{"id": 2, "text": "A."}', [False, True])]
)
def test_standard_input_names_only_records_with_ids(monkeypatch, given, named):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given)))
    assert [(text.named, text.path) for text in read_texts(["-"])] == [(flag, None) for flag in named]
