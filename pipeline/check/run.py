"""Running `check`: choose the files, explain them, and keep the marks that count."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import groupby, tee
from pathlib import Path
from typing import Any

from ..db import Client
from ..errors import InputError, UsageError
from ..explain.results import ExplainedSentence, Explanation
from ..explain.run import explain_batch
from ..options import UNNAMED, File, RunOptions, Texts, listed
from ..readers import Passage, ReadOptions, Unreadable, read_texts
from ..readers.files import format_by_name
from ..readers.streams import is_pipe
from ..results import prose_was_judged
from ..scoring import inputs
from ..scoring.inputs import Input, Item
from ..scoring.scorer import Scorer, map_documents
from .findings import Finding, Outcome
from .git import Changes, Edits
from .settings import TYPES, Settings

log = logging.getLogger("coherence")
_MAX_WARNINGS = 10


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
    """`given` has only the options that the caller set, since each overrides the settings files."""
    given = {name: value for name, value in given.items() if value is not None}
    reading = RunOptions(**given).part(ReadOptions)
    if "model" in given:
        given["model"] = str(given["model"])
    if since is not None and (texts is not None or any(map(is_pipe, paths))):
        raise UsageError("--since needs files in a git repository, and cannot be used with a pipe or texts.")
    flags = {name: given.pop(name) for name in TYPES if name in given}
    flags |= {"exclude": listed(exclude), "ignore": listed(ignore)}
    settings = Settings(flags, Path(config) if config else None)
    # A change to a one-line file is no reason to stop a commit.
    linter = _Linter(paths, settings, since, Outcome(allow_empty=allow_empty or since is not None))
    items: Iterable[Item] = ()
    if linter.paths or texts is not None or not paths:
        items = Input.of(linter.paths, texts, replace(reading, skip=linter.skips)).items
    has_texts, scorers = inputs.has_texts(linter.paths, texts), dict[RunOptions, Scorer]()
    explain = partial(explain_batch, shuffle_test=False)
    with ExitStack() as stack:
        for own, group in groupby(linter.changed(items), lambda pair: settings.options(_path(pair[0]))):
            options = RunOptions(**given, **own)
            # A linter should not create a database.
            if has_texts and options.knowledge and not Client().has_facts():
                options = replace(options, knowledge=False)
            if options not in scorers:
                scorers[options] = stack.enter_context(Scorer(**vars(options)))
            to_score, to_record = tee(group)
            documents = Input((item for item, _ in to_score), has_texts, reading.sentence_per_line)
            explanations = map_documents(scorers[options], explain, documents, "Checking")
            for explanation, (item, edits) in zip(explanations, to_record, strict=True):
                linter.record(explanation, item, edits)
    return replace(linter.outcome, excluded=len(linter.excluded), unchanged=len(linter.unchanged))


class _Linter:
    """Decides which files and marks count. Files that are excluded or unchanged are never opened."""

    def __init__(self, paths: Sequence[str], settings: Settings, since: str | None, outcome: Outcome) -> None:
        self.outcome, self.excluded, self.unchanged = outcome, set[Path](), set[Path]()
        self._settings, self._occurrences = settings, Counter[int]()
        self._folders = [Path(path) for path in paths if Path(path).is_dir()]
        # A path that is missing stays, for the reader to report.
        present = {path: Path(path) for path in paths if Path(path).exists() and not is_pipe(path)}
        wanted = [path for path in present.values() if not settings.excludes(path, path)]
        self._changes = None if since is None else Changes(wanted, since)
        self.paths = [path for path in paths if path not in present or self._has_documents(present[path])]

    def _is_filtered(self, path: Path, given: Path) -> bool:
        if self._settings.excludes(path, given):
            self.excluded.add(path)
        elif self._changes and not path.is_dir() and not self._changes.has_changed(path):
            self.unchanged.add(path)
        else:
            return False
        return True

    def skips(self, path: Path) -> bool:
        """For what is met in a folder. Code and pictures stand beside documents, and deserve no warning."""
        if not path.is_dir() and not format_by_name(path):
            return True
        return self._is_filtered(path, next(folder for folder in self._folders if folder in path.parents))

    def _has_documents(self, path: Path) -> bool:
        if self._is_filtered(path, path):
            return False
        try:
            read_texts([path], ReadOptions(skip=self.skips))  # This lists a folder, and reads nothing.
        except InputError:
            if any(path in filtered.parents for filtered in self.excluded | self.unchanged):
                return False
            raise InputError(
                f"The folder {path} holds no documents (.md, .txt, .docx and so on). "
                "Check the path, or name each file."
            ) from None
        return True

    def changed(self, items: Iterable[Item]) -> Iterator[tuple[Item, Edits | None]]:
        """Each document that needs scoring, with its edits if only those count."""
        for item in items:
            edits = None
            if self._changes and isinstance(item, Passage) and item.path and item.source is not None:
                edits = self._changes.edits(Path(item.path), item.source)
                if edits and not edits.lines and not edits.after_deletion:
                    self.unchanged.add(Path(item.path))
                    continue
            if isinstance(item, Unreadable):
                self.outcome.failures.append(item.reason)
            else:
                yield item, edits

    def record(self, explanation: Explanation, item: Item, edits: Edits | None) -> None:
        outcome, path, name = self.outcome, _path(item), explanation.id
        if explanation.status == "error":
            outcome.failures.append(explanation.reason or "")
            return
        if not prose_was_judged(explanation.reason):
            outcome.unjudged += 1
            if path:
                name = path if path.endswith(name) else f"{path}, record {name},"
            if outcome.unjudged <= _MAX_WARNINGS:
                log.warning("%s was not checked. %s", name, explanation.reason)
            return
        outcome.checked += 1
        rows = explanation.sentences
        in_scope = {row.index for row in (edits.select(rows) if edits else rows)}
        for row in rows:
            fault, text = row.fault or UNNAMED, " ".join(row.text.split())
            # Unmarked copies count too, so that a mark keeps its fingerprint whichever others are reported.
            self._occurrences[key := hash((path, text))] += 1
            if not row.weak or row.index not in in_scope:
                continue
            has_comment = isinstance(item, Passage) and item.ignored(row.start)
            if has_comment or fault in self._settings.ignored_faults(path):
                outcome.ignored += 1
            else:
                outcome.findings.append(Finding(row, fault, text, self._occurrences[key], _where(row)))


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
