"""What the fuzzer needs to know of a parser."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Target:
    """`check` gets an input and a scratch folder, and may raise nothing.

    `words` are spliced into inputs, because coverage cannot see inside a regular expression.
    """

    check: Callable[[bytes, Path], None]
    seeds: Sequence[bytes]
    words: Sequence[str] = ()


def numbered(*seeds: str) -> list[bytes]:
    """Seeds for a target whose first byte picks the format."""
    return [bytes([number]) + seed.encode() for number, seed in enumerate(seeds)]
