"""Discourse markers, anaphors and disfluencies, found by regular expressions."""

import re

CONNECTIVES = (
    "However", "Therefore", "Instead", "As a result", "For example", "Nevertheless", "On the other hand",
    "In contrast", "Despite this", "Consequently", "For this reason", "Even so", "Otherwise", "Similarly",
    "On the contrary", "Because of this", "Thus", "Secondly", "For instance", "By contrast",
)  # fmt: skip
_WEAK_CONNECTIVES = (
    "But", "And", "So", "Yet", "Then", "Also", "Moreover", "Furthermore", "In addition", "Meanwhile", "Still",
    "Hence", "Likewise", "Conversely", "Nonetheless", "Besides", "Accordingly", "That is why", "After that",
)  # fmt: skip
_CONNECTIVE = re.compile(
    rf"^\W*({'|'.join(CONNECTIVES + _WEAK_CONNECTIVES)})\b|, (however|therefore|instead),", re.IGNORECASE
)
_ANAPHOR = re.compile(
    r"\b(?:he|she|they|it|him|her|them|his|its|their|this|these|those|such|the (?:former|latter|other|second))\b"
    r"|^\W*that\b",
    re.IGNORECASE,
)
STUTTER = re.compile(r"\b(\w+(?: \w+){0,4}),? \1\b", re.IGNORECASE)
UNFINISHED = re.compile(r"\b(the|an?|of|and|or|but|to|its|their|our)\W*$")


def is_disfluent(text: str) -> bool:
    return bool(STUTTER.search(text) or UNFINISHED.search(text))


def connective(text: str) -> str | None:
    found = _CONNECTIVE.search(text)
    return (found[1] or found[2]) if found else None


def anaphors(text: str) -> list[re.Match[str]]:
    """The pronouns and demonstratives of a sentence."""
    return list(_ANAPHOR.finditer(text))


def refers_back(text: str) -> bool:
    """Whether a sentence opens with a connective, or has a pronoun among its first words."""
    return bool(connective(text)) or any(
        text.count(" ", 0, anaphor.start()) < 3 for anaphor in anaphors(text)
    )
