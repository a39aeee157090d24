"""Findings as SARIF 2.1.0 and as GitHub's workflow commands."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from xxhash import xxh3_64_hexdigest

from ..runtime.release import VERSION
from .findings import FAULTS, Fault, Finding, Outcome

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# In a SARIF message, braces would be placeholders, and brackets a link.
_SARIF_TEXT = str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]", "\\": "\\\\"})
_COMMAND_TEXT = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_COMMAND_VALUE = _COMMAND_TEXT | str.maketrans({":": "%3A", ",": "%2C"})
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# GitHub shows this many annotations of each level for a step, and drops the rest in silence.
_SHOWN = 10


def _root() -> Path:
    """Code hosts know a file by its path from the top of the repository, wherever the command ran."""
    here = Path.cwd().resolve()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def _below(root: Path, path: str) -> Path:
    whole = Path(path).resolve()
    return whole.relative_to(root) if whole.is_relative_to(root) else whole


def _message(finding: Finding) -> str:
    where = f"{finding.where}: " if finding.where else ""
    return f"{where}{finding.row.note}\n“{finding.sentence}”"


def _location(finding: Finding, root: Path) -> dict[str, Any]:
    row, location = finding.row, dict[str, Any]()
    if row.path:
        path = _below(root, row.path)
        relative = {"uri": quote(os.fsencode(path.as_posix())), "uriBaseId": "SRCROOT"}
        location["physicalLocation"] = {
            "artifactLocation": {"uri": path.as_uri()} if path.is_absolute() else relative
        }
    if row.path and row.line:
        region = {
            "startLine": row.line,
            "startColumn": row.column,
            "endLine": row.end_line,
            "endColumn": row.end_column,
        }
        location["physicalLocation"]["region"] = region
    else:
        location["logicalLocations"] = [{"name": finding.where or f"{row.id}:{row.line}:{row.column}"}]
    return location


def _rule(name: str, fault: Fault) -> dict[str, Any]:
    silence = (
        f"If the mark is wrong, put a coherence-ignore comment before its paragraph, or use --ignore {name}."
    )
    return {
        "id": name,
        "shortDescription": {"text": fault.about},
        "fullDescription": {"text": f"{fault.about} {fault.fix}"},
        "help": {"text": f"{fault.fix} {silence}"},
    }


def _fingerprints(finding: Finding, root: Path) -> dict[str, str]:
    """GitHub reads no other key. A hash of the line, as its own is, would be one for all of a paragraph's marks."""
    path = _below(root, finding.row.path).as_posix() if finding.row.path else ""
    digest = xxh3_64_hexdigest(json.dumps([path, finding.fault, finding.sentence]).encode())
    return {"primaryLocationLineHash": f"{digest}:{finding.occurrence}"}


def sarif(outcome: Outcome) -> str:
    root, problems = _root(), outcome.problems()
    rules = [_rule(name, fault) for name, fault in FAULTS.items()]
    notices = [{"level": "error", "message": {"text": text.translate(_SARIF_TEXT)}} for text in problems]
    run = {
        "tool": {"driver": {"name": "coherence", "version": VERSION, "rules": rules}},
        "invocations": [{"executionSuccessful": not problems, "toolExecutionNotifications": notices}],
        "originalUriBaseIds": {"SRCROOT": {"uri": root.as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": [
            {
                "ruleId": finding.fault,
                "level": "warning",
                "message": {"text": _message(finding).translate(_SARIF_TEXT)},
                "locations": [_location(finding, root)],
                "partialFingerprints": _fingerprints(finding, root),
            }
            for finding in outcome.findings
        ],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _command(level: str, message: str, **properties: object) -> str:
    given = (f"{name}={str(value).translate(_COMMAND_VALUE)}" for name, value in properties.items() if value)
    line = f"::{level} {','.join(given)}::{message.translate(_COMMAND_TEXT)}"
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], line)


def github(outcome: Outcome) -> Iterator[str]:
    root, problems = _root(), outcome.problems()
    for noun, count in ("marks", len(outcome.findings)), ("errors", len(problems)):
        if count > _SHOWN:
            # A notice, since one more warning would itself be dropped.
            more = f"GitHub shows {_SHOWN} of {count:,} {noun}. This step's log has {count - _SHOWN:,} more."
            yield _command("notice", more, title="coherence")
    for number, finding in enumerate(outcome.findings):
        row, place, message = finding.row, dict[str, object](), _message(finding)
        if row.path:
            place = {"file": _below(root, row.path).as_posix(), "line": row.line, "endLine": row.end_line}
            # GitHub takes columns only within one line.
            place |= {"col": row.column, "endColumn": row.end_column} if row.line == row.end_line else {}
            if number >= _SHOWN:  # The log shows a command's message, and not its place.
                message = f"{place['file']}{f':{row.line}' if row.line else ''}: {message}"
        yield _command("warning", message, **place, title=f"coherence ({finding.fault})")
    for problem in problems:
        yield _command("error", problem, title="coherence")
