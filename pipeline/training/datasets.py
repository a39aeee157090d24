"""What `train` is given: documents, rated texts or pairs, split into train and dev; and word vectors."""

import gzip
import logging
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import numpy as np
import xxhash
from numpy.typing import NDArray

from ..errors import InputError, UsageError
from ..evaluation.tasks import rating_of
from ..graph import DocumentGraph, GraphWithMeta
from ..models.base import Method, compare, seeded_rng, shuffles
from ..readers import ReadOptions, Unreadable
from ..scoring import inputs

log = logging.getLogger("coherence")
Pair = tuple[DocumentGraph, DocumentGraph]  # better, worse
Build = Callable[[Iterable[inputs.Item]], Iterable[GraphWithMeta | Unreadable]]
SHUFFLES = 20
# Enough to tell epochs apart, and few enough to take a small part of one.
_MAX_DEV = 300
_PAIRS_PER_TEXT, _MIN_GROUPS = 4, 3
_RATING_WORDS = ("coherence", "rating", "score", "grade", "quality")
# word2vec files list the commonest words first. Of the rest, only the training corpus's are kept.
_COMMONEST = 200_000
_WIDEST, _LONGEST_WORD, _LONGEST_LINE = 10_000, 10_000, 1 << 20


class Rated(NamedTuple):
    graph: DocumentGraph
    rating: float
    group: str


@dataclass(frozen=True)
class Dataset:
    """Coherent documents, to be ranked above their shuffles; or pairs, and the rated texts that they are from."""

    documents: Sequence[DocumentGraph] = ()
    pairs: Sequence[Pair] = ()
    rated: Sequence[Rated] = ()

    @classmethod
    def of_pairs(cls, pairs: Sequence[Pair]) -> "Dataset":
        rated = [Rated(pair[side], 1.0 - side, str(i)) for i, pair in enumerate(pairs) for side in (0, 1)]
        return cls(pairs=pairs, rated=rated)

    @classmethod
    def of_rated(cls, texts: Sequence[Rated], seed: int) -> "Dataset":
        """A few pairs for each text, within its group."""
        rng, groups = seeded_rng(seed, "pairs"), rated_groups(texts)
        pairs = []
        for group in groups:
            shuffled = rng.sample(group, len(group))
            for i, text in enumerate(shuffled):
                for other in shuffled[i + 1 : i + 1 + _PAIRS_PER_TEXT]:
                    better, worse = (text, other) if text.rating > other.rating else (other, text)
                    if better.rating > worse.rating:
                        pairs.append((better.graph, worse.graph))
        return cls(pairs=pairs, rated=[text for group in groups for text in group])

    def __len__(self) -> int:
        return len(self.documents) + len(self.pairs)

    def graphs(self) -> list[DocumentGraph]:
        return [*self.documents, *(graph for pair in self.pairs for graph in pair)]

    def split(self, seed: int) -> tuple["Dataset", "Dataset"]:
        """Hold out a tenth. A document that is listed twice, to weigh more, stays on one side."""
        distinct = list(dict.fromkeys(graph.sentences for graph in self.documents))
        size = len(distinct) + len(self.pairs)
        if size < 2:
            raise InputError(
                f"Training needs at least 2 usable documents or pairs, and found {size}. Give more."
            )
        held = set(seeded_rng(seed, "dev").sample(range(size), min(max(size // 10, 1), _MAX_DEV)))
        if self.pairs:
            train = Dataset.of_pairs([pair for i, pair in enumerate(self.pairs) if i not in held])
            return train, Dataset.of_pairs([self.pairs[i] for i in sorted(held)])
        texts = {distinct[i] for i in held}
        train = Dataset([graph for graph in self.documents if graph.sentences not in texts])
        return train, Dataset([graph for graph in self.documents if graph.sentences in texts])

    def accuracy(self, method: Method) -> float:
        """The percentage of pairs, and of shuffles, in which the better text scores higher."""
        signs = [
            compare(method.value(better), method.value(worse)).reshape(1) for better, worse in self.pairs
        ]
        for graph in self.documents:
            orders = shuffles(len(graph), SHUFFLES, seeded_rng(0, graph.document.id))
            values = method.values(graph, [range(len(graph)), *orders])
            signs.append(compare(values[0], values[1:]))
        return 100 * float(np.mean(np.concatenate(signs) > 0))

    def digest(self) -> str:
        hashed = xxhash.xxh3_64()
        for graph in self.graphs():
            hashed.update(repr(([s.text for s in graph.sentences], graph.links)).encode())
        return hashed.hexdigest()


def rated_groups(texts: Sequence[Rated]) -> list[list[Rated]]:
    """The groups in which ratings differ."""
    groups = defaultdict(list)
    for text in texts:
        groups[text.group].append(text)
    return [group for group in groups.values() if np.ptp([text.rating for text in group])]


def _split_rated(texts: Sequence[Rated], seed: int) -> tuple[list[Rated], list[Rated]]:
    """Hold out a fifth of the groups, or of the texts where there are too few groups."""
    units = rated_groups(texts)
    if len(units) < _MIN_GROUPS:
        units = [[text] for unit in units for text in unit]
    units = seeded_rng(seed, "dev").sample(units, len(units))
    cut = max(1, round(len(units) / 5))
    dev, train = ([text for unit in side for text in unit] for side in (units[:cut], units[cut:]))
    if not rated_groups(train) or not rated_groups(dev):
        raise InputError(
            f"{len(texts)} usable rated texts are too few to learn from and to hold some out. "
            "Give more, with ratings that differ within a group."
        )
    return train, dev


class _Files:
    """The graphs of some files. A file that is named twice counts twice, and is parsed once."""

    def __init__(self, paths: Sequence[str], reading: ReadOptions, build: Build) -> None:
        if len(kinds := {inputs.holds_pairs(path) for path in paths}) > 1:
            raise UsageError(
                "Some files hold rated pairs and some hold documents. Train on one kind at a time."
            )
        self.paired = any(kinds)
        read = {
            path: list(build(inputs.read_pairs([path]) if self.paired else inputs.read([path], reading)))
            for path in dict.fromkeys(paths)
        }
        self.failed = sum(isinstance(item, Unreadable) for items in read.values() for item in items)
        # None stands for an unusable text, so that the sides of a pair stay together.
        self._items = [
            item if isinstance(item, GraphWithMeta) and len(item.graph) > 1 else None
            for path in paths
            for item in read[path]
        ]
        self.texts = [item for item in self._items if item]

    def dataset(self) -> Dataset:
        if not self.paired:
            return Dataset([text.graph for text in self.texts])
        sides = zip(self._items[::2], self._items[1::2], strict=True)
        return Dataset.of_pairs([(better.graph, worse.graph) for better, worse in sides if better and worse])

    def rated(self, rating_field: str, group_field: str | None) -> list[Rated]:
        if self.paired:
            raise UsageError("Pairs of `better` and `worse` are their own ratings. Leave out --rating-field.")
        if group_field and (lacking := [text.id for text in self.texts if group_field not in text.fields]):
            raise InputError(
                f"{lacking[0]} has no field {group_field!r}. Name the groups' field with --group-field."
            )
        return [
            Rated(text.graph, rating_of(text, rating_field), str(text.fields.get(group_field or "group")))
            for text in self.texts
        ]

    def warn_of_ratings(self) -> None:
        fields = self.texts[0].fields if self.texts and not self.paired else {}
        if names := [name for name in fields if any(word in name.lower() for word in _RATING_WORDS)]:
            log.warning(
                "Every text is taken as coherent. If %r holds ratings, add --rating-field to learn them.",
                names[0],
            )


def load_datasets(
    paths: Sequence[str],
    dev_paths: Sequence[str],
    reading: ReadOptions,
    build: Build,
    rating_field: str | None,
    group_field: str | None,
    seed: int,
) -> tuple[Dataset, Dataset, int]:
    """Train, dev, and how many inputs failed."""
    files, dev_files = _Files(paths, reading, build), _Files(dev_paths, reading, build)
    if rating_field:
        rated = files.rated(rating_field, group_field)
        sides = (
            (rated, dev_files.rated(rating_field, group_field)) if dev_paths else _split_rated(rated, seed)
        )
        train, dev = (Dataset.of_rated(side, seed) for side in sides)
    else:
        files.warn_of_ratings()
        train, dev = (files.dataset(), dev_files.dataset()) if dev_paths else files.dataset().split(seed)
    if not train or not dev:
        cause = "no document has two sentences or more"
        if rating_field:
            cause = "no two usable texts of a group differ in rating"
        raise InputError(f"{', '.join(dev_paths if train else paths)}: {cause}. Give more or longer texts.")
    return train, dev, files.failed + dev_files.failed


def _text_entries(file: BinaryIO) -> Iterator[tuple[bytes, NDArray[np.float32]]]:
    for line in filter(bytes.strip, iter(lambda: file.readline(_LONGEST_LINE), b"")):
        word, *numbers = line.split()
        yield word, np.array(numbers, np.float32)


def _binary_entries(file: BinaryIO, count: int, width: int) -> Iterator[tuple[bytes, NDArray[np.float32]]]:
    for _ in range(count):
        word = bytearray()
        while (byte := file.read(1)) not in (b" ", b""):
            word += byte
            if len(word) > _LONGEST_WORD:
                raise ValueError(f"a word of more than {_LONGEST_WORD:,} bytes")
        yield bytes(word).strip(), np.frombuffer(file.read(4 * width), "<f4")


def read_word2vec(path: Path, wanted: Collection[str]) -> tuple[dict[str, int], NDArray[np.float32]]:
    """Each word's row, and the vectors, from word2vec's text or binary layout, plain or gzipped."""
    row: dict[str, int] = {}
    vectors: list[NDArray[np.float32]] = []
    try:
        with cast(BinaryIO, (gzip.open if path.suffix == ".gz" else open)(path, "rb")) as file:
            count, width = map(int, file.readline(100).removeprefix(b"\xef\xbb\xbf").split())
            if not 0 < width <= _WIDEST:
                raise ValueError(f"a width of {width}, and the limit is {_WIDEST:,}")
            start = file.tell()
            first = file.readline(_LONGEST_LINE).split()[1:]
            file.seek(start)
            is_text = len(first) == width and all(number.isascii() for number in first)
            entries = _text_entries(file) if is_text else _binary_entries(file, count, width)
            found = 0
            for found, (raw, vector) in enumerate(entries, 1):
                if len(vector) != width or not (np.abs(vector) <= np.finfo(np.float16).max).all():
                    raise ValueError(f"entry {found} is not {width} numbers")
                word = raw.decode(errors="replace")
                if found <= _COMMONEST or word in wanted:
                    row[word] = len(vectors)
                    vectors.append(vector)
        if found < count:
            raise ValueError(f"it ends after {found:,} of its {count:,} words")
        return row, np.stack(vectors)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read as word2vec vectors ({error}). "
            "Give a whole text or binary file whose first line is the number of words and their width."
        ) from None
