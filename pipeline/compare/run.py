"""Sorting documents into systems or drafts, and having them assessed."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, UsageError
from ..options import RunOptions, Systems
from ..readers import Passage, ReadOptions, Unreadable
from ..readers.files import format_by_name
from ..readers.records import fold, is_one_text
from ..readers.text import ends_sentence
from ..runtime.files import replacing
from ..scoring import inputs
from ..scoring.batch import assess_batch
from ..scoring.inputs import Input, Item
from ..scoring.scorer import Scorer, map_documents
from .outputs import Output, Outputs
from .results import Revision, System
from .systems import compared

log = logging.getLogger("coherence")
# Each has its own row, test and pass over the pairs. More means that `by` names something like an id.
_MOST_SYSTEMS = 200
_SENTENCE_BREAK = re.compile(r"[.!?]\W* \W*\w|<n>")


class _Given(NamedTuple):
    """One system. `whole` says that it is a single text, not a collection that happens to hold one."""

    name: str
    items: list[Item]
    whole: bool = False


def _value(item: Item, name: str) -> str | None:
    """As text, so that 7 in JSON pairs with 7 in a CSV file and 7.0 in a workbook."""
    fields = {"id": item.id} | ({} if isinstance(item, Unreadable) else dict(item.fields))
    value = fields.get(name, next((fields[key] for key in fields if fold(key) == fold(name)), None))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else str(value).strip() or None


def _require(items: Sequence[Item], name: str, flag: str) -> None:
    if any(_value(item, name) for item in items):
        return
    if items and isinstance(items[0], Unreadable) and all(isinstance(item, Unreadable) for item in items):
        raise InputError(items[0].reason)
    known = dict.fromkeys(key for item in items if not isinstance(item, Unreadable) for key in item.fields)
    fix = (
        f"Give {flag} one of: {', '.join(list(known)[:20])}."
        if known
        else f"{flag} needs records with fields."
    )
    raise UsageError(f"No document has a value for {name!r}. {fix}")


def _lacking(item: Item, name: str) -> Item:
    if isinstance(item, Unreadable) or _value(item, name):
        return item
    return Unreadable(item.id, "", f"{item.id} has no {name!r}. Add one, or remove the record.")


def _split(items: Sequence[Item], by: str) -> list[_Given]:
    """Records that name no system come last, as one more, so that they are counted."""
    _require(items, by, "--by")
    groups: dict[str | None, list[Item]] = {}
    for item in items:
        groups.setdefault(_value(item, by), []).append(_lacking(item, by))
    systems = [_Given(name, members) for name, members in groups.items() if name]
    if not 2 <= len(systems) <= _MOST_SYSTEMS:
        raise UsageError(
            f"{by!r} has {len(systems):,} distinct value(s), and compare takes from 2 to {_MOST_SYSTEMS} systems. "
            "Give --by the field that names each document's system."
        )
    return systems + ([_Given(f"(no {by})", groups[None])] if None in groups else [])


def _input(items: Sequence[Item], lines: bool) -> Input:
    return Input(items, any(isinstance(item, Passage) for item in items), lines)


def _assessed(scorer: Scorer, systems: Sequence[_Given], pair_by: str | None, lines: bool) -> list[Outputs]:
    if empty := [system.name for system in systems if not system.items]:
        raise InputError(f"{empty[0]} has no documents. Give each system at least one.")
    if pair_by:
        _require([item for system in systems for item in system.items], pair_by, "--pair-by")
    # Single texts are versions of one input, whatever their files are called.
    only = "text" if all(system.whole for system in systems) else None
    owned = [
        (number, item)
        for number, (_, items, _) in enumerate(systems)
        for item in ([_lacking(item, pair_by) for item in items] if pair_by else inputs.distinct(items))
    ]
    members: list[list[Output]] = [[] for _ in systems]
    assessments = map_documents(scorer, assess_batch, _input([item for _, item in owned], lines))
    for (number, item), assessment in zip(owned, assessments, strict=True):
        members[number].append(Output.of(assessment, only or (_value(item, pair_by) if pair_by else item.id)))
    if len({output.signature for outputs in members for output in outputs if output.score is not None}) > 1:
        log.warning(
            "The graphs were built with different settings or facts, so their scores may not compare."
        )
    return [Outputs(system.name, outputs) for system, outputs in zip(systems, members, strict=True)]


def compare_items(
    scorer: Scorer, items: Iterable[Item], by: str, pair_by: str | None = None, *, lines: bool = False
) -> list[System]:
    """The systems that the field `by` names. They may share ids, so do not pass the items through `distinct`."""
    return compared(_assessed(scorer, _split(list(items), by), pair_by, lines))


def compare_drafts(scorer: Scorer, before: Item, after: Item, *, lines: bool = False) -> list[Revision]:
    """One row. A draft that cannot be read or scored raises InputError."""
    from ..explain.run import explain_batch
    from .drafts import revised

    explain = partial(explain_batch, shuffling=False, unfolding=True)
    drafts = list(map_documents(scorer, explain, _input([before, after], lines), "Explaining"))
    if failures := [draft.reason or "" for draft in drafts if draft.status == "error"]:
        raise InputError("\n".join(failures))
    return [revised(*drafts)]


def _from_path(path: str, reading: ReadOptions) -> _Given:
    items = list(inputs.read([path], reading))
    if len(items) != 1 or Path(path).is_dir():
        return _Given(path, items)
    [item] = items
    if isinstance(item, Unreadable):
        raise InputError(item.reason)
    # A record has no source of its own.
    if isinstance(item, Passage) and (
        item.source is not None or format_by_name(Path(path)) in ("word", "pdf")
    ):
        return _Given(path, [replace(item, id=path)], whole=True)
    return _Given(path, items)


def _from_texts(texts: Systems, reading: ReadOptions) -> list[_Given]:
    named = (
        texts.items()
        if isinstance(texts, Mapping)
        else enumerate([texts] if is_one_text(texts) else texts, 1)
    )
    return [
        _Given(str(name), list(inputs.read([], reading, {str(name): given})), whole=True)
        if is_one_text(given) or not isinstance(given, Iterable)
        else _Given(str(name), list(inputs.read([], reading, given)))
        for name, given in named
    ]


def _gathered(
    paths: Sequence[str], texts: Systems | None, by: str | None, reading: ReadOptions
) -> list[_Given]:
    if by:
        return _split(list(inputs.read(paths, reading, texts)), by)
    systems = [_from_path(path, reading) for path in paths] + _from_texts(
        () if texts is None else texts, reading
    )
    if len(systems) < 2:
        raise UsageError("Give two drafts, two or more systems, or one file with --by FIELD.")
    if reading.document_per_line is None and not reading.sentence_per_line and _may_be_lines(systems):
        raise UsageError(
            f"{' and '.join(system.name for system in systems)} may hold one output a line. Add "
            "--document-per-line to pair their lines, or --no-document-per-line to take each as one text."
        )
    return systems


def _may_be_lines(systems: Sequence[_Given]) -> bool:
    """Whether they are plain text files of about as many lines, as a test set's outputs are saved."""
    files = [
        item.content.splitlines()
        for system in systems
        if system.whole
        and isinstance(item := system.items[0], Passage)
        and item.path
        and not item.source_map.maps
    ]
    if len(files) < len(systems):
        return False
    sizes = [len(lines) for lines in files]
    # A system that stopped early has fewer lines. Drafts often differ by a paragraph, but seldom have so many.
    if min(sizes) < (3 if len(set(sizes)) == 1 else 30):
        return False
    # Blank lines between paragraphs, hard wraps and one sentence a line are all signs of a draft.
    return any(
        3 * sum(not line.strip() for line in lines) < len(lines)
        and 3 * sum(ends_sentence(line) for line in lines) > 2 * len(lines)
        and 2 * sum(bool(_SENTENCE_BREAK.search(line)) for line in lines) > len(lines)
        for lines in files
    )


def compare(
    paths: Sequence[str],
    texts: Systems | None,
    options: RunOptions,
    *,
    by: str | None,
    pair_by: str | None,
    baseline: str | None,
    html: Path | None,
) -> list[System] | list[Revision]:
    from . import page

    if html:
        inputs.check_output(html, paths, options.model)
    rows: list[System] | list[Revision]
    with Scorer(**vars(options)) as scorer:
        systems, lines = _gathered(paths, texts, by, options.part(ReadOptions)), options.sentence_per_line
        if baseline is not None:
            if baseline not in (names := [system.name for system in systems]):
                raise UsageError(
                    f"No system is called {baseline!r}. Give --baseline one of: {', '.join(names)}."
                )
            systems.insert(0, systems.pop(names.index(baseline)))
        if len(systems) == 2 and not pair_by and all(system.whole for system in systems):
            rows = compare_drafts(scorer, systems[0].items[0], systems[1].items[0], lines=lines)
            drawn = html and page.of_drafts(rows[0])
        else:
            outputs = _assessed(scorer, systems, pair_by, lines)
            rows = compared(outputs)
            drawn = html and page.of_systems(rows, outputs)
    if html and drawn:
        with replacing(html) as draft:
            draft.write_text(drawn, encoding="utf-8", errors="backslashreplace", newline="\n")
    return rows
