"""Words that lean on something said before, and signs that a sentence is broken."""

import re

CONNECTIVES = (
    "However", "Therefore", "Instead", "As a result", "For example", "Nevertheless", "On the other hand",
    "In contrast", "Despite this", "Consequently", "For this reason", "Even so", "Otherwise", "Similarly",
    "On the contrary", "Because of this", "Thus", "Secondly", "For instance", "By contrast",
)  # fmt: skip
_LOOSER = (
    "But", "And", "So", "Yet", "Then", "Also", "Moreover", "Furthermore", "In addition", "Meanwhile", "Still",
    "Hence", "Likewise", "Conversely", "Nonetheless", "Besides", "Accordingly", "That is why", "After that",
)  # fmt: skip
_CONNECTIVE = re.compile(
    rf"^\W*({'|'.join(CONNECTIVES + _LOOSER)})\b|, (however|therefore|instead),", re.IGNORECASE
)
_POINTER = re.compile(
    r"\b(?:he|she|they|it|him|her|them|his|its|their|this|these|those|such|the (?:former|latter|other|second))\b"
    r"|^\W*that\b",
    re.IGNORECASE,
)
STUTTER = re.compile(r"\b(\w+(?: \w+){0,4}),? \1\b", re.IGNORECASE)
UNFINISHED = re.compile(r"\b(the|an?|of|and|or|but|to|its|their|our)\W*$")


def is_plainly_broken(text: str) -> bool:
    return bool(STUTTER.search(text) or UNFINISHED.search(text))


def connective(text: str) -> str | None:
    found = _CONNECTIVE.search(text)
    return (found[1] or found[2]) if found else None


def pointers(text: str) -> list[re.Match[str]]:
    """The pronouns and demonstratives of a sentence."""
    return list(_POINTER.finditer(text))


def leans_back(text: str) -> bool:
    """Whether a sentence opens with a connective, or has a pronoun among its first words."""
    return bool(connective(text)) or any(
        text.count(" ", 0, pointer.start()) < 3 for pointer in pointers(text)
    )
