"""The comparison as one HTML file, which has no script and may fetch nothing."""

import base64
import hashlib
from collections.abc import Sequence
from difflib import SequenceMatcher
from importlib import resources

import jinja2

from ..options import UNNAMED
from .outputs import Output, Outputs
from .results import Revision, System
from .systems import fault_shares, shown_p


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _rendered(template: str, **values: object) -> str:
    style = _asset("page.css")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(template).render(values, style=style, digest=digest, unnamed=UNNAMED)


def _sample(system: Outputs, key: str) -> Output:
    """Of several for one input, the one nearest to their mean."""
    scored = (output for output in system.members if output.key == key and output.score is not None)
    return min(scored, key=lambda output: abs((output.score or 0) - system.scores[key]))


def of_systems(rows: Sequence[System], systems: Sequence[Outputs]) -> str:
    ends = [end for row in rows for end in (row.low, row.mean, row.high) if end is not None] or [0.0]
    margin = (max(ends) - min(ends)) / 12 or 0.1
    low, high = min(ends) - margin, max(ends) + margin
    return _rendered(
        "systems.html",
        rows=rows,
        systems=systems,
        faults=fault_shares(rows),
        across=lambda score: f"{100 * (score - low) / (high - low):.2f}%",
        sample=_sample,
        shown_p=shown_p,
    )


def _words(text: str, other: str | None) -> list[tuple[str, bool]]:
    """Runs of the text's words, each with whether the other lacks it."""
    words, others = text.split(), (other or text).split()
    runs = SequenceMatcher(None, words, others).get_opcodes()
    return [(" ".join(words[start:end]), kind != "equal") for kind, start, end, _, _ in runs if end > start]


def of_drafts(revision: Revision) -> str:
    return _rendered("drafts.html", row=revision, words=_words)
