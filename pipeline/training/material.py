"""What `train` is given, as examples to learn from and examples to hold out."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ..errors import InputError, UsageError
from ..evaluation.trials import rating_of
from ..graph import GraphWithMeta
from ..models import ratings
from ..models.examples import Examples
from ..models.ratings import Rated
from ..readers import ReadOptions, Unreadable
from ..scoring import inputs

log = logging.getLogger("coherence")
Build = Callable[[Iterable[inputs.Item]], Iterable[GraphWithMeta | Unreadable]]
_RATING_WORDS = ("coherence", "rating", "score", "grade", "quality")


@dataclass(frozen=True)
class Side:
    """`rated` holds the texts behind the examples' pairs."""

    examples: Examples
    rated: Sequence[Rated] = ()


def _read(
    paths: Sequence[str], reading: ReadOptions, build: Build
) -> tuple[list[GraphWithMeta | None], bool, int]:
    """Each input, or None if it is unusable; whether they are pairs; how many failed. A file is read once."""
    pairs = {inputs.holds_pairs(path) for path in paths}
    if len(pairs) > 1:
        raise UsageError("Some files hold rated pairs and some hold documents. Train on one kind at a time.")
    read: dict[str, list[GraphWithMeta | None]] = {}
    failed = 0
    for path in dict.fromkeys(paths):
        items = inputs.read_pairs([path]) if True in pairs else inputs.read([path], reading)
        built = list(build(items))
        failed += sum(not isinstance(made, GraphWithMeta) for made in built)
        read[path] = [
            made if isinstance(made, GraphWithMeta) and len(made.graph) > 1 else None for made in built
        ]
    return [made for path in paths for made in read[path]], True in pairs, failed


def _of_pairs(examples: Examples) -> Side:
    sides = (
        (graph, 1.0 - side, str(i))
        for i, pair in enumerate(examples.pairs)
        for side, graph in enumerate(pair)
    )
    return Side(examples, [Rated(*text) for text in sides])


def _of_rated(texts: Sequence[Rated], seed: int) -> Side:
    return Side(
        Examples(pairs=ratings.pairs(texts, seed)),
        [text for group in ratings.grouped(texts) for text in group],
    )


def _rated(texts: Sequence[GraphWithMeta], rating_field: str, group_field: str | None) -> list[Rated]:
    if group_field and (lacking := [text.id for text in texts if group_field not in text.fields]):
        raise InputError(
            f"{lacking[0]} has no field {group_field!r}. Name the groups' field with --group-field."
        )
    return [
        Rated(text.graph, rating_of(text, rating_field), str(text.fields.get(group_field or "group")))
        for text in texts
    ]


def _warn_of_ratings(texts: Sequence[GraphWithMeta]) -> None:
    names = (name for text in texts[:1] for name in text.fields)
    if name := next((name for name in names if any(word in name.lower() for word in _RATING_WORDS)), None):
        log.warning(
            "Every text is taken as coherent. If %r holds ratings, add --rating-field to learn them.", name
        )


def gather(
    paths: Sequence[str],
    dev_paths: Sequence[str],
    reading: ReadOptions,
    build: Build,
    rating_field: str | None,
    group_field: str | None,
    seed: int,
) -> tuple[Side, Side, int]:
    """What to learn from, what to hold out, and how many inputs failed."""
    read = [_read(side, reading, build) for side in (paths, dev_paths)]
    texts = [[made for made in built if made] for built, _, _ in read]
    if rating_field:
        if any(paired for _, paired, _ in read):
            raise UsageError("Pairs of `better` and `worse` are their own ratings. Leave out --rating-field.")
        rated = [_rated(side, rating_field, group_field) for side in texts]
        train, dev = (
            _of_rated(side, seed) for side in (rated if dev_paths else ratings.split(rated[0], seed))
        )
    else:
        if not read[0][1]:
            _warn_of_ratings(texts[0])
        examples = [
            Examples(
                pairs=[(a.graph, b.graph) for a, b in zip(built[::2], built[1::2], strict=True) if a and b]
            )
            if paired
            else Examples([text.graph for text in usable])
            for (built, paired, _), usable in zip(read, texts, strict=True)
        ]
        train, dev = map(_of_pairs, examples if dev_paths else examples[0].split(seed))
    if not train.examples or not dev.examples:
        empty = ", ".join(dev_paths if train.examples else paths)
        lack = "no two usable texts of a group differ in rating" if rating_field else None
        raise InputError(
            f"{empty}: {lack or 'no document has two sentences or more'}. Give more or longer texts."
        )
    return train, dev, sum(failed for _, _, failed in read)
