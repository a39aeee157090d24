"""Which source a file of facts belongs to, and whether loading it would keep facts that it no longer states."""

import json
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..linking.table import SOURCE, Merged
from . import origins

log = logging.getLogger("coherence")
STARTER = "starter"
# For each source, the files that were loaded into it, by path: the hashes of their bytes and of their facts.
Loaded = dict[str, dict[str, tuple[str | None, int]]]


@dataclass(frozen=True)
class File:
    """`path` is absolute, or the name of a release. The user did not choose a `source` that is not `named`."""

    path: str
    hash: str | None
    source: str
    named: bool = False


def loaded(recorded: str, sources: Collection[str]) -> Loaded:
    """Older releases recorded no files, and a user's Cypher may have emptied a source."""
    known = json.loads(recorded)
    return {source: known.get(source, {}) for source in sources}


def placed(files: Sequence[File], before: Loaded) -> list[File]:
    """The files, each with a source that the user named or that no other file holds."""
    holders = {source: {path: hashes[0] for path, hashes in held.items()} for source, held in before.items()}
    holders.setdefault(STARTER, {}).setdefault(STARTER, None)
    found = []
    for file in files:
        if not file.named:
            file = replace(file, source=_free_name(file, holders))
        holders.setdefault(file.source, {})[file.path] = file.hash
        found.append(file)
    return found


def _free_name(file: File, holders: dict[str, dict[str, str | None]]) -> str:
    def is_own(name: str) -> bool:
        held = holders.get(name, {}).items()
        return any(path == file.path or _has_moved(path, hash, file) for path, hash in held)

    names = list(origins.names(file.source, file.path))
    if own := next(filter(is_own, names), None):
        return own
    free = next((name for name in names if not holders.get(name)), file.path)
    if free != file.source:
        log.warning(
            "The source %r holds %s, so this file is loaded as %r. If it was to take the other's place, "
            "drop %r and load it with `--source %s --replace`.",
            *(file.source, min(holders[file.source]), free, free, file.source),
        )
    return free


def _has_moved(path: str, hash: str | None, file: File) -> bool:
    return hash is not None and hash == file.hash and origins.is_gone(path)


def check_replaceable(files: Sequence[File], before: Loaded) -> None:
    """A fact does not say which file it came from, so one file of several cannot be replaced alone."""
    for file in files:
        held = before.get(file.source, {})
        others = held.keys() - {other.path for other in files if other.source == file.source}
        if file.path in held and others:
            raise InputError(
                f"The source {file.source!r} also holds the facts of {', '.join(sorted(others))}, which --replace "
                "would remove. Give all of its files, or drop the source first. Nothing was changed."
            )


def recorded(files: Sequence[File], merged: Merged, before: Loaded, mode: str | None) -> Loaded:
    """What the sources hold after the load. With no `mode`, a changed file that has lost facts is refused."""
    table, hashes = merged.table, merged.table.row_hashes()
    after = {source: dict(held) for source, held in before.items()}
    if mode == "replace":
        after |= {file.source: {} for file in files}
    unstated = np.bincount(table.rows[SOURCE][merged.unstated], minlength=len(table.sources))
    for file, rows in zip(files, merged.files, strict=True):
        held = before.get(file.source, {})
        if mode is None and (count := int(unstated[table.sources.index(file.source)])):
            kept = rows[~merged.added[rows]]
            if file.path in held:
                old_bytes, old_facts = held[file.path]
                # Unless its old facts are all there, their hashes do not add up to the old sum.
                has_lost = (old_bytes != file.hash or not file.hash) and int(hashes[kept].sum()) != old_facts
            else:
                has_lost = not held and (len(kept) > 0 or not file.named)
            if has_lost:
                raise InputError(_refusal(file, merged, count))
            if file.path not in held:
                log.info(
                    "The source %r keeps its earlier facts too. --replace would remove them.", file.source
                )
        stays = after.get(file.source, {}).items()
        after[file.source] = {path: old for path, old in stays if not _has_moved(path, old[0], file)}
        after[file.source][file.path] = file.hash, int(hashes[rows].sum())
    return after


def _refusal(file: File, merged: Merged, count: int) -> str:
    missing = merged.table.where(merged.unstated & merged.table.of_source(file.source))
    [(_, subject, predicate, other, _)] = next(missing.batches(1))
    return (
        f"{file.path} lacks {count:,} fact(s) of the source {file.source!r}, such as “{subject}, "
        f"{predicate or 'alias'}, {other}”. Add --replace to remove them, --append to keep them, or --source "
        "to give the file a source of its own. Nothing was changed."
    )
