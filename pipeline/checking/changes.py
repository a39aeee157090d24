"""Which files and lines differ from a git revision."""

import io
import os
import re
import subprocess
import unicodedata
from difflib import SequenceMatcher
from pathlib import Path

from ..errors import InputError, UsageError
from ..text.readers import limits
from ..text.readers.source import InputFile

_LINE_END = re.compile(r"\r\n?|\n")


def _git(folder: Path, *arguments: str, otherwise: bytes | None = None) -> bytes:
    # Git sets these for a hook, and they would make any folder look like the top of the repository.
    environment = {
        name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")
    }
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments], input=b"", capture_output=True, env=environment
        )
    except FileNotFoundError:
        raise UsageError("--since needs git, which is not on the PATH. Install it.") from None
    if not done.returncode:
        return done.stdout
    if otherwise is None:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise UsageError(f"--since needs a git repository, and in {folder} git says: {cause}")
    return otherwise


def _names(listing: bytes) -> list[str]:
    return [os.fsdecode(name) for name in listing.split(b"\0")[:-1]]


def _key(path: Path) -> str:
    # Git composes the accents that macOS stores apart.
    return unicodedata.normalize("NFC", os.path.realpath(path))


def _base(top: Path, revision: str) -> str:
    """Where this branch left the revision, so that what others have added since is not counted."""
    verify = "rev-parse", "--verify", "--quiet", "--end-of-options"
    commit = _git(top, *verify, f"{revision}^{{commit}}", otherwise=b"").strip()
    if not commit and revision == "HEAD":  # Before the first commit, everything is new.
        return _git(top, "hash-object", "-t", "tree", "--stdin").decode().strip()
    if not commit:
        raise UsageError(
            f"The repository {top} has no revision {revision!r}. Check its name, or in a shallow clone fetch it."
        )
    return _git(top, "merge-base", commit.decode(), "HEAD", otherwise=commit).decode().strip()


def _lines(text: str) -> list[str]:
    return _LINE_END.split(text.removeprefix("\ufeff"))


class Changes:
    """Of the working trees that hold some paths, committed or not."""

    def __init__(self, paths: list[Path], revision: str) -> None:
        # For each file that changed, its repository and what it was there. A new one has None.
        self._earlier: dict[str, tuple[Path, str] | None] = {}
        folders = {real if real.is_dir() else real.parent for real in map(Path.resolve, paths)}
        for top in {_git(folder, "rev-parse", "--show-toplevel").removesuffix(b"\n") for folder in folders}:
            self._add(Path(os.fsdecode(top)), revision)

    def _add(self, top: Path, revision: str) -> None:
        base = _base(top, revision)
        for name in _names(_git(top, "ls-files", "-z", "--others", "--exclude-standard")):
            self._earlier[_key(top / name)] = None
        listing = iter(_names(_git(top, "diff", "-z", "--name-status", "-M", "--diff-filter=d", base, "--")))
        for status in listing:
            old = next(listing)
            new = top / (next(listing) if status[0] in "RC" else old)
            if status != "R100" and not new.is_symlink():
                self._earlier[_key(new)] = (top, f"{base}:{old}") if status[0] in "MR" else None

    def touched(self, path: Path) -> bool:
        return _key(path) in self._earlier

    def lines(self, path: Path, source: str) -> set[int] | None:
        """The numbers of the lines in `source` that are new, or None if all are.

        Git's own hunks would miscount a file in UTF-16, and take a change of line ends for a change of every line.
        """
        if (earlier := self._earlier.get(_key(path))) is None:
            return None
        top, blob = earlier
        try:
            before = InputFile(blob, io.BytesIO(_git(top, "cat-file", "blob", blob, otherwise=b"")))
            old, new = _lines(before.text(limits.LINE_CHARACTERS)), _lines(source)
        except InputError:
            return None
        runs = SequenceMatcher(None, old, new).get_opcodes()
        return {i + 1 for kind, _, _, start, end in runs if kind != "equal" for i in range(start, end)}
