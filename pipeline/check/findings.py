"""What a check finds."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..explain.results import ExplainedSentence
from ..options import UNNAMED


class Fault(NamedTuple):
    about: str
    fix: str


FAULTS = {
    "stray": Fault("The sentence is off the subject.", "Cut it, or say how it bears on the rest."),
    "gap": Fault("A step is missing before the sentence.", "Add the step that leads to it."),
    "order": Fault("The sentence is in the wrong place.", "Move it to after what it follows from."),
    "repeat": Fault("The sentence says again what was said.", "Cut it, or merge the two."),
    "garbled": Fault("The sentence makes no sense in itself.", "Finish it, or write it anew."),
    "reference": Fault("A pronoun or a connective has nothing to refer to.", "Name what it refers to."),
    "opening": Fault("The text starts in mid-story.", "Introduce the subject first."),
    "name": Fault(
        "The loaded facts know a name, and do not tie it to the text.",
        "Check the name, or say how it bears on the rest.",
    ),
    UNNAMED: Fault(
        "The sentence follows poorly, by a method that names no fault.", "Tie it to what comes before."
    ),
}


def unwrapped(text: str) -> str:
    return " ".join(text.split())


class Finding(NamedTuple):
    """`where` places the sentence in words, if its file has no lines. `occurrence` numbers its copies there."""

    row: ExplainedSentence
    where: str | None
    occurrence: int

    @property
    def fault(self) -> str:
        return self.row.fault or UNNAMED

    @property
    def sentence(self) -> str:
        return unwrapped(self.row.text)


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
