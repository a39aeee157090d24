"""The options that commands share, with their defaults and their choices."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from typing import TypedDict, TypeVar

from .errors import UsageError

Part = TypeVar("Part")
File = str | PathLike[str]
Files = File | Sequence[File]
# Texts held in memory: one, several, by id, or a frame. Each is a string, its sentences, a chat or a record.
Texts = str | Iterable[object]
# What to compare: each is one draft, or a system's texts. They are numbered from 1 unless given by name.
Systems = Iterable[Texts] | Mapping[str, Texts]
# What a mark is called if its method names no fault.
UNNAMED = "weak"
# Each scales the strength below which a model marks a sentence.
STRICTNESS = {"low": 0.4, "normal": 1.0, "high": 1.75}

CHOICES = {
    "method": ("rgcn", "reachability", "entity-graph", "grid"),
    "projection": ("unweighted", "weighted", "roles"),
    "paths": ("all", "best", "last"),
    "match": ("exact", "partial", "head"),
    "relatedness": ("specific", "paper"),
    "device": ("auto", "cpu", "cuda"),
    "backend": ("torch", "dgl"),
    "architecture": ("edge-aware", "paper"),
    "without": ("adjacent", "entity", "knowledge"),
    "strictness": tuple(STRICTNESS),
    "task": ("shuffle", "insertion", "pairs", "ratings", "faults"),
    "to": ("dgl", "npz", "graphml"),
}


class ColumnKeywords(TypedDict, total=False):
    text_column: str | None
    id_column: str | None
    context_column: str | None
    sentence_per_line: bool
    document_per_line: bool | None


class ReadKeywords(ColumnKeywords, total=False):
    jobs: int | None


class GraphKeywords(ReadKeywords, total=False):
    knowledge: bool
    match: str
    relatedness: str


class DeviceKeywords(GraphKeywords, total=False):
    device: str
    backend: str


class TuningKeywords(DeviceKeywords, total=False):
    projection: str
    distance: bool
    paths: str
    coreference: bool


class MethodKeywords(TuningKeywords, total=False):
    method: str | None
    model: File | None


def check_choice(name: str, value: object) -> None:
    if value not in CHOICES[name]:
        raise UsageError(f"{name} is {value!r}. Choose from: {', '.join(CHOICES[name])}.")


@dataclass(frozen=True)
class MethodOptions:
    # With no method, the model's is used, and with no model either, the RGCN.
    method: str | None = None
    model: File | None = None
    device: str = "auto"
    backend: str = "torch"
    projection: str = "roles"
    distance: bool = True
    paths: str = "all"
    coreference: bool = False
    strictness: str = "normal"


@dataclass(frozen=True)
class RunOptions(MethodOptions):
    """All that a caller chose, checked once. A stage is given only its `part`."""

    knowledge: bool = True
    match: str = "partial"
    relatedness: str = "specific"
    text_column: str | None = None
    id_column: str | None = None
    context_column: str | None = None
    sentence_per_line: bool = False
    document_per_line: bool | None = None
    jobs: int | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in CHOICES and (value is not None or field.default is not None):
                check_choice(field.name, value)
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"jobs is {self.jobs}. Give 1 or more, or leave it out to use every core.")

    def part(self, kind: type[Part]) -> Part:
        names = (field.name for field in fields(kind))  # type: ignore[arg-type]
        return kind(**{name: getattr(self, name) for name in names if hasattr(self, name)})


def listed(files: Files | None) -> list[str]:
    if files is None:
        return []
    return [str(files)] if isinstance(files, str | PathLike) else [str(file) for file in files]
