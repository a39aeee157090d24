"""The report and the page for writers. Each is one HTML file that holds its style and its script."""

import base64
import hashlib
import html
import json
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from string import Template
from typing import Any

_SHOWN = (
    "id",
    "status",
    "score",
    "verdict",
    "weakest",
    "shuffles",
    "beaten",
    "summary",
    "method",
    "reason",
    "signature",
)
_SHARED = ("elements.js", "findings.js", "ties.js", "document.js")


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _filled(
    template: str, styles: Sequence[str], scripts: Sequence[str], connect: str, data: str = ""
) -> str:
    style, script = "\n".join(map(_asset, styles)), "\n".join(['"use strict";', *map(_asset, scripts)])
    policy = (
        f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}; img-src data:; "
        f"connect-src {connect}; base-uri 'none'; form-action 'none'"
    )
    return Template(_asset(template)).substitute(policy=policy, style=style, script=script, data=data)


def shown(explanation: Mapping[str, Any]) -> dict[str, Any]:
    """From the `vars` of an explanation to what the scripts draw."""
    drawn = explanation["_drawing"] or {"sentences": [], "headings": [], "arcs": []}
    return {name: explanation[name] for name in _SHOWN} | drawn


def page(explanations: Iterable[Mapping[str, Any]]) -> str:
    """The report, which may fetch nothing. Users' text enters only as JSON, which the script sets as text."""
    # With no "<" left, no text can close the element that holds it.
    data = json.dumps(list(map(shown, explanations)), separators=(",", ":")).replace("<", "\\u003c")
    return _filled("report.html", ["report.css"], [*_SHARED, "corpus.js", "report.js"], "'none'", data)


def editor() -> str:
    """The page for writers, which may speak only to the service that sent it."""
    scripts = [*_SHARED, "sheet.js", "drafts.js", "editor.js"]
    return _filled("editor.html", ["report.css", "editor.css"], scripts, "'self'")


def frame(explanation: Mapping[str, Any]) -> str:
    """The page in a sandboxed frame, so that neither a notebook nor another report can affect it."""
    height = min(760, 340 + 70 * len(explanation["sentences"]))
    return (
        f'<iframe title="Coherence report" sandbox="allow-scripts" width="100%" height="{height}" '
        f'style="border:0" srcdoc="{html.escape(page([explanation]))}"></iframe>'
    )
