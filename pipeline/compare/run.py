"""Running `compare`: sort the documents into systems or two drafts, and score them."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, UsageError
from ..explain.run import explain_batch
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
from .drafts import drafts_page, revision_row
from .results import Revision, System
from .systems import Output, SystemOutputs, system_rows, systems_page

log = logging.getLogger("coherence")
# More means that `by` names something like an id.
_MAX_SYSTEMS = 200
_SENTENCE_BREAK = re.compile(r"[.!?]\W* \W*\w|<n>")


class _Group(NamedTuple):
    """One system's documents. `is_single` says that it is one text, not a collection that happens to hold one."""

    name: str
    items: list[Item]
    is_single: bool = False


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
    if html:
        inputs.check_output(html, paths, options.model)
    reading, lines = options.part(ReadOptions), options.sentence_per_line
    rows: list[System] | list[Revision]
    with Scorer(**vars(options)) as scorer:
        groups = (
            _group_by(list(inputs.read(paths, reading, texts)), by) if by else _read(paths, texts, reading)
        )
        if baseline is not None:
            if baseline not in (names := [group.name for group in groups]):
                raise UsageError(
                    f"No system is called {baseline!r}. Give --baseline one of: {', '.join(names)}."
                )
            groups.insert(0, groups.pop(names.index(baseline)))
        if len(groups) == 2 and not pair_by and all(group.is_single for group in groups):
            rows = [compare_drafts(scorer, [group.items[0] for group in groups], lines=lines)]
            page = partial(drafts_page, rows[0])
        else:
            systems = _score(scorer, groups, pair_by, lines)
            rows = system_rows(systems)
            page = partial(systems_page, rows, systems)
    if html:
        with replacing(html) as temporary:
            temporary.write_text(page(), encoding="utf-8", errors="backslashreplace", newline="\n")
    return rows


def compare_systems(
    scorer: Scorer, items: Sequence[Item], by: str, pair_by: str | None = None, *, lines: bool = False
) -> list[System]:
    """The systems that the field `by` names. They may share ids, so do not pass the items through `distinct`."""
    return system_rows(_score(scorer, _group_by(items, by), pair_by, lines))


def compare_drafts(scorer: Scorer, drafts: Sequence[Item], *, lines: bool = False) -> Revision:
    """Of two drafts. One that cannot be read or scored raises InputError."""
    explain = partial(explain_batch, shuffle_test=False, hidden_marks=True)
    explanations = list(map_documents(scorer, explain, _input(drafts, lines), "Explaining"))
    if failures := [draft.reason or "" for draft in explanations if draft.status == "error"]:
        raise InputError("\n".join(failures))
    return revision_row(*explanations)


def _input(items: Sequence[Item], lines: bool) -> Input:
    return Input(items, any(isinstance(item, Passage) for item in items), lines)


def _score(scorer: Scorer, groups: Sequence[_Group], pair_by: str | None, lines: bool) -> list[SystemOutputs]:
    if empty := [group.name for group in groups if not group.items]:
        raise InputError(f"{empty[0]} has no documents. Give each system at least one.")
    if pair_by:
        _require_field([item for group in groups for item in group.items], pair_by, "--pair-by")
    # Single texts are versions of one input, whatever their files are called.
    all_single = all(group.is_single for group in groups)
    members = [
        (number, item)
        for number, (_, items, _) in enumerate(groups)
        for item in ([_with_field(item, pair_by) for item in items] if pair_by else inputs.distinct(items))
    ]
    outputs: list[list[Output]] = [[] for _ in groups]
    assessments = map_documents(scorer, assess_batch, _input([item for _, item in members], lines))
    for (number, item), assessment in zip(members, assessments, strict=True):
        key = "text" if all_single else _field(item, pair_by) if pair_by else item.id
        outputs[number].append(Output.of(assessment, key))
    if len({row.signature for own in outputs for _, row, _ in own if row.score is not None}) > 1:
        log.warning(
            "The graphs were built with different settings or facts, so their scores may not compare."
        )
    return [SystemOutputs(group.name, own) for group, own in zip(groups, outputs, strict=True)]


def _field(item: Item, name: str) -> str | None:
    """As text, so that 7 in JSON pairs with 7 in a CSV file and 7.0 in a workbook."""
    fields = {"id": item.id} | ({} if isinstance(item, Unreadable) else dict(item.fields))
    value = fields.get(name, next((fields[key] for key in fields if fold(key) == fold(name)), None))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else str(value).strip() or None


def _require_field(items: Sequence[Item], name: str, flag: str) -> None:
    if any(_field(item, name) for item in items):
        return
    readable = [item for item in items if not isinstance(item, Unreadable)]
    if items and not readable and isinstance(items[0], Unreadable):
        raise InputError(items[0].reason)
    known = ", ".join(list(dict.fromkeys(key for item in readable for key in item.fields))[:20])
    fix = f"Give {flag} one of: {known}." if known else f"{flag} needs records with fields."
    raise UsageError(f"No document has a value for {name!r}. {fix}")


def _with_field(item: Item, name: str) -> Item:
    """The item, or an error in its place if it lacks the field."""
    if isinstance(item, Unreadable) or _field(item, name):
        return item
    return Unreadable(item.id, "", f"{item.id} has no {name!r}. Add one, or remove the record.")


def _group_by(items: Sequence[Item], by: str) -> list[_Group]:
    """Records that name no system come last, as one more, so that they are counted."""
    _require_field(items, by, "--by")
    members: dict[str | None, list[Item]] = {}
    for item in items:
        members.setdefault(_field(item, by), []).append(_with_field(item, by))
    groups = [_Group(name, own) for name, own in members.items() if name]
    if not 2 <= len(groups) <= _MAX_SYSTEMS:
        raise UsageError(
            f"{by!r} has {len(groups):,} distinct value(s), and compare takes from 2 to {_MAX_SYSTEMS} systems. "
            "Give --by the field that names each document's system."
        )
    return groups + ([_Group(f"(no {by})", members[None])] if None in members else [])


def _read(paths: Sequence[str], texts: Systems | None, reading: ReadOptions) -> list[_Group]:
    """A group for each path, and for each member of `texts`."""
    groups = [_read_path(path, reading) for path in paths]
    if texts is not None and not isinstance(texts, Mapping):
        texts = {
            str(number): given for number, given in enumerate([texts] if is_one_text(texts) else texts, 1)
        }
    for name, given in (texts or {}).items():
        is_single = is_one_text(given) or not isinstance(given, Iterable)
        items = inputs.read([], reading, {str(name): given} if is_single else given)
        groups.append(_Group(str(name), list(items), is_single))
    if len(groups) < 2:
        raise UsageError("Give two drafts, two or more systems, or one file with --by FIELD.")
    if reading.document_per_line is None and not reading.sentence_per_line and _may_be_one_per_line(groups):
        raise UsageError(
            f"{' and '.join(group.name for group in groups)} may hold one output a line. Add "
            "--document-per-line to pair their lines, or --no-document-per-line to take each as one text."
        )
    return groups


def _read_path(path: str, reading: ReadOptions) -> _Group:
    items = list(inputs.read([path], reading))
    if len(items) != 1 or Path(path).is_dir():
        return _Group(path, items)
    [item] = items
    if isinstance(item, Unreadable):
        raise InputError(item.reason)
    # A record has no source of its own.
    if isinstance(item, Passage) and (
        item.source is not None or format_by_name(Path(path)) in ("word", "pdf")
    ):
        return _Group(path, [replace(item, id=path)], is_single=True)
    return _Group(path, items)


def _may_be_one_per_line(groups: Sequence[_Group]) -> bool:
    """Whether they are plain text files of about as many lines, as a test set's outputs are saved."""
    singles = [group.items[0] for group in groups if group.is_single]
    plain = [item for item in singles if isinstance(item, Passage) and item.path and not item.source_map.maps]
    if len(plain) < len(groups):
        return False
    files = [item.content.splitlines() for item in plain]
    sizes = set(map(len, files))
    # A system that stopped early has fewer lines. Drafts often differ by a paragraph, but seldom have so many.
    if min(sizes) < (3 if len(sizes) == 1 else 30):
        return False
    # Blank lines between paragraphs, hard wraps and one sentence a line are all signs of a draft.
    return any(
        3 * sum(not line.strip() for line in lines) < len(lines)
        and 3 * sum(ends_sentence(line) for line in lines) > 2 * len(lines)
        and 2 * sum(bool(_SENTENCE_BREAK.search(line)) for line in lines) > len(lines)
        for lines in files
    )
