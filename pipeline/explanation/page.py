"""The report: one HTML file that holds its style, its script and its data, and may fetch nothing."""

import base64
import hashlib
import html
import json
from collections.abc import Iterable, Mapping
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
_SCRIPTS = ("elements.js", "arcs.js", "document.js", "corpus.js")


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def page(explanations: Iterable[Mapping[str, Any]]) -> str:
    """Takes the `vars` of each explanation. Users' text enters only as JSON, which the script sets as text."""
    documents = [
        {name: fields[name] for name in _SHOWN} | (fields["_drawing"] or {"sentences": [], "arcs": []})
        for fields in explanations
    ]
    style, script = _asset("report.css"), '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    policy = f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}"
    return Template(_asset("report.html")).substitute(
        policy=f"{policy}; base-uri 'none'; form-action 'none'",
        style=style,
        script=script,
        # With no "<" left, no text can close the element that holds it.
        data=json.dumps(documents, separators=(",", ":")).replace("<", "\\u003c"),
    )


def frame(explanation: Mapping[str, Any]) -> str:
    """The page in a sandboxed frame, so that neither a notebook nor another report can affect it."""
    height = min(760, 260 + 70 * len(explanation["sentences"]))
    return (
        f'<iframe title="Coherence report" sandbox="allow-scripts" width="100%" height="{height}" '
        f'style="border:0" srcdoc="{html.escape(page([explanation]))}"></iframe>'
    )
