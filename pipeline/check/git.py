"""`--since`: which files and lines differ from a git revision."""

import io
import logging
import os
import re
import subprocess
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, UsageError
from ..explain.results import ExplainedSentence
from ..readers import streams
from ..readers.streams import InputFile

log = logging.getLogger("coherence")
_LINE_END = re.compile(r"\r\n?|\n")
_SENTENCE = re.compile(r"\w[^.?!]*")
# Git sets these for a hook, and they would make any folder look like the top of the hook's repository.
_HOOK_VARIABLES = "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"


def _git(folder: Path, *arguments: str, on_error: bytes | None = None) -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments], input=b"", capture_output=True, env=environment
        )
    except FileNotFoundError:
        raise UsageError("--since needs git, which is not on the PATH. Install it.") from None
    if not done.returncode:
        return done.stdout
    if on_error is None:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise UsageError(f"--since needs a git repository, and in {folder} git says: {cause}")
    return on_error


def _split_names(listing: bytes) -> list[str]:
    return [os.fsdecode(name) for name in listing.split(b"\0")[:-1]]


def _key(path: Path) -> str:
    # Git composes the accents that macOS stores apart.
    return unicodedata.normalize("NFC", str(path))


def _git_line(folder: Path, *arguments: str) -> str:
    """Git's one-line answer, which is empty if it has none."""
    return os.fsdecode(_git(folder, *arguments, on_error=b"").removesuffix(b"\n"))


def _toplevel(folder: Path) -> Path | None:
    return Path(top) if (top := _git_line(folder, "rev-parse", "--show-toplevel")) else None


def _common_dir(top: Path) -> Path:
    """The folder that all the worktrees of a repository share."""
    return (top / _git_line(top, "rev-parse", "--git-common-dir")).resolve()


def _rev_parse(top: Path, name: str) -> str:
    return _git_line(top, "rev-parse", "--verify", "--quiet", "--end-of-options", name)


def _merge_base(top: Path, revision: str) -> str:
    """Where this branch left the revision, so that what others have added since is not counted."""
    commit = _rev_parse(top, f"{revision}^{{commit}}")
    if not commit and revision == "HEAD":  # Before the first commit, everything is new.
        return ""
    if not commit:
        raise UsageError(
            f"The repository {top} has no revision {revision!r}. Check its name, or in a shallow clone fetch it."
        )
    if base := _git_line(top, "merge-base", commit, "HEAD"):
        return base
    if _git_line(top, "rev-parse", "--is-shallow-repository") == "true":
        raise UsageError(
            f"The shallow clone {top} has no merge base of HEAD and {revision!r}. "
            "Run `git fetch --unshallow`, or set `fetch-depth: 0` for actions/checkout."
        )
    raise UsageError(f"In {top}, HEAD shares no history with {revision!r}. Give a revision that it does.")


class _Diff(NamedTuple):
    """A working tree against `base`. `changed` has each file's name there, or None for a new one."""

    base: str
    changed: dict[str, str | None]
    moved: dict[str, str]

    @classmethod
    def of(cls, top: Path, base: str) -> "_Diff":
        """With no base, every file that git does not ignore is new."""
        diff = cls(base or _git_line(top, "hash-object", "-t", "tree", "--stdin"), {}, {})
        for name in _split_names(_git(top, "ls-files", "-z", "--others", "--exclude-standard")):
            diff.changed[_key(top / name)] = None
        options = "-z", "--name-status", "-M", "--diff-filter=d", "--ignore-submodules=dirty"
        listing = iter(_split_names(_git(top, "diff", *options, diff.base, "--")))
        for status in listing:
            old = next(listing)
            new = _key(top / (next(listing) if status[0] in "RC" else old))
            if status == "R100":
                diff.moved[new] = old
            else:
                diff.changed[new] = old if status[0] in "MR" else None
        return diff


class Edits(NamedTuple):
    """The numbers of a file's new lines, and of those that follow a deletion."""

    lines: set[int]
    after_deletion: set[int]

    def select(self, rows: Sequence[ExplainedSentence]) -> list[ExplainedSentence]:
        """The sentences that have a new line, or are the first after a deletion."""
        ends = sorted((row.end_line or 0, row.index) for row in rows)
        after = {next((index for end, index in ends if end >= line), None) for line in self.after_deletion}
        return [
            row
            for row in rows
            if row.index in after or not self.lines.isdisjoint(range(row.line or 0, (row.end_line or 0) + 1))
        ]


def _lines(text: str) -> list[str]:
    return _LINE_END.split(text.removeprefix("\ufeff"))


def _ends_in_deletion(old: list[str], new: list[str]) -> bool:
    """A sentence that is cut from the end of a line affects the next line, as a whole line does."""
    before, after = (_SENTENCE.findall(" ".join(lines)) for lines in (old, new))
    return len(before) > len(after) and before[-1:] != after[-1:]


class Changes:
    """In the working trees that hold `paths`, committed or not. A symbolic link stands for its target."""

    def __init__(self, paths: list[Path], revision: str) -> None:
        self._revision, self._top, self._diff = revision, cache(_toplevel), cache(self._compare)
        self._given = set[Path]()
        for path in paths:
            folder = path.resolve() if path.is_dir() else path.resolve().parent
            if top := self._top(folder):
                self._given.add(top)
            elif not any(self._top(link.parent) for link in (path, *path.parents) if link.is_symlink()):
                _git(folder, "rev-parse", "--show-toplevel")  # Raises, with git's reason.
        self._roots = self._given | {self._top(Path.cwd())}
        for top in self._given:  # A wrong revision fails before any work is done.
            self._diff(top)

    def _compare(self, top: Path) -> _Diff | None:
        """None for a repository that the one around it ignores."""
        outer = None if self._roots.isdisjoint(top.parents) else self._top(top.parent)
        if outer is None:
            return _Diff.of(top, _merge_base(top, self._revision) if top in self._roots else "")
        name = top.relative_to(outer).as_posix()
        ignored = _git_line(outer, "check-ignore", f"./{name}")
        if ignored or not (outer_diff := self._diff(outer)):
            return _Diff.of(top, _merge_base(top, self._revision)) if top in self._given else None
        if _common_dir(top) == _common_dir(outer):  # A worktree.
            return _Diff.of(top, _merge_base(top, self._revision))
        # A submodule is compared with the commit that its superproject recorded.
        name = outer_diff.changed.get(_key(top)) or outer_diff.moved.get(_key(top), name)
        recorded = _rev_parse(outer, f"{outer_diff.base}:{name}")
        base = recorded and _rev_parse(top, f"{recorded}^{{commit}}")
        if recorded and not base:
            log.warning("%s lacks the commit %.12s, so its files count whole. Fetch it there.", top, recorded)
        return _Diff.of(top, base)

    def has_changed(self, path: Path) -> bool:
        path = Path(os.path.realpath(path))  # `resolve` raises at a loop of links.
        if (top := self._top(path.parent)) is None:
            return True
        return (diff := self._diff(top)) is not None and _key(path) in diff.changed

    def edits(self, path: Path, source: str) -> Edits | None:
        """What is new in `source`, or None if all of it is.

        Git's own hunks would miscount a file in UTF-16, and take a change of line ends for a change of every line.
        """
        top = self._top((path := path.resolve()).parent)
        if not (top and (diff := self._diff(top)) and (name := diff.changed.get(_key(path)))):
            return None
        blob = _git(top, "cat-file", "blob", f"{diff.base}:{name}", on_error=b"")
        try:
            old = _lines(InputFile(name, io.BytesIO(blob)).text(streams.MAX_LINE_CHARACTERS))
        except InputError:
            return None
        new, edits = _lines(source), Edits(set(), set())
        for kind, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
            if kind != "equal":
                edits.lines.update(range(start + 1, end + 1))
                if _ends_in_deletion(old[old_start:old_end], new[start:end]):
                    edits.after_deletion.add(end + 1)
        return edits
