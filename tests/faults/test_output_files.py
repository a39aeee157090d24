"""An output file is whole or untouched, and a place that cannot take it is refused before the work."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from faults.aftermath import posix
from handmade import BOAT

from coherence.errors import InputError
from coherence.runtime.files import check_writable, replacing


def write(path, text):
    with replacing(path) as partial:
        partial.write_text(text)


def test_a_failed_run_leaves_the_old_file_and_no_partial_one(tmp_path):
    write(path := tmp_path / "rows.csv", "old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


@posix
@pytest.mark.slow
def test_a_terminated_score_leaves_the_old_file_and_no_partial_one(tmp_path):
    write(path := tmp_path / "rows.csv", "old")
    line = [sys.executable, "-m", "coherence", "score", "-", "-o", path, "--method", "entity-graph"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # Its input stays open, so it cannot finish. Rows reach the partial file once they fill a buffer.
    with subprocess.Popen([*line, "--no-knowledge", "--no-store"], **pipes) as process:
        print(*[json.dumps({"text": BOAT})] * 100, sep="\n", file=process.stdin, flush=True)
        while not any(partial.is_file() and partial.stat().st_size for partial in tmp_path.glob(".*")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.1)
        process.terminate()
        assert (process.wait(60), process.stderr.read()) == (-signal.SIGTERM, "")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


@posix
def test_the_longest_name_a_private_mode_and_a_link_are_kept(tmp_path):
    (path := tmp_path / f"{'n' * 251}.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(path)
    write(link, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


@posix
def test_a_link_into_a_missing_folder_is_refused_at_once(tmp_path):
    (link := tmp_path / "link.csv").symlink_to(tmp_path / "gone" / "rows.csv")
    with pytest.raises(InputError, match="its folder is missing"):
        check_writable(link)


@posix
def test_the_file_behind_a_descriptor_is_not_replaced(tmp_path):
    with (path := tmp_path / "log").open("w") as redirected:
        write(tmp_path / f"/dev/fd/{redirected.fileno()}", "rows")
        assert os.path.samestat(path.stat(), os.fstat(redirected.fileno()))
    assert path.read_text() == "rows"


QUICK = "--method", "entity-graph", "--no-knowledge"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (("score", "--no-store", *QUICK, "-o"), "in.csv"),
        (("check", *QUICK, "-o"), "deep/in.md"),
        (("explain", *QUICK, "--html"), "in.html"),
        (("compare", "d", *QUICK, "--html"), "in.html"),
        (("export", "--to", "npz", "--no-knowledge", "-o"), "in.csv"),
        (("extract-kb", "-o"), "in.tsv"),
        (("train", "--method", "grid", "--no-knowledge", "-o"), "in.txt"),
        (("evaluate", "shuffle", *QUICK, "--plot"), "in.pdf"),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else value,
)
def test_an_input_that_is_reached_through_a_folder_is_not_overwritten(
    run, tmp_path, monkeypatch, command, name
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d/deep").mkdir(parents=True)
    (file := tmp_path / "d" / name).write_text(f"text\n{BOAT}\n")
    result = run(*command, file, "d")
    assert (result.exit_code, file.read_text()) == (2, f"text\n{BOAT}\n") and "also an input" in result.stderr


@posix
def test_nor_is_the_file_behind_standard_input(tmp_path):
    write(path := tmp_path / "in.txt", BOAT)
    with path.open() as stdin:
        ended = subprocess.run([sys.executable, "-m", "coherence", "score", "-", "-o", path], stdin=stdin)
    assert (ended.returncode, path.read_text()) == (2, BOAT)


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl", "rows.txt"])
def test_earlier_rows_in_the_folder_are_no_input(run, tmp_path, name):
    write(tmp_path / "boat.txt", BOAT)
    written = []
    for _ in range(2):
        assert run("score", tmp_path, "--no-store", *QUICK, "-o", tmp_path / name).exit_code == 0
        written.append((tmp_path / name).read_text())
    assert written[0] == written[1]
