"""What a command is given, as one stream of texts and ready-made graphs."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path

from xxhash import xxh3_128_intdigest

from ..errors import InputError, UsageError
from ..graph import GraphWithMeta
from ..graph.exports import is_export, read_export
from ..options import File, Texts
from ..readers import Passage, ReadOptions, Unreadable, read_records, read_texts
from ..readers.files import files_in
from ..readers.records import given_text, read_given
from ..readers.streams import is_pipe, with_pauses
from ..readers.text import count_words, looks_english
from ..runtime.files import check_writable

log = logging.getLogger("coherence")
Item = Passage | Unreadable | GraphWithMeta
# Enough text to fill the parser's batches, and little enough that rows come out as a run goes.
_BATCH_CHARACTERS = 80_000
_BATCH_DOCUMENTS = 200
_MOST_WARNINGS = 10
_SIDES = ("better", "worse")
# The field that marks a text as one side of a rated pair.
_SIDE = "pair_side"


def has_texts(paths: Sequence[str], texts: Texts | None = None) -> bool:
    """Whether anything needs parsing. Exported graphs need neither the parser nor the database."""
    return texts is not None or not all(map(is_export, paths))


def read(paths: Sequence[str], reading: ReadOptions, texts: Texts | None = None) -> Iterator[Item]:
    """A path that is missing fails here, before any work is done."""
    if not paths and texts is None:
        raise UsageError("Nothing to read. Give files or folders, or in Python `texts=`.")
    streams: list[Iterable[Item]] = []
    for exported, group in groupby(paths, is_export):
        alike = list(group)
        streams += map(read_export, map(Path, alike)) if exported else [read_texts(alike, reading)]
    return chain(*streams, () if texts is None else read_given(texts, reading))


def check_output(output: Path, paths: Sequence[str], *others: File | None) -> None:
    """Refuse to write over anything that the run reads: `paths`, the files in their folders, and `others`."""

    def inputs() -> Iterator[str | Path]:
        yield from (Path(other) for other in others if other)
        for path in paths:
            if not Path(path).is_dir():
                yield "/dev/stdin" if path == "-" else path
            # An empty file is what an earlier run with no marks leaves.
            elif output.stat().st_size:
                yield from files_in(Path(path))

    check_writable(output, inputs())


def holds_pairs(path: str) -> bool:
    try:
        if is_export(path):
            return _SIDE in next(read_export(Path(path))).fields
        return Path(path).is_file() and set(_SIDES) <= next(read_records(Path(path)), {}).keys()
    except (InputError, StopIteration):
        return False


def read_pairs(paths: Sequence[str]) -> Iterator[Item]:
    """The better and then the worse text of each rated pair."""
    for path in paths:
        if is_export(path):
            sides = list(read_export(Path(path)))
            if [built.fields.get(_SIDE) for built in sides] != [*_SIDES] * (len(sides) // 2):
                raise InputError(
                    f"{path} does not hold whole pairs. Export a file of `better` and `worse` texts."
                )
            yield from sides
            continue
        for number, record in enumerate(read_records(Path(path)), 1):
            for side in _SIDES:
                content = record.get(f"{side}_sentences") or record.get(side)
                if content is None:
                    raise InputError(
                        f"{path}, record {number}, has no {side!r}. A pair needs `better` and `worse`."
                    )
                text = given_text(f"{Path(path).name}:{number}:{side}", content)
                yield replace(text, fields={_SIDE: side}) if isinstance(text, Passage) else text


def distinct(items: Iterable[Item], corpus: str | None = None) -> Iterator[Item]:
    """The items, in `corpus` if one is named, with an error in place of any whose id has been used."""
    seen: set[int] = set()
    for item in items:
        key = xxh3_128_intdigest(item.id.encode(errors="surrogatepass"))
        if key in seen:
            reason = (
                f"The id {item.id!r} is repeated. Give each document its own id, or score them in two runs."
            )
            yield Unreadable(item.id, "", reason)
        else:
            yield replace(item, corpus=corpus) if corpus and isinstance(item, Passage) else item
        seen.add(key)


def _with_warnings(items: Iterable[Item]) -> Iterator[Item]:
    """The items, with warnings about the first few that are not English, or mostly not prose."""
    foreign = unread = 0
    for item in items:
        if isinstance(item, Passage) and not looks_english(item.content):
            foreign += 1
            if foreign <= _MOST_WARNINGS:
                log.warning("%s does not look like English, so its score means little.", item.id)
        if isinstance(item, Passage) and item.skipped and sum(item.skipped) > count_words(item.content):
            unread += 1
            if unread <= _MOST_WARNINGS:
                log.warning(
                    "Most of the text of %s is in tables or code blocks, which are not scored.", item.id
                )
        yield item
    if foreign > _MOST_WARNINGS:
        log.warning("In all, %d documents do not look like English.", foreign)
    if unread > _MOST_WARNINGS:
        log.warning("In all, %d documents are mostly tables or code blocks.", unread)


def batches(items: Iterable[Item], *, piped: bool = False) -> Iterator[list[Item]]:
    """From a pipe, an empty batch says that nothing more is at hand for the moment."""
    batch: list[Item] = []
    size = 0
    for item in with_pauses(_with_warnings(items), _BATCH_DOCUMENTS) if piped else _with_warnings(items):
        if item is not None:
            batch.append(item)
        if isinstance(item, GraphWithMeta):
            size += sum(len(sentence.text) for sentence in item.graph.sentences)
        elif isinstance(item, Passage):
            size += len(item.content)
        if batch and (item is None or size >= _BATCH_CHARACTERS or len(batch) == _BATCH_DOCUMENTS):
            yield batch
            batch, size = [], 0
        if item is None:
            yield []
    if batch:
        yield batch


@dataclass(frozen=True)
class Input:
    """The documents of one run. `lines` says that each line of a text was taken as a sentence.

    `corpus` is the name that the user gave.
    """

    items: Iterable[Item]
    has_texts: bool = True
    lines: bool = False
    piped: bool = False
    corpus: str | None = None

    @classmethod
    def of(
        cls, paths: Sequence[str], texts: Texts | None, reading: ReadOptions, corpus: str | None = None
    ) -> "Input":
        items = distinct(read(paths, reading, texts), corpus)
        return cls(
            items, has_texts(paths, texts), reading.sentence_per_line, any(map(is_pipe, paths)), corpus
        )

    def batches(self) -> Iterator[list[Item]]:
        return batches(self.items, piped=self.piped)
