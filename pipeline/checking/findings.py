"""What a check finds."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..explanation.results import ExplainedSentence
from ..options import UNNAMED

FAULTS = {
    "stray": "The sentence is off the subject.",
    "gap": "A step is missing before the sentence.",
    "order": "The sentence is in the wrong place.",
    "repeat": "The sentence says again what was said.",
    "garbled": "The sentence makes no sense in itself.",
    "reference": "A pronoun or a connective has nothing to refer to.",
    "opening": "The text starts in mid-story.",
    "name": "The loaded facts know a name, and do not tie it to the text.",
    UNNAMED: "The sentence follows poorly, by a method that names no fault.",
}


class Finding(NamedTuple):
    """`where` places the sentence in words, if its file has no lines."""

    row: ExplainedSentence
    where: str | None

    @property
    def fault(self) -> str:
        return self.row.fault or UNNAMED

    @property
    def sentence(self) -> str:
        return " ".join(self.row.text.split())


@dataclass
class Outcome:
    """`checked` and `unjudged` count documents; `excluded` and `unchanged`, files or folders; `ignored`, marks."""

    findings: list[Finding] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    checked: int = 0
    unjudged: int = 0
    excluded: int = 0
    unchanged: int = 0
    ignored: int = 0
    allow_empty: bool = False

    def problems(self) -> list[str]:
        """Why the findings may not be all that there is to find."""
        if self.failures or self.checked or not self.unjudged or self.allow_empty:
            return self.failures
        return ["Nothing could be checked. Give English prose of two or more sentences, or --allow-empty."]

    def summary(self) -> str:
        marks = _counted(len(self.findings), "mark") if self.findings else "No marks"
        found = (
            f"{marks} in {_counted(self.checked, 'document')}." if self.checked else "Nothing was checked."
        )
        passed = [
            f"{_counted(count, noun)} {why}"
            for count, noun, why in (
                (self.unjudged, "document", "that could not be judged"),
                (self.excluded, "path", "excluded"),
                (self.unchanged, "file", "unchanged"),
                (self.ignored, "mark", "ignored"),
            )
            if count
        ]
        return f"{found} Passed over: {', '.join(passed)}." if passed else found


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
