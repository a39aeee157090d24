"""An output file is whole or untouched, and a place that cannot take it is refused before the work."""

import os

import pytest
from faults.aftermath import posix

from coherence.errors import InputError
from coherence.writing import check_writable, replacing


def write(path, text):
    with replacing(path) as draft:
        draft.write_text(text)


def test_a_failed_run_leaves_the_old_file_and_no_draft(tmp_path):
    write(path := tmp_path / "rows.csv", "old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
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
