"""What `check` finds, and how it is written as SARIF 2.1.0 and as GitHub's workflow commands."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from xxhash import xxh3_64_hexdigest

from ..explain.results import ExplainedSentence
from ..options import UNNAMED

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# In a SARIF message, braces would be placeholders, and brackets a link.
_SARIF_ESCAPES = str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]", "\\": "\\\\"})
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# GitHub shows this many annotations of each level for a step, and silently drops the rest.
_MAX_ANNOTATIONS = 10

# Each fault's description, and its fix.
FAULTS = {
    "stray": ("The sentence is off the subject.", "Cut it, or say how it bears on the rest."),
    "gap": ("A step is missing before the sentence.", "Add the step that leads to it."),
    "order": ("The sentence is in the wrong place.", "Move it to after what it follows from."),
    "repeat": ("The sentence says again what was said.", "Cut it, or merge the two."),
    "garbled": ("The sentence makes no sense in itself.", "Finish it, or write it anew."),
    "reference": ("A pronoun or a connective has nothing to refer to.", "Name what it refers to."),
    "opening": ("The text starts in mid-story.", "Introduce the subject first."),
    "contradiction": (
        "The sentence is at odds with another.",
        "Check which is right, and correct the other.",
    ),
    "truncated": ("The sentence breaks off.", "Finish it."),
    "name": (
        "The loaded facts know a name, and do not tie it to the text.",
        "Check the name, or say how it bears on the rest.",
    ),
    UNNAMED: (
        "The sentence follows poorly, by a method that names no fault.",
        "Tie it to what comes before.",
    ),
}


class Finding(NamedTuple):
    """A marked sentence. `sentence` is its text on one line, and `occurrence` numbers its copies in the file."""

    row: ExplainedSentence
    fault: str
    sentence: str
    occurrence: int
    where: str | None  # Its place in words, if its file has no lines.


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
        marks = _plural(len(self.findings), "mark") if self.findings else "No marks"
        found = f"{marks} in {_plural(self.checked, 'document')}." if self.checked else "Nothing was checked."
        skipped = [
            f"{_plural(count, noun)} {why}"
            for count, noun, why in (
                (self.unjudged, "document", "that could not be judged"),
                (self.excluded, "path", "excluded"),
                (self.unchanged, "file", "unchanged"),
                (self.ignored, "mark", "ignored"),
            )
            if count
        ]
        return f"{found} Passed over: {', '.join(skipped)}." if skipped else found


def _plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _repository_root() -> Path:
    """Code hosts know a file by its path from the top of the repository, wherever the command ran."""
    here = Path.cwd().resolve()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def _relative(path: str, root: Path) -> Path:
    absolute = Path(path).resolve()
    return absolute.relative_to(root) if absolute.is_relative_to(root) else absolute


def _message(finding: Finding) -> str:
    where = f"{finding.where}: " if finding.where else ""
    return f"{where}{finding.row.note}\n“{finding.sentence}”"


def _sarif_rule(name: str, description: str, fix: str) -> dict[str, Any]:
    how = (
        f"If the mark is wrong, put a coherence-ignore comment before its paragraph, or use --ignore {name}."
    )
    return {
        "id": name,
        "shortDescription": {"text": description},
        "fullDescription": {"text": f"{description} {fix}"},
        "help": {"text": f"{fix} {how}"},
    }


def _sarif_result(finding: Finding, root: Path) -> dict[str, Any]:
    row, location, name = finding.row, dict[str, Any](), ""
    if row.path:
        path = _relative(row.path, root)
        name = path.as_posix()
        in_root = {"uri": quote(os.fsencode(name)), "uriBaseId": "SRCROOT"}
        location["physicalLocation"] = {
            "artifactLocation": {"uri": path.as_uri()} if path.is_absolute() else in_root
        }
    if row.path and row.line:
        start = {"startLine": row.line, "startColumn": row.column}
        end = {"endLine": row.end_line, "endColumn": row.end_column}
        location["physicalLocation"]["region"] = start | end
    else:
        location["logicalLocations"] = [{"name": finding.where or f"{row.id}:{row.line}:{row.column}"}]
    digest = xxh3_64_hexdigest(json.dumps([name, finding.fault, finding.sentence]).encode())
    return {
        "ruleId": finding.fault,
        "level": "warning",
        "message": {"text": _message(finding).translate(_SARIF_ESCAPES)},
        "locations": [location],
        # GitHub reads no other key. Its own hash is of the line, which all of a paragraph's marks may share.
        "partialFingerprints": {"primaryLocationLineHash": f"{digest}:{finding.occurrence}"},
    }


def sarif(outcome: Outcome) -> str:
    from ..runtime.release import VERSION

    root, problems = _repository_root(), outcome.problems()
    rules = [_sarif_rule(name, *texts) for name, texts in FAULTS.items()]
    notices = [{"level": "error", "message": {"text": text.translate(_SARIF_ESCAPES)}} for text in problems]
    run = {
        "tool": {"driver": {"name": "coherence", "version": VERSION, "rules": rules}},
        "invocations": [{"executionSuccessful": not problems, "toolExecutionNotifications": notices}],
        "originalUriBaseIds": {"SRCROOT": {"uri": root.as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(finding, root) for finding in outcome.findings],
    }
    return json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _workflow_command(level: str, message: str, **properties: object) -> str:
    given = (
        f"{name}={str(value).translate(_PROPERTY_ESCAPES)}" for name, value in properties.items() if value
    )
    line = f"::{level} {','.join(given)}::{message.translate(_MESSAGE_ESCAPES)}"
    return _CONTROL_CHARACTER.sub(lambda found: ascii(found[0])[1:-1], line)


def github(outcome: Outcome) -> Iterator[str]:
    root, problems = _repository_root(), outcome.problems()
    for noun, count in ("marks", len(outcome.findings)), ("errors", len(problems)):
        if (dropped := count - _MAX_ANNOTATIONS) > 0:
            # A notice, since one more warning would itself be dropped.
            more = (
                f"GitHub shows {_MAX_ANNOTATIONS} of {count:,} {noun}. This step's log has {dropped:,} more."
            )
            yield _workflow_command("notice", more, title="coherence")
    for number, finding in enumerate(outcome.findings):
        row, place, message = finding.row, dict[str, object](), _message(finding)
        if row.path:
            place = {"file": _relative(row.path, root).as_posix(), "line": row.line, "endLine": row.end_line}
            # GitHub takes columns only within one line.
            place |= {"col": row.column, "endColumn": row.end_column} if row.line == row.end_line else {}
            if number >= _MAX_ANNOTATIONS:  # The log shows a command's message, and not its place.
                message = f"{place['file']}{f':{row.line}' if row.line else ''}: {message}"
        yield _workflow_command("warning", message, **place, title=f"coherence ({finding.fault})")
    for problem in problems:
        yield _workflow_command("error", problem, title="coherence")
