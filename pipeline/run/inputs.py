"""What a command is given, as one stream of texts and ready-made graphs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path

from xxhash import xxh3_128_intdigest

from ..errors import InputError, UsageError
from ..exports.reading import is_export, read_export
from ..graph.built import Built
from ..options import RunOptions, Texts
from ..text.readers import Passage, ReadOptions, Unreadable, read_records, read_texts

Item = Passage | Unreadable | Built
# Enough text to fill the parser's batches, and little enough that rows come out as a run goes.
_CHUNK_CHARACTERS = 80_000
_CHUNK_DOCUMENTS = 200
_SIDES = ("better", "worse")
# The field that marks a text as one side of a rated pair.
_SIDE = "pair_side"


def _text(id: str, content: object, corpus: str = "texts") -> Passage | Unreadable:
    if isinstance(content, str):
        return Passage(id, corpus, content)
    if isinstance(content, Sequence) and all(isinstance(sentence, str) for sentence in content):
        return Passage(id, corpus, "\n".join(content), tuple(content))
    return Unreadable(id, corpus, f"{id} is {type(content).__name__}. Give a string or a list of sentences.")


def _given(texts: Texts, options: RunOptions) -> Iterator[Item]:
    named: Iterable[tuple[object, object]]
    named = (
        texts.items()
        if isinstance(texts, Mapping)
        else enumerate([texts] if isinstance(texts, str) else texts, 1)
    )
    for id, content in named:
        lines = options.sentence_per_line and isinstance(content, str)
        yield _text(str(id), str(content).splitlines() if lines else content)


def has_texts(paths: Sequence[str], texts: Texts | None = None) -> bool:
    """Whether anything needs parsing. Exported graphs need neither the parser nor the database."""
    return texts is not None or not all(map(is_export, paths))


def read(paths: Sequence[str], options: RunOptions, texts: Texts | None = None) -> Iterator[Item]:
    """A path that is missing fails here, before any work is done."""
    if not paths and texts is None:
        raise UsageError("Nothing to read. Give files or folders, or in Python `texts=`.")
    reading = ReadOptions(options.text_column, options.id_column, options.sentence_per_line)
    streams: list[Iterable[Item]] = []
    for exported, group in groupby(paths, is_export):
        own = list(group)
        streams += map(read_export, map(Path, own)) if exported else [read_texts(own, reading)]
    return chain(*streams, () if texts is None else _given(texts, options))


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
                text = _text(f"{Path(path).name}:{number}:{side}", content)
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


def chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    chunk: list[Item] = []
    size = 0
    for item in items:
        chunk.append(item)
        if isinstance(item, Built):
            size += sum(len(sentence.text) for sentence in item.graph.sentences)
        elif isinstance(item, Passage):
            size += len(item.content)
        if size >= _CHUNK_CHARACTERS or len(chunk) == _CHUNK_DOCUMENTS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
