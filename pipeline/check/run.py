"""`check`: the marks of `explain`, in the files and lines that count."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import groupby, tee
from pathlib import Path
from typing import Any

from ..db.connector import Connector
from ..errors import InputError, UsageError
from ..explain.results import ExplainedSentence, Explanation
from ..explain.run import explain_batch
from ..options import UNNAMED, File, RunOptions, Texts, listed
from ..readers import Passage, ReadOptions, Unreadable, read_texts
from ..readers.files import format_by_name
from ..readers.streams import is_pipe
from ..scoring import inputs
from ..scoring.inputs import Input, Item
from ..scoring.scorer import Scorer, map_documents
from .changes import Changes, Edits
from .findings import Finding, Outcome, unwrapped
from .settings import Rules

log = logging.getLogger("coherence")
_MOST_WARNINGS = 10


class _Selection:
    """The files to read. Those that are excluded or unchanged are never opened."""

    def __init__(self, paths: Sequence[str], rules: Rules, since: str | None) -> None:
        self._rules, self._folders = rules, [Path(path) for path in paths if Path(path).is_dir()]
        self.excluded, self.unchanged = set[Path](), set[Path]()
        # A path that is missing stays, for the reader to report.
        present = {path: Path(path) for path in paths if Path(path).exists() and not is_pipe(path)}
        wanted = [path for path in present.values() if not rules.excludes(path, path)]
        self.changes = None if since is None else Changes(wanted, since)
        self.paths = [path for path in paths if path not in present or self._holds_any(present[path])]

    def _passes_over(self, path: Path, given: Path) -> bool:
        if self._rules.excludes(path, given):
            self.excluded.add(path)
        elif self.changes and not path.is_dir() and not self.changes.touched(path):
            self.unchanged.add(path)
        else:
            return False
        return True

    def skip(self, path: Path) -> bool:
        """Code and pictures stand beside a project's documents, and deserve no warning."""
        if not path.is_dir() and not format_by_name(path):
            return True
        return self._passes_over(path, next(folder for folder in self._folders if folder in path.parents))

    def _holds_any(self, path: Path) -> bool:
        if self._passes_over(path, path):
            return False
        skipped: list[Path] = []

        def skip(met: Path) -> bool:
            if skips := self.skip(met):
                skipped.append(met)
            return skips

        try:
            read_texts([path], ReadOptions(skip=skip))  # This lists a folder, and reads nothing.
        except InputError:
            if (self.excluded | self.unchanged).isdisjoint(skipped):
                raise InputError(
                    f"The folder {path} holds no documents (.md, .txt, .docx and so on). "
                    "Check the path, or name each file."
                ) from None
            return False
        return True


def _path(item: Item) -> str | None:
    return item.path if isinstance(item, Passage) else None


def _where(row: ExplainedSentence) -> str | None:
    if row.line:
        return None
    if row.page:
        return f"page {row.page}"
    if row.path and format_by_name(Path(row.path)) == "word":
        return f"paragraph {row.paragraph + 1}"
    return f"{'record' if row.path else 'document'} {row.id}, sentence {row.index + 1}"


def _changed(
    items: Iterable[Item], selection: _Selection, outcome: Outcome
) -> Iterator[tuple[Item, Edits | None]]:
    """Each document that needs scoring, with its edits if only those count."""
    for item in items:
        edits = None
        if isinstance(item, Unreadable):
            outcome.failures.append(item.reason)
            continue
        if selection.changes and isinstance(item, Passage) and item.path and item.source is not None:
            edits = selection.changes.edits(Path(item.path), item.source)
            if edits and not edits.lines and not edits.gaps:
                selection.unchanged.add(Path(item.path))
                continue
        yield item, edits


def _note(
    outcome: Outcome, found: Explanation, item: Item, edits: Edits | None, rules: Rules, seen: Counter[int]
) -> None:
    if found.status == "error":
        outcome.failures.append(found.reason or "")
        return
    if found.reason:
        outcome.unjudged += 1
        if outcome.unjudged <= _MOST_WARNINGS:
            path = _path(item)
            name = (
                found.id if not path else path if path.endswith(found.id) else f"{path}, record {found.id},"
            )
            log.warning("%s was not checked. %s", name, found.reason)
        return
    outcome.checked += 1
    counting = {row.index for row in (edits.among(found.sentences) if edits else found.sentences)}
    for row in found.sentences:
        # Unmarked copies count too, so that a mark keeps its fingerprint whichever others are reported.
        seen[copy := hash((row.path, unwrapped(row.text)))] += 1
        if not row.weak or row.index not in counting:
            continue
        if (row.fault or UNNAMED) in rules.ignored(row.path) or (
            isinstance(item, Passage) and item.ignored(row.start)
        ):
            outcome.ignored += 1
        else:
            outcome.findings.append(Finding(row, _where(row), seen[copy]))


def check(
    paths: Sequence[str],
    /,
    texts: Texts | None = None,
    *,
    exclude: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    since: str | None = None,
    config: File | None = None,
    allow_empty: bool = False,
    **given: Any,
) -> Outcome:
    """`given` has only the options that the caller set, since each overrides the settings."""
    given = {name: value for name, value in given.items() if value is not None}
    asked = RunOptions(**given)
    flags: dict[str, object] = {
        name: given.pop(name) for name in ("strictness", "method", "model", "knowledge") if name in given
    }
    flags |= {"exclude": listed(exclude), "ignore": listed(ignore)} | (
        {"model": str(asked.model)} if asked.model else {}
    )
    if since is not None and (texts is not None or any(map(is_pipe, paths))):
        raise UsageError("--since needs files in a git repository, and cannot be used with a pipe or texts.")
    rules = Rules(flags, Path(config) if config else None)
    selection = _Selection(paths, rules, since)
    # A change to a one-line file is no reason to stop a commit.
    outcome, scorers = Outcome(allow_empty=allow_empty or since is not None), dict[RunOptions, Scorer]()
    items: Iterable[Item] = ()
    if selection.paths or texts is not None or not paths:
        reading = replace(asked.part(ReadOptions), skip=selection.skip)
        items = Input.of(selection.paths, texts, reading).items
    has_texts = inputs.has_texts(selection.paths, texts)
    seen = Counter[int]()
    with ExitStack() as stack:
        for settings, group in groupby(
            _changed(items, selection, outcome), lambda pair: rules.options(_path(pair[0]))
        ):
            options = RunOptions(**given, **settings)
            if has_texts and options.knowledge and not Connector().has_facts():
                options = replace(options, knowledge=False)
            if options not in scorers:
                scorers[options] = stack.enter_context(Scorer(**vars(options)))
            ahead, behind = tee(group)
            documents = Input((item for item, _ in ahead), has_texts, asked.sentence_per_line)
            for found, (item, edits) in zip(
                map_documents(
                    scorers[options], partial(explain_batch, shuffling=False), documents, "Checking"
                ),
                behind,
                strict=True,
            ):
                _note(outcome, found, item, edits, rules, seen)
    return replace(outcome, excluded=len(selection.excluded), unchanged=len(selection.unchanged))
